"""Splits a command line into simple commands as bash would, and expands nothing.

It never fails: a quote or a bracket that is not closed ends with the text.
docs/internals/guards.md says why this is not a library's job.
"""

import re
from typing import TypeAlias

LINE_CHARS = 2_000_000
# Steps of reading. A plain word takes three.
PIECES = 200_000
NESTING = 40
# Stands in a word for a substitution's output. A variable stays as it was written.
UNKNOWN = "$()"

_BLANK = re.compile(r"(?:[ \t\r]+|\\\r?\n|#.*)*")
_OPERATOR = re.compile(
    r"\d{0,3}(<<<|<<-?|<[&>]|>[>&|]|[<>](?!\()|&>>?)|;;&?|;&|&&|\|[|&]?|[;&()\n]"
)
_PLAIN = re.compile(r"""[^ \t\r\n;&|()<>'"\\$`]+""")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*(?:\[[^]]*\])?\+?=")
_KEYWORDS = frozenset("! { } if then elif else fi while until do done coproc".split())
# A bracket after one of these opens an array or an extended glob.
_BEFORE_LIST = frozenset("=?*+@")
_CLOSERS = {"(": ")", "{": "}"}


class Quoted(str):
    """A word that was typed otherwise than the program gets it."""

    typed: str


class Command:
    """A simple command. A redirection of a group or a loop is one that has no words."""

    def __init__(self, source: "Command | None" = None) -> None:
        self.assignments: list[str] = []
        self.words: list[str] = []
        # Each an operator, such as `>>` or `2>`, and a file.
        self.redirections: list[tuple[str, str]] = []
        # A heredoc or a here-string.
        self.input: str | None = None
        # The command before it in a pipeline.
        self.source = source


# In the order in which they run. A list within it is a subshell.
Script: TypeAlias = "list[Command | Script]"


def read_script(line: str, pieces: int = PIECES) -> Script:
    return _Reader(line[:LINE_CHARS], 0, [pieces]).script()


def as_typed(word: str) -> str:
    return word.typed if isinstance(word, Quoted) else word


def is_assignment(word: str) -> bool:
    return bool(_ASSIGNMENT.match(word))


