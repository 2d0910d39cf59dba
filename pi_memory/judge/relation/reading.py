"""Reads where in its sentence each word of a statement stands, by policies/relation.toml."""

import re

from msgspec.structs import replace

from pi_memory.judge.relation.words import Word, choices, content_words, plain
from pi_memory.text.word_lists import listed, word_set

TOKEN = re.compile(r"\w[\w.'-]*\w|\w|[:=%,;.!?()]")
CODE = re.compile(r"`([^`]+)`")
_CLAUSE_END = re.compile(r"[,;!?()]|[.:](?= |$)| [-–—] ")
_MARKUP = re.compile(r"[`*]|\(\)")


class Reading:
    """A statement's content words, less its reason and the alternatives that it rules out."""

    def __init__(self, text: str) -> None:
        self.written = text
        self.text = _MARKUP.sub(" ", plain(text))
        # Those of its prose. In `just test`, "just" is a program.
        self.tokens = set(TOKEN.findall(CODE.sub(" ", plain(text))))
        said = [it for it in content_words(self.text) if not self._follows(it, "reasons")]
        self.words = [
            # The exception in "Never push unless asked" is the same one as in "Push unless asked".
            replace(word, denied=False) if self._follows(word, "exceptions") else word
            for word in said
            if not (word.denied and any(are_rivals(word, it) for it in said if not it.denied))
            if not self._is_unit_of_time(word)
        ]

    @property
    def permits(self) -> bool:
        """Whether it allows something, so that a second value would only add to the first."""
        return bool(self.says("permits")) and not self.says("limits")

    def spelled(self, word: Word) -> str:
        return self.text[word.start : word.end]

    def before(self, word: Word) -> list[str]:
        """The tokens that lead up to it, without articles."""
        return [
            it for it in TOKEN.findall(self.text[: word.start]) if it not in sure_words("articles")
        ]

    def governor(self, word: Word) -> str:
        """The token before it and any count of it, or nothing at the start of a sentence."""
        lead = [it for it in self.before(word) if not is_number(it)]
        return lead[-1] if lead and lead[-1] not in ".;" else ""

    def after(self, word: Word) -> list[str]:
        """The tokens that follow it in its clause."""
        return TOKEN.findall(_CLAUSE_END.split(self.text[word.end :])[0])

    def modifies(self, word: Word) -> bool:
        """Whether another content word follows at once, as in "Python files"."""
        nexts = (it for it in self.words if it.start >= word.end and not it.number)
        return any(not self.text[word.end : it.start].strip() for it in nexts)

    def clause(self, word: Word) -> int:
        return len(_CLAUSE_END.findall(self.text[: word.start] + "_"))

    def is_condition(self, word: Word) -> bool:
        return self._follows(word, "conditions")

    def is_capitalised(self, word: Word) -> bool:
        """Within a sentence, as a name is."""
        return bool(re.search(rf"\w {re.escape(self.spelled(word).capitalize())}", self.written))

    def is_link(self, word: Word) -> bool:
        return self.spelled(word) in sure_words("links")

    def says(self, name: str) -> frozenset[str]:
        return sure_words(name) & self.tokens

    def _follows(self, word: Word, name: str) -> bool:
        lead = _CLAUSE_END.split(self.text[: word.start] + "_")[-1]
        return not sure_words(name).isdisjoint(lead.split())

    def _is_unit_of_time(self, word: Word) -> bool:
        """The number before it is in seconds already."""
        is_unit = self.spelled(word) in listed("relation")["seconds"]
        return is_unit and any(map(is_number, self.before(word)[-1:]))


def are_rivals(word: Word, other: Word) -> bool:
    lists = choices().excludes
    return any(other.key in lists[name].get(word.key, ()) for name in ("rivals", "opposites"))


def is_number(token: str) -> bool:
    return token[0].isdigit() or token in listed("relation")["numerals"]


def sure_words(name: str) -> frozenset[str]:
    return word_set("relation", "sure", name)
