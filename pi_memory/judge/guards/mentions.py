"""Finds the commands, options, paths and code that a rule names, and puts marks in their place."""

import re
from itertools import takewhile

from pi_memory.text.word_lists import word_set

_SPAN = re.compile(r"`+([^`\n]+)`+|(?<!\w)\"([^\"\n]+)\"|(?<!\w)'([^'\n]+)'(?!\w)")
_WORD = re.compile(r"⟦\w+⟧|[A-Za-z0-9_@*~./:=+-]*[A-Za-z0-9_*/]|(?<= )\.(?=[ ,;]|\.?$)")
_MARK = re.compile(r"⟦\w(\d+)⟧")
_OPTION = re.compile(r"--?[A-Za-z][\w=-]*")
_PATH = re.compile(r"[\w@*~.{},/-]+")
_CODE = re.compile(r"console\.\w+|@ts-[\w-]+|eslint-disable")
# What stands for an argument, as in `git push <remote>`.
_PLACEHOLDER = re.compile(r"[<\[{$…]|\.\.\.|(?!HEAD)[A-Z_]{3,}$")
_ENDINGS = re.compile(
    r"\.(?:md|mdx|json|jsonc|ya?ml|toml|lock|lockb|txt|cfg|ini|sql|sum|mod|xml|csv|snap|html|css|"
    r"[cm]?[jt]sx?|py|go|rs|rb|java|kt|swift|c|h|cpp|cs|php|sh|proto|tf|pbxproj)$"
)


class Mentions:
    def __init__(self, text: str) -> None:
        self.named: list[str] = []
        text = re.sub(r"[⟦⟧]|(?<![\w/*])\*\*(?=[\w`])|(?<=[\w`.:!])\*\*(?![\w/*])", "", text)
        self.text = self._mark_plain(_SPAN.sub(self._mark_span, text))

    def within(self, marked: str) -> list[str]:
        return [self.named[int(number)] for number in _MARK.findall(marked)]

    def commands(self) -> list[str]:
        return self.within("".join(re.findall(r"⟦c\d+⟧", self.text)))

    def _mark(self, kind: str, words: str) -> str:
        self.named.append(words)
        return f"⟦{kind}{len(self.named) - 1}⟧"

    def _mark_span(self, span: re.Match[str]) -> str:
        text = (span[1] or span[2] or span[3]).strip()
        words = list(takewhile(lambda word: not _PLACEHOLDER.match(word), text.split()))
        if words and _is_command(words, in_backticks=bool(span[1])):
            return self._mark("c", " ".join(words))
        kind = _kind(text) or ("x" if span[1] else "")
        return self._mark(kind, text) if kind else span[0]

    def _mark_plain(self, text: str) -> str:
        parts, at = [], 0
        while word := _WORD.search(text, at):
            command, end = _command_at(text, word)
            kind = "c" if command else _kind(word[0])
            parts += [
                text[at : word.start()],
                self._mark(kind, command or word[0]) if kind else word[0],
            ]
            at = end if command else word.end()
        return "".join(parts) + text[at:]


def _listed(*names: str) -> frozenset[str]:
    return word_set("guards", "words", *names)


def _is_command(words: list[str], in_backticks: bool) -> bool:
    if words[0] in _listed("programs", "ambiguous"):
        return True
    # Any other program shows by its shape: `acme sync --all`, or `./deploy.sh --prod`.
    is_plain = all(re.fullmatch(r"[\w./:=@-]*\w", word) for word in words)
    is_program = re.fullmatch(r"[a-z][a-z\d-]+|\./[\w./-]+", words[0])
    is_code = words[0] in _listed("keywords")
    return bool(in_backticks and words[1:] and is_plain and is_program and not is_code)


def _kind(word: str) -> str:
    if _OPTION.fullmatch(word):
        return "o"
    if _CODE.fullmatch(word):
        return "x"
    if word.lower() in _listed("files"):
        return "p"
    if not _PATH.fullmatch(word) or not word.strip("./*") or word.lower() in _listed("not_paths"):
        return ""
    return "p" if "/" in word or word[0] in ".*" or _ENDINGS.search(word) else ""


def _command_at(text: str, first: re.Match[str]) -> tuple[str, int]:
    """A command in running text, and where it ends. Empty if none starts with this word."""
    words, end = [first[0].lower()], first.end()
    if words[0] not in _listed("programs", "ambiguous"):
        return "", end
    # After "run", a word that is not known is more likely an argument than the sentence's next.
    is_run = text.endswith(("run ", "Run "), 0, first.start())
    while text[end : end + 1] == " " and (following := _WORD.match(text, end + 1)):
        word = following[0]
        if word.lower() in _listed("after_command"):
            break
        is_argument = (
            words[-1] == "run"
            or ":" in word
            or (is_run and 1 < len(words) < 4 and words[-1][0] != "-")
        )
        is_part = word in _listed("subcommands", "programs") or word == "." or is_argument
        if not (is_part or _kind(word) in ("o", "p")):
            # After an option, it is the sentence that goes on.
            return (" ".join(words), end) if words[1:] and words[-1][0] == "-" else ("", end)
        words, end = [*words, word], following.end()
    return " ".join(words) if words[1:] or words[0] in _listed("programs") else "", end
