"""Finds and redacts secrets. Scanning is best effort: it knows shapes and labels, not meanings.

Every stored and printed string comes through here, so most must leave at the first two checks.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from pi_memory.text.normalise import INVISIBLE
from pi_memory.text.secrets import by_label, by_setting, by_shape

_SHORTEST = 8
# What no secret can do without: a long unbroken run, or one of the labels in its lower case.
_LONG_RUN = re.compile(r"(?<![\w-])[\w-]{20}", re.ASCII)
_LABEL = re.compile(
    "pass|pw|securestring|sqlcmd|:5432:|secret|token|key|auth|bearer|basic|cookie|credential|sig|curl|mysql|mariadb|login"
    "|log in|redis-cli|identified|@|密|口令|令牌|パス|トークン|キー|シークレット|비밀번호|пароль"
    "|contraseña|senha|kennwort|wachtwoord"
)
_SETTING = re.compile("pass|pw|secret|token|salt|pepper|key|@|sql|[mx]pdp|rman |add-mask")
_UNSEEN = re.compile(
    f"{INVISIBLE.pattern}|[\u034f\u061c\u180e\ufe00-\ufe0f\U000e0000-\U000e007f\U000e0100-\U000e01ef]"
)
REDACTED = "[redacted_secret:"
_MARKER = re.compile(r"\[redacted_secret:[a-z_]{1,40}\]")

# A kind, and where it starts and ends.
Span = tuple[str, int, int]


class Secret(Struct, frozen=True):
    """Where a secret is, as a slice of the text. It never holds the secret."""

    kind: str
    start: int
    end: int


def find_secrets(text: str) -> list[Secret]:
    """The secrets in a text, in order and without overlaps."""
    return find_with(_scan, text) if len(text) >= _SHORTEST else []


def redact(text: str) -> str:
    """Put `[redacted_secret:<kind>]` in place of each secret. The result holds no finding."""
    # A marker can be shorter than its secret, and so bring the next value close to a label.
    while findings := find_secrets(text):
        text = replaced(text, findings)
    return text


def redact_for_id(text: str) -> str:
    """The text that a turn's id is a hash of, which is not fit to store.

    A forgotten turn is known by its id, so this must never change: by_shape.py and by_label.py
    stay as they are, and new detectors go into other modules.
    """
    while len(text) >= _SHORTEST and (findings := find_with(_scan_for_id, text)):
        text = replaced(text, findings)
    return text


def find_with(spans: Callable[[str], Iterable[Span]], text: str) -> list[Secret]:
    """What a detector finds. It is shown no invisible characters, and NULs in place of markers."""
    if text.isascii() or not _UNSEEN.search(text):
        return _merged(spans(masked(text)))
    # For each unseen character, how many visible ones come before it.
    gaps = [unseen.start() - n for n, unseen in enumerate(_UNSEEN.finditer(text))]
    return [
        Secret(f.kind, f.start + bisect_right(gaps, f.start), f.end + bisect_right(gaps, f.end - 1))
        for f in _merged(spans(masked(_UNSEEN.sub("", text))))
    ]


def replaced(text: str, findings: list[Secret]) -> str:
    pieces, done = [], 0
    for finding in findings:
        pieces.append(f"{text[done : finding.start]}[redacted_secret:{finding.kind}]")
        done = finding.end
    return "".join(pieces) + text[done:]


def masked(text: str) -> str:
    if REDACTED not in text:
        return text
    return _MARKER.sub(lambda marker: "\0" * len(marker[0]), text)


def _scan(text: str) -> Iterator[Span]:
    yield from _scan_for_id(text)
    if _SETTING.search(text.lower()):
        yield from by_setting.spans(text)


def _scan_for_id(text: str) -> Iterator[Span]:
    if _LONG_RUN.search(text):
        yield from by_shape.spans(text)
    if _LABEL.search(text.lower()):
        yield from by_label.spans(text)


def _merged(spans: Iterable[Span]) -> list[Secret]:
    """Join spans that touch. The sort is stable, so a shape names a secret before a label does."""
    findings: list[Secret] = []
    for kind, start, end in sorted(spans, key=lambda span: span[1]):
        if findings and start <= (last := findings[-1]).end:
            findings[-1] = Secret(last.kind, last.start, max(end, last.end))
        else:
            findings.append(Secret(kind, start, end))
    return findings
