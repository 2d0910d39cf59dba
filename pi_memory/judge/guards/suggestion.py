"""The guard that a rule's wording calls for. No suggestion is better than a silly one."""

import re
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from pi_memory.calls.making import check_guard
from pi_memory.calls.programs import programs_in
from pi_memory.calls.words import is_named
from pi_memory.judge.guards.mentions import Mentions
from pi_memory.model.errors import BadInput
from pi_memory.model.guard import Guard, Level
from pi_memory.model.limits import STATEMENT_CHARS
from pi_memory.text.normalise import fold, sentences
from pi_memory.text.word_lists import listed, pattern, word_set


def suggest(text: str) -> Guard | None:
    """At `remind`, or at `ask` where the rule says to ask. Only a person chooses `block`."""
    rule = Mentions(fold(text[:STATEMENT_CHARS]))
    for read in (_forbidden_commands, _forbidden_edits, _required_options, _steps, _choices):
        for sentence in sentences(rule.text):
            for guard in read(rule, sentence):
                level = Level.ASK if _search("asks_first", sentence) else Level.REMIND
                with suppress(BadInput):
                    check_guard(guard)
                    unless = guard.unless or listed("guards")["harmless"].get(guard.command)
                    return replace(guard, level=level, unless=unless)
    return None


def _search(name: str, sentence: str) -> re.Match[str] | None:
    return pattern("guards", "patterns", name).search(sentence)


def _named(rule: Mentions, found: re.Match[str], *groups: str) -> list[str]:
    return rule.within(next(filter(None, map(found.groupdict().get, groups or ("it", "other")))))


def _forbidden_commands(rule: Mentions, sentence: str) -> Iterator[Guard]:
    found = _search("forbids_command", sentence) or _search("command_is_forbidden", sentence)
    if not found and _search("asks_first", sentence):
        found = _search("only_if_asked", sentence)
    if found:
        commands, unless = _named(rule, found), None
        if option := pattern("guards", "patterns", "with_option").match(sentence, found.end()):
            if option["how"].lower() == "without":
                unless = _named(rule, option)[0]
            else:
                commands = [f"{command} {_named(rule, option)[0]}" for command in commands]
        allowed = [it for it in rule.commands() if it not in _named(rule, found)]
        yield from _sparing(commands, unless, allowed)
    elif found := _search("forbids_option", sentence):
        flag = _named(rule, found)[0]
        if command := listed("guards")["options"].get(flag):
            yield Guard(command=command)
        elif len(named := rule.commands()) == 1:
            # "Use `git push --force-with-lease`, never `--force`."
            yield from _sparing([f"{named[0].partition(' -')[0]} {flag}"], None, named)
    elif found := _search("forbids_script", sentence):
        scripts = [it for it in _named(rule, found) if re.fullmatch(r"[\w./-]*\w", it)]
        yield from _sparing(scripts, None, [])
    elif found := _search("forbids_push_to", sentence):
        yield Guard(command=f"git push {found['it'].lower()}")
    elif found := _search("forbids_commit_of", sentence):
        paths = [path for path in _named(rule, found) if "*" not in path]
        yield Guard(command=" or ".join(f"git add {path}" for path in paths) or "git commit")


def _sparing(commands: list[str], unless: str | None, allowed: list[str]) -> Iterator[Guard]:
    """A guard on the commands, unless it has to fire on what the rule recommends."""
    command = " or ".join(
        it for it in commands if it not in word_set("guards", "words", "too_broad")
    )
    for program in (program for line in allowed for program in programs_in(line)):
        if is_named(program, command, unless):
            extra = [it for it in program.arguments if it[:1] == "-" and it not in command.split()]
            extra += [program.called] if program.called not in command.split() else []
            if unless or not (unless := " ".join(program.prefix[:2] or extra[:1])):
                return
    yield Guard(command=command, unless=unless)


def _forbidden_edits(rule: Mentions, sentence: str) -> Iterator[Guard]:
    # "dist/ is generated. Do not edit it." takes two sentences.
    if found := _search("forbids_edit", sentence) or _search("file_is_forbidden", rule.text):
        paths = _named(rule, found)
        yield Guard(edit=f"{{{','.join(paths)}}}" if paths[1:] else paths[0])
    elif found := _search("forbids_folder", sentence):
        yield Guard(edit=f"{(rule.within(found['it']) or [found['it']])[0].rstrip('/')}/")
    elif found := _search("forbids_code", sentence):
        code = _named(rule, found)[0]
        place = _search("code_place", sentence[found.end() :])
        # A plain word, such as `any`, is in too many comments and names.
        if not re.fullmatch(r"[A-Za-z][a-z]+|.{,3}", code):
            yield Guard(adds=_as_pattern(code), within=_named(rule, place)[0] if place else None)


def _as_pattern(code: str) -> str:
    code = re.sub(r"\((?:\.\.\.)?\)$", "(", code)
    code, is_prefix = code.removesuffix("*"), code.endswith("*")
    escaped = re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", code)
    start, end = (
        r"\b" if char.isascii() and char.isalnum() else "" for char in (code[0], code[-1])
    )
    return start + escaped + ("" if is_prefix else end)


def _required_options(rule: Mentions, sentence: str) -> Iterator[Guard]:
    if found := _search("needs_option", sentence):
        option = _named(rule, found, "option", "other_option")[0]
        yield from _sparing(_named(rule, found), option, [])
    elif _search("signs_off", sentence):
        yield Guard(command="git commit", unless="-s")
    elif _search("signs", sentence):
        yield Guard(command="git commit", unless="-S")


def _steps(rule: Mentions, sentence: str) -> Iterator[Guard]:
    if _search("describes", sentence):
        return
    if found := _search("before_command", sentence):
        yield from _sparing(_named(rule, found), None, [])
    for command in listed("guards")["steps"]:
        if pattern("guards", "steps", command).search(sentence):
            yield Guard(command=command)


def _choices(rule: Mentions, sentence: str) -> Iterator[Guard]:
    if found := _search("chooses", sentence):
        rivals = listed("guards")["rivals"].get(_named(rule, found)[0], "")
        yield from _sparing(rivals.split(" or "), None, rule.commands())
