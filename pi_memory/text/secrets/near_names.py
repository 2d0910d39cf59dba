"""The slots that a secret-like name or a cue in a sentence points at, within one line."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice

from pi_memory.text.secrets.looks import (
    Look,
    Name,
    is_digest,
    is_grammar,
    is_nonsense,
    is_phrase,
    look_of,
    name_of,
    rule,
)
from pi_memory.text.secrets.slots import Slot, bare, value_of

# How many words or literals away from a cue a secret may stand.
_WORDS_REACHED = 12
_LITERALS_REACHED = 4


def slots(line: str, *, pasted: bool) -> Iterator[Slot]:
    cues = []
    for word, name in names_in(line):
        if word[0].lower().rstrip(".-0123456789") not in ("pass", "pin"):
            cues.append((word.start(), name))
        yield from _attached(line, word, name, pasted)
        if word[0].lower() in ("password", "passphrase", "pw", "pwd"):
            yield from _given_later(line, word.end())
    secrets = [at for at, name in cues if name > Name.MAYBE]
    calls = [it.start() for it in rule("attached", "takes_secret").finditer(line)]
    named = [at for at, _ in cues]
    logins = [it.start() for it in rule("prose", "cue").finditer(line)]
    yield from _literals(line, sorted(named + calls + logins), sure=bool(secrets or calls))
    yield from _around(line, named, logins, secrets)
    if secrets:
        for found in rule("attached", "backwards").finditer(line):
            yield value_of(found, Look.WORD)
    if cues or logins or "@" in line:
        yield from _pairs(line)


def names_in(line: str) -> Iterator[tuple[re.Match[str], Name]]:
    before = ""
    for word in rule("names", "word", cased=True).finditer(line):
        name = name_of(word[0])
        if name and word[0].lower().rstrip(".") in ("key", "pass"):
            name = name_of(f"{before}_{word[0]}".lower())
        if (before.lower(), word[0].lower()) == ("pass", "phrase"):
            name = Name.PASSWORD
        if name:
            yield word, name
        before = word[0]


def _attached(line: str, word: re.Match[str], name: Name, pasted: bool) -> Iterator[Slot]:
    text, at = word[0], word.end()
    if found := rule("attached", "by_sign").match(line, at):
        yield value_of(found, _least_after_sign(found, text, name, pasted))
    elif found := rule("attached", "by_tag").match(line, at):
        yield value_of(found, Look.REFERENCE if name > Name.MAYBE else Look.WORD)
    elif not text.endswith("."):
        if found := rule("attached", "by_words").match(line, at):
            yield value_of(found, _least_in_words(found, text, name))
        if found := rule("attached", "by_space").match(line, at):
            yield value_of(found, _least_after_space(found, word, name, pasted))


def _least_after_sign(found: re.Match[str], text: str, name: Name, pasted: bool) -> Look:
    tight = found[0].startswith("=") and not found[0].startswith("= ")
    if name is Name.MAYBE or (text in ("PASS", "Pass") and not tight):
        return Look.WORD if tight and text.isupper() else Look.JOINED
    if found["quote"] in ("'", '"'):
        return Look.REFERENCE
    if tight or ((pasted or not text.isalpha()) and _ends_line(found)):
        return Look.COMMON
    if not (found["quote"] or _ends_clause(found)):
        return Look.JOINED
    return Look.INFLECTED if name is Name.PASSWORD else Look.WORD


def _least_in_words(found: re.Match[str], text: str, name: Name) -> Look:
    verb = text.lower() in ("pass", "pin", "salt") and not re.match(" (is|was|-) ", found[0])
    if name is Name.MAYBE or verb:
        return Look.JOINED if re.match(" (is|was) ", found[0]) else Look.MIXED
    if found["quote"] in ("'", '"'):
        return Look.COMMON
    # "The token to use" and "a password to log in" give no value.
    if name is Name.SECRET and not re.search(r"(?:\bis|was|[:=]) \S*$", found[0]):
        return Look.JOINED
    if found["quote"]:
        return Look.INFLECTED
    if not _ends_clause(found):
        return Look.JOINED
    return Look.INFLECTED if name is Name.PASSWORD else Look.WORD


def _least_after_space(found: re.Match[str], word: re.Match[str], name: Name, pasted: bool) -> Look:
    text, before = word[0], found.string[max(0, word.start() - 80) : word.start()]
    listed = text == "pass" and re.search(r"(?i)\b(user|login)\b.*(,| and) $", before)
    if not listed and (name is Name.MAYBE or text.lower().rstrip("-0123456789") in ("pass", "pin")):
        opens = not before.strip() and _ends_line(found) and text.islower()
        return Look.JOINED if text.startswith("-") or opens else Look.MIXED
    if found["quote"] in ("'", '"'):
        return Look.COMMON
    if text.startswith("-"):
        return Look.INFLECTED
    after = found.string[found.end() : found.end() + 12]
    english = text.lower() in ("password", "passphrase", "secret", "token", "key", "credentials")
    english = english or bool(listed)
    if english:
        given = found["quote"] or rule("attached", "account").search(before + after)
        plain = (name is Name.PASSWORD and bool(given)) or (pasted and not before.strip())
    else:
        command = not any(map(is_grammar, before.split()[-3:])) and text.isupper()
        plain = command or name is Name.PASSWORD or not before.strip()
    if plain and (found["quote"] or _ends_clause(found)):
        return Look.WORD if english and not found["quote"] else Look.INFLECTED
    return Look.JOINED if name is Name.PASSWORD or not found["quote"] else Look.MIXED


def _given_later(line: str, at: int) -> Iterator[Slot]:
    """As in "it asks for a password, it's marmalade". A "password manager" is something else."""
    words = list(
        islice(re.compile(r"[\w!@#$%^&*+-]+").finditer(line, at, at + 100), _WORDS_REACHED)
    )
    if not words or (words[0].start() == at + 1 and look_of(words[0][0]) > Look.HARMLESS):
        return
    gives = rule("attached", "gives")
    given = (it for it in words if gives.search(line, max(at, it.start() - 12), it.start()))
    if (word := next(given, None)) and _ends_clause(word):
        yield Slot(*word.span(), Look.WORD)


def _ends_clause(found: re.Match[str]) -> bool:
    closed = found[0][-1] in ".,;!?)"
    return closed or rule("attached", "clause_end").match(found.string, found.end()) is not None


def _ends_line(found: re.Match[str]) -> bool:
    return not found.string[found.end() : found.end() + 8].strip() and found[0][-1] not in ",;"


def _literals(line: str, cues: list[int], *, sure: bool) -> Iterator[Slot]:
    """In code, the strings that follow a cue: arguments, defaults and fallbacks."""
    if not cues:
        return
    passed, left = 0, 0
    for found in rule("attached", "literal").finditer(line):
        while passed < len(cues) and cues[passed] < found.start():
            passed, left = passed + 1, _LITERALS_REACHED
        before = line[max(0, found.start() - 16) : found.start()]
        if left > 0 and rule("attached", "before_literal").search(before):
            value = found["quoted"]
            # The first argument is often the name that is looked up.
            names = name_of(value) and before.rstrip().endswith(("(", "key=", "name="))
            if (" " not in value or is_phrase(value)) and not names:
                yield value_of(found, Look.INFLECTED if sure else Look.JOINED)
        left -= 1


def _around(line: str, maybe: list[int], logins: list[int], secrets: list[int]) -> Iterator[Slot]:
    """Any word near a cue, unless it reads as a name. Near a doubtful cue it must be long."""
    if not (maybe or logins):
        return
    words = list(re.finditer(r"[\0!#-&*-+\--9?-Z^_a-z~]+", line))
    near_secret = _reached(words, secrets)
    near_sure = near_secret | _reached(words, logins)
    for number in sorted(near_sure | _reached(words, maybe)):
        slot = bare(line, *words[number].span(), Look.MIXED)
        value = line[slot.start : slot.end]
        if len(value) < (6 if number in near_sure else 16) or "/" in value:
            continue
        if is_digest(line, slot.start, slot.end) or line.startswith("(", slot.end):
            continue
        steps = re.split(r"[-_.]", value)
        dashed = len(steps) >= 3 and sum(step.isalpha() and len(step) > 1 for step in steps) >= 2
        if number in (near_sure if value.isalpha() else near_secret) and is_nonsense(value):
            yield slot._replace(least=Look.JOINED)
        elif not (dashed or re.fullmatch(r"[A-Za-z]+[1-4]", value)):
            yield slot


def _reached(words: list[re.Match[str]], cues: list[int]) -> set[int]:
    starts = [word.start() for word in words]
    at = {bisect_right(starts, cue) - 1 for cue in cues}
    near = {each + step for each in at for step in range(-6, _WORDS_REACHED + 1)}
    return {number for number in near if 0 <= number < len(words)}


def _pairs(line: str) -> Iterator[Slot]:
    """A user and a password, as in "log in as ann / marmalade"."""
    at = 0
    while found := rule("prose", "pair").search(line, at):
        at = found.end("user")
        announced = rule("prose", "login").search(line[max(0, found.start() - 80) : found.start()])
        account = re.fullmatch(r"(?i)admin|root|[\w.+-]+@[\w-]+\.[\w.-]+", found["user"])
        slashed = found["gap"].strip() in "/:"
        if is_grammar(found["user"]) or look_of(found["user"]) is Look.COMMON:
            continue
        if slashed and (announced or (account and _ends_clause(found))):
            yield value_of(found, Look.INFLECTED if announced else Look.WORD)
        elif announced or account:
            yield value_of(found, Look.WORD if announced and account else Look.JOINED)
