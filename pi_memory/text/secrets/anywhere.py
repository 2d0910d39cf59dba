"""What needs no cue: random runs, and words that are built as passwords are."""

import re
from collections.abc import Iterator

from pi_memory.text.secrets.looks import (
    COMMIT_DIGITS,
    Look,
    is_digest,
    is_grammar,
    is_password_like,
    is_random,
    rule,
)
from pi_memory.text.secrets.slots import Slot, bare

_PATH_OR_ADDRESS = r"://|(?:^\W{0,3}|=)/[a-z]+/|[a-z]{3}/[a-z_.-]{3,}/|\.[a-z]{2,4}\b"


def slots(line: str, *, pasted: bool) -> Iterator[Slot]:
    machine = pasted or rule("commands", "is_command").search(line) or _is_terse(line)
    for word in re.finditer(r"[!-~]{7,}", line):
        plain = word[0].rstrip(".,:;")
        if plain.isalpha() and len(plain) < 16 and plain[1:].islower():
            continue
        located = re.search(_PATH_OR_ADDRESS, word[0])
        yield from _random_runs(word, located=bool(located))
        opened = word.start() + len(word[0]) - len(word[0].lstrip("\"'`(*"))
        parts = re.compile(r"""[^=:,;/"'`()<>\[\]{}|]{7,}""").finditer(line, opened, word.end())
        for start, end in ((opened, word.end()), *(part.span() for part in parts if not located)):
            slot = bare(line, start, end, Look.HARMLESS)
            value = line[slot.start : slot.end]
            if is_password_like(value) or _is_home_made(value, machine=bool(machine)):
                yield slot


def _is_terse(line: str) -> bool:
    """Without a word that would make it a sentence or a rule."""
    return not any(map(is_grammar, line.split()))


def _is_home_made(value: str, *, machine: bool) -> bool:
    """A word with a number, or words run together. In prose those are mostly names."""
    if len(value) >= 8 and rule("values", "numbered", cased=True).fullmatch(value):
        return machine or value[0].isupper() or bool(re.search(r"123|\d{4}", value))
    return machine and re.fullmatch("[a-z]{18,60}", value) is not None


def _random_runs(word: re.Match[str], *, located: bool) -> Iterator[Slot]:
    """In a path or an address only a long run counts, and only its own step goes."""
    line = word.string
    runs = re.compile(r"[\w+-]{8,}" if located else r"[\w+/-]{8,}(?:=+(?![\w\"']))?")
    for run in runs.finditer(line, *word.span()):
        if rule("values", "grouped", cased=True).fullmatch(run[0]):
            yield Slot(*run.span(), Look.HARMLESS)
        if located and len(run[0]) < 20:
            continue
        chunks = list(re.compile(r"[A-Za-z0-9]{8,}").finditer(line, *run.span()))
        in_path = located and line[run.start() - 1] == "/" and "hook" not in word[0][:200]
        keys = (is_random(it[0]) or (not in_path and _is_hex_key(it)) for it in chunks)
        # Base64 may have no long stretch between its signs.
        encoded = not located and re.fullmatch(r"(?=.*[A-Z])[A-Za-z0-9+/]{20,}=*", run[0])
        if any(keys) or (encoded and is_random(re.sub("[+/=]", "", run[0]))):
            yield Slot(*run.span(), Look.HARMLESS)


def _is_hex_key(chunk: re.Match[str]) -> bool:
    """One as long as a commit's hash is taken for that, unless it is given as a value."""
    line, digits = chunk.string, len(chunk[0].removeprefix("0x"))
    if digits < 20 or chunk[0].isdigit() or not rule("values", "hex").fullmatch(chunk[0]):
        return False
    assigned = line.endswith(("=", '"', "'"), 0, chunk.start())
    return (assigned or digits != COMMIT_DIGITS) and not is_digest(line, *chunk.span())