class _Reader:
    def __init__(self, text: str, depth: int, allowance: list[int]) -> None:
        self.text, self.at = text, 0
        self.depth = depth
        # Shared with the readers of backticks and heredocs.
        self.allowance = allowance
        self.found: Script = []
        self.heredocs: list[tuple[Command, str, bool, bool]] = []

    def script(self, closed: bool = False) -> Script:
        """Read to the end of the text, or with `closed` to the bracket that ends a subshell."""
        outer, self.found = self.found, []
        command = Command()
        while self._skip_blanks():
            operator = _OPERATOR.match(self.text, self.at)
            if not operator:
                self._add_word(command)
                continue
            self.at, sign = operator.end(), operator[0]
            if operator[1]:
                self._redirect(command, sign, operator[1])
                continue
            if sign == ")" and closed:
                break
            command = self._separate(command, sign)
        self._finish(command)
        script, self.found = self.found, outer
        return script

    def _separate(self, command: Command, sign: str) -> Command:
        """End a command at an operator, and give the next."""
        if sign == "(":
            # The name of a function that is being defined, or `time`.
            command.words.clear()
            self._bracketed()
            return command
        self._finish(command)
        if sign == "\n":
            self._read_heredocs()
            return Command(None if command.words else command.source)
        if sign.startswith((";;", ";&")):
            self._skip_pattern()
        return Command(command if sign in ("|", "|&") else None)

    def _finish(self, command: Command) -> None:
        if command.words or command.redirections or command.assignments:
            self.found.append(command)

    def _more(self) -> bool:
        self.allowance[0] -= 1
        return self.at < len(self.text) and self.allowance[0] > 0

    def _skip_blanks(self) -> bool:
        if blank := _BLANK.match(self.text, self.at):
            self.at = blank.end()
        return self._more()

    def _take(self, expected: str) -> bool:
        there = self.text.startswith(expected, self.at)
        self.at += len(expected) * there
        return there

    def _add_word(self, command: Command) -> None:
        start, word = self.at, self._word()
        typed = self.text[start : self.at]
        if word != typed:
            word = Quoted(word)
            word.typed = typed
        if command.words == ["time"] and typed in _KEYWORDS:
            command.words.clear()
        if command.words:
            command.words.append(word)
        elif is_assignment(typed):
            command.assignments.append(word)
        elif typed in ("for", "select"):
            self._skip_to("do", ";", "\n")
        elif typed == "[[":
            self._skip_to("]]")
        elif typed == "case":
            self._skip_to("in")
            self._skip_pattern()
        elif typed == "function":
            self._token()
        elif typed not in _KEYWORDS and typed != "esac":
            command.words.append(word)

    def _token(self) -> str:
        """The next word or operator as it was typed. Only its substitutions run."""
        if not self._skip_blanks():
            return ""
        start = self.at
        if self._take("(("):
            self._enclosed("(")
            self._take(")")
        elif operator := _OPERATOR.match(self.text, start):
            self.at = operator.end()
        else:
            self._word()
        if self.text[start] == "\n":
            self._read_heredocs()
        return self.text[start : self.at]

    def _skip_to(self, *ends: str) -> None:
        while self._token() not in ("", *ends):
            pass

    def _skip_pattern(self) -> None:
        self._skip_to(")", "esac")

    def _redirect(self, command: Command, sign: str, operator: str) -> None:
        self._skip_blanks()
        start, target = self.at, self._word()
        if operator == "<<<":
            command.input = target
        elif operator.startswith("<<"):
            expands = self.text[start : self.at] == target
            self.heredocs.append((command, target, operator == "<<-", expands))
        elif not (operator.endswith("&") and (target.isdigit() or target == "-")):
            command.redirections.append((sign, target))

    def _read_heredocs(self) -> None:
        waiting, self.heredocs = self.heredocs, []
        for command, mark, indented, expands in waiting:
            lines = []
            while self.at < len(self.text):
                start, line = self.at, self._until("\n").removesuffix("\r")
                line = line.lstrip("\t") if indented else line
                if line == mark:
                    break
                # Bash also takes `EOF)` for the end of a heredoc within a substitution.
                if self.depth and line.startswith(f"{mark})"):
                    self.at = self.text.index(mark, start) + len(mark)
                    break
                lines.append(f"{line}\n")
            command.input = "".join(lines)
            self.allowance[0] -= len(lines) // 10
            if expands and self.depth < NESTING:
                body = _Reader(command.input, self.depth + 1, self.allowance)
                command.input = body._enclosed("")
                self.found += body.found

    def _until(self, end: str) -> str:
        found = self.text.find(end, self.at)
        stop = found if found >= 0 else len(self.text)
        passed, self.at = self.text[self.at : stop], stop + 1
        return passed

    def _word(self) -> str:
        parts: list[str] = []
        while self._more():
            char = self.text[self.at]
            if plain := _PLAIN.match(self.text, self.at):
                self.at = plain.end()
                parts.append(plain[0])
            elif char in "'\"\\$`":
                parts.append(self._quoting())
            elif char in "<>" and self._take(f"{char}("):
                parts.append(self._subshell())
            elif char == "(" and parts and parts[-1][-1:] in _BEFORE_LIST and self.depth < NESTING:
                self.depth += 1
                self._skip_to(")")
                self.depth -= 1
            else:
                break
        return "".join(parts)

    def _quoting(self) -> str:
        """A quote, an escape or an expansion that stands outside quotes."""
        if self._take("'"):
            return self._until("'")
        if self._take('"') or self._take('$"'):
            return self._enclosed('"')
        if self._take("$'"):
            known = {"n": "\n", "t": "\t", "'": "'", '"': '"', "\\": "\\"}
            return re.sub(r"\\(.)", lambda it: known.get(it[1], it[0]), self._escaped_until("'"))
        if self._take("\\\n") or self._take("\\\r\n"):
            return ""
        if self._take("\\"):
            self.at += 1
            return self.text[self.at - 1 : self.at]
        return self._expansion()

    def _escaped_until(self, end: str) -> str:
        passed = re.compile(rf"(?s)(?:[^\\{end}]+|\\.)*+").match(self.text, self.at)
        text = passed[0] if passed else ""
        self.at += len(text) + 1
        return text

    def _enclosed(self, opener: str) -> str:
        """Text in which only expansions count: in double quotes, in brackets, or a heredoc's."""
        closer, parts, open_ = _CLOSERS.get(opener, opener), [], 1
        ordinary = re.compile(r'[^"\\$`(){}]+' if opener in _CLOSERS else rf"[^\\$`{opener}]+")
        while self._more():
            char = self.text[self.at]
            if plain := ordinary.match(self.text, self.at):
                self.at = plain.end()
                parts.append(plain[0])
            elif char in "$`":
                parts.append(self._expansion())
            elif char == '"' and opener == "{":
                parts.append(self._quoting())
            elif char == "\\":
                pair, self.at = self.text[self.at : self.at + 2], self.at + 2
                parts.append(pair[1:].strip("\n") if pair[1:] in f"$`\\\n{closer}" else pair)
            else:
                self.at += 1
                open_ += -1 if char == closer else char == opener == "("
                if not open_:
                    break
                parts.append(char)
        return "".join(parts)

    def _expansion(self) -> str:
        if self.depth >= NESTING:
            self.at += 1
            return "$"
        if self._take("`"):
            inner = re.sub(r"\\([$`\\])", r"\1", self._escaped_until("`"))
            self.found.append(_Reader(inner, self.depth + 1, self.allowance).script())
            return UNKNOWN
        if self._take("$("):
            return self._bracketed()
        if self._take("${"):
            self.depth += 1
            name = self._enclosed("{")
            self.depth -= 1
            return f"${{{name}}}"
        self.at += 1
        return "$"

    def _bracketed(self) -> str:
        """After an opening bracket. Two make arithmetic, unless they close apart."""
        start, count = self.at, len(self.found)
        if self.depth < NESTING and self._take("("):
            self.depth += 1
            self._enclosed("(")
            self.depth -= 1
            if self._take(")"):
                return UNKNOWN
            # Reading it again has to count, or nesting would double the work at each level.
            self.allowance[0] -= (self.at - start) // 20
            self.at = start
            del self.found[count:]
        return self._subshell()

    def _subshell(self) -> str:
        """Past the limit on nesting, its commands are read as those of the shell around it."""
        if self.depth < NESTING:
            self.depth += 1
            waiting, self.heredocs = self.heredocs, []
            script = self.script(closed=True)
            self.found.append(script)
            self.heredocs[:0] = waiting
            self.depth -= 1
        return UNKNOWN
