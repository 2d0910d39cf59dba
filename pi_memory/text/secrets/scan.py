"""Finds and redacts secrets. Scanning is best effort: it knows shapes and labels, not meanings.

Every stored and printed string comes through here, so most must leave at the first two checks.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator

from msgspec import Struct

from pi_memory.text.normalise import INVISIBLE
from pi_memory.text.secrets import by_label, by_shape

_SHORTEST = 8
# What no secret can do without: a long unbroken run, or one of the labels in its lower case.
_LONG_RUN = re.compile(r"(?<![\w-])[\w-]{20}", re.ASCII)
_LABEL = re.compile(
    "pass|pw|securestring|sqlcmd|:5432:|secret|token|key|auth|bearer|basic|cookie|credential|sig|curl|mysql|mariadb|login"
    "|log in|redis-cli|identified|@|密|口令|令牌|パス|トークン|キー|シークレット|비밀번호|пароль"
    "|contraseña|senha|kennwort|wachtwoord"
)
_UNSEEN = re.compile(
    f"{INVISIBLE.pattern}|[\u034f\u061c\u180e\ufe00-\ufe0f\U000e0000-\U000e007f\U000e0100-\U000e01ef]"
)
_MARKER = re.compile(r"\[redacted_secret:[a-z_]{1,40}\]")


class Secret(Struct, frozen=True):
    """Where a secret is, as a slice of the text. It never holds the secret."""

    kind: str
    start: int
    end: int


def find_secrets(text: str) -> list[Secret]:
    """The secrets in a text, in order and without overlaps."""
    if len(text) < _SHORTEST:
        return []
    if text.isascii() or not _UNSEEN.search(text):
        return _scan(text)
    # For each unseen character, how many visible ones come before it.
    gaps = [unseen.start() - n for n, unseen in enumerate(_UNSEEN.finditer(text))]
    return [
        Secret(f.kind, f.start + bisect_right(gaps, f.start), f.end + bisect_right(gaps, f.end - 1))
        for f in _scan(_UNSEEN.sub("", text))
    ]


def redact(text: str) -> str:
    """Put `[redacted_secret:<kind>]` in place of each secret. The result holds no finding."""
    # A marker can be shorter than its secret, and so bring the next value close to a label.
    while findings := find_secrets(text):
        text = "".join(_pieces(text, findings))
    return text


def _pieces(text: str, findings: list[Secret]) -> Iterator[str]:
    done = 0
    for finding in findings:
        yield f"{text[done : finding.start]}[redacted_secret:{finding.kind}]"
        done = finding.end
    yield text[done:]


def _scan(text: str) -> list[Secret]:
    has_run, has_label = _LONG_RUN.search(text), _LABEL.search(text.lower())
    if not (has_run or has_label):
        return []
    if "[redacted_secret:" in text:
        text = _MARKER.sub(lambda marker: "\0" * len(marker[0]), text)
    spans: list[tuple[str, int, int]] = []
    if has_run:
        spans += by_shape.spans(text)
    if has_label:
        spans += by_label.spans(text)
    return _merged(spans)


def _merged(spans: list[tuple[str, int, int]]) -> list[Secret]:
    """Join spans that touch. The sort is stable, so a shape names a secret before a label does."""
    findings: list[Secret] = []
    for kind, start, end in sorted(spans, key=lambda span: span[1]):
        if findings and start <= (last := findings[-1]).end:
            findings[-1] = Secret(last.kind, last.start, max(end, last.end))
        else:
            findings.append(Secret(kind, start, end))
    return findings
