"""Secrets that run over several words or lines: passphrases and lists of codes."""

import re
from collections.abc import Iterator

from pi_memory.text.secrets.looks import Look, has_stem, is_grammar, look_of, rule
from pi_memory.text.secrets.slots import Slot


def slots(text: str) -> Iterator[Slot]:
    yield from _seeds(text)
    if has_stem(text):
        yield from _phrases(text)
        yield from _codes(text)


def _phrases(text: str) -> Iterator[Slot]:
    """The words after a cue, up to the first that makes them a sentence."""
    for found in rule("prose", "phrase").finditer(text):
        words = list(re.finditer(r"[A-Za-z\0]+", found["quoted"]))
        grammar = [is_grammar(word[0]) for word in words]
        # A wallet's word list has a few stop words in it.
        if not (len(words) >= 12 and sum(grammar[:12]) <= 2):
            words = words[: [*grammar, True].index(True)]
        usual = sum(look_of(word[0]) < Look.WORD for word in words)
        if len(words) >= 3 and usual <= len(words) / 2:
            start = found.start("quoted")
            yield Slot(start, start + words[-1].end(), Look.HARMLESS)


def _seeds(text: str) -> Iterator[Slot]:
    """A wallet's phrase needs no cue: a dozen short words with nothing to make them a sentence."""
    for found in rule("prose", "seed").finditer(text):
        words = found[0].split()
        if len(words) % 3 == 0 and sum(look_of(word) < Look.INFLECTED for word in words) <= 3:
            yield Slot(*found.span(), Look.HARMLESS)


def _codes(text: str) -> Iterator[Slot]:
    """Recovery and one-time codes, which come in groups and lists."""
    at = 0
    while cue := rule("prose", "codes").search(text, at):
        at = cue.end()
        reach = 8
        while (code := rule("prose", "code").search(text, at, at + 200)) and (
            len(re.findall(r"[^\W\d]+|\0+", text[at : code.start()])) <= reach
        ):
            if cue[0].lower() == "pin" and not re.fullmatch(r"\d{4,12}", code[0]):
                break
            # Four digits are an amount or a year, unless they are given as the code.
            given = reach == 1 or re.search(r"(?::|\bis|=|^)\W*$", text[at : code.start()])
            rest = rule("values", "term").sub("", code[0])
            if len(code[0]) >= (4 if given else 6) and re.search(r"\d|-", rest):
                yield Slot(*code.span(), Look.HARMLESS)
            at, reach = code.end(), 1
