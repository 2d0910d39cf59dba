"""Tells the person's own words in a prompt from wrappers, plans, pastes and commands.

A turn is stored with all of those, because its id is a hash of its text.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from pi_memory.judge.worth.signals import has_signal
from pi_memory.text.additions import outside_elements, without_command
from pi_memory.text.pastes import Paragraph, paragraphs
from pi_memory.text.word_lists import pattern

# Stands where something was cut whose end is known. `paragraphs` reads it as a fenced paste.
_CUT = "\n\n```\n.\n```\n\n"
_ATTACHMENT = r"\[(?:Image|Pasted|Attach)[^\]\n]{0,300}\]"
# A file that is named inside a sentence is part of it.
_ATTACHED = re.compile(
    rf"^(?:(?:{_ATTACHMENT}|@(?:\"[^\"\n]+\"|\S+)(?= +(?![a-z])| +(?:no|we|always|never|don)|$))"
    rf"[ \t]*)+|{_ATTACHMENT} ?",
    re.MULTILINE,
)
_QUOTATION = re.compile(r'""".*?(?:"""|\Z)|(?<!\w)["“](?=\S)[^"“”]*["”](?!\w)', re.DOTALL)
_SEVERAL_SENTENCES = re.compile(r'\w\w[.!?] +\S|\n|"""')
_AGENTS_LINE = re.compile(r"\byou (?:\w+ )?(?:said|wrote)(?: \w+)?: +\S.*", re.IGNORECASE)
_HEADING = re.compile(r"#{1,4} +\S")


def is_generated(prompt: str) -> bool:
    """Whether a program wrote all of it, as a host does a plan or another agent's message."""
    return bool(_find("generated", prompt) or not _unwrapped(prompt).strip("\n`."))


@lru_cache(maxsize=2)
def own_paragraphs(prompt: str) -> tuple[str, ...]:
    """Kept, since recall, the reminder and capture all ask about the same prompt."""
    return tuple(_own_paragraphs(prompt))


def _own_paragraphs(prompt: str) -> Iterator[str]:
    text = _unwrapped(prompt.replace("\r\n", "\n").replace("\\\n", "\n"))
    if _find("generated", prompt) or _find("generated", text.replace(_CUT, "")):
        return
    sections = [_ATTACHED.sub("", without_command(part)) for part in text.split(_CUT)]
    for section in sections:
        unquoted = _QUOTATION.sub(_unless_long, _AGENTS_LINE.sub("", section))
        yield from filter(None, _outside_pastes(unquoted))


def _unwrapped(text: str) -> str:
    return _CUT.join(outside_elements(text))


def _unless_long(quotation: re.Match[str]) -> str:
    lead = quotation.string[max(0, quotation.start() - 80) : quotation.start()]
    is_own = not _SEVERAL_SENTENCES.search(quotation[0]) or has_signal(lead, "asks_to_keep")
    return quotation[0] if is_own else _CUT


def _outside_pastes(text: str) -> Iterator[str]:
    """Output ends where it stops looking like output. Pasted prose has no end that shows."""
    found = [each for each in paragraphs(text) if any(each)]
    if found and _find("source_above", "\n".join(found[-1].before)):
        found = found[-1:]
    # Programs print sentences too, so what stands between two stretches of output is output.
    output = [number for number, each in enumerate(found) if _is_output(each)] or [0]
    awaited = in_prose = False
    for number, each in enumerate(found):
        if in_prose or (awaited and each.before and not each.pasted):
            in_prose = True
            if number == len(found) - 1 and _find("resumes", "\n".join(each.before)):
                yield "\n".join(each.before)
            continue
        rest = None
        if not (awaited or output[0] < number <= output[-1]):
            own, rest = _until_source("\n".join(each.before))
            yield own
        if each.pasted:
            # One line that looks like code does not end the prose that it stands in.
            in_prose = _is_document(each) or bool(
                (rest or (awaited and each.before)) and not _is_output(each)
            )
            rest = None
            if not (in_prose or output[0] <= number < output[-1]):
                own, rest = _until_source("\n".join(each.after))
                yield own
        awaited, in_prose = rest is not None, in_prose or bool(rest and rest.strip())


def _until_source(text: str) -> tuple[str, str | None]:
    """Up to the words that introduce somebody else's, and what follows if there are such words."""
    start = 0
    for line in text.split("\n"):
        found = _find("source_in_line", line) or _find("source", line.rstrip())
        if found and not has_signal(line[: found.end()], "asks_to_keep"):
            return text[: start + found.end()], text[start + found.end() :]
        start += len(line) + 1
    return text, None


def _is_output(paragraph: Paragraph) -> bool:
    return not paragraph.fenced and len(paragraph.pasted) > bool(paragraph.before)


def _is_document(paragraph: Paragraph) -> bool:
    return not paragraph.fenced and bool(_HEADING.match("".join(paragraph.pasted[:1])))


def _find(name: str, text: str) -> re.Match[str] | None:
    return pattern("capture", "not_own", name).search(text)
