"""The slots in which commands and connection strings carry credentials."""

import re
from collections.abc import Iterator

from pi_memory.text.secrets.looks import Look, has_stem, is_digest, is_grammar, rule
from pi_memory.text.secrets.slots import Slot, bare, value_of
from pi_memory.text.word_lists import listed, word_set


def slots(line: str) -> Iterator[Slot]:
    if "@" in line:
        yield from _logins(line)
    if " -" in line or " /p" in line:
        yield from _flags(line)
    if "<<<" in line or "::" in line or "pass:" in line or "issecret" in line:
        for found in rule("commands", "fed").finditer(line):
            yield value_of(found, Look.INFLECTED)
    if "echo" in line or "printf" in line:
        for found in rule("commands", "piped").finditer(line):
            if rule("commands", "reads_secret").search(found["into"]):
                yield value_of(found, Look.INFLECTED)
    # A line of .pgpass.
    if entry := re.fullmatch(r"\s*[\w.*-]+:(?:\d{4,5}|\*):[\w*-]+:[\w*.@-]+:(?P<bare>\S+)", line):
        yield value_of(entry, Look.COMMON)
    for command in re.finditer(r"(?:(?! && | # )[^`|])+", line):
        for start, end, least in _stored(command[0]):
            yield Slot(command.start() + start, command.start() + end, least)


def _logins(line: str) -> Iterator[Slot]:
    for found in rule("commands", "login_at").finditer(line):
        # A package, an action or an image is pinned in the same way: owner/name@v4.
        pinned = re.match(r"v\d|sha\d|(?:main|master|latest|next|beta|stable)$", found["host"])
        if not (pinned or rule("values", "hex").fullmatch(found["host"])):
            yield value_of(found, Look.COMMON)
    for found in re.finditer(r"://[^\s:/@]{0,100}:(?P<quoted>[^\s/]{3,200})@", line):
        yield value_of(found, Look.COMMON)


def _flags(line: str) -> Iterator[Slot]:
    for login in rule("commands", "user_flag", cased=True).finditer(line):
        yield value_of(login, Look.INFLECTED)
    programs = set(re.findall(r"[\w-]+", line))
    logs_in = rule("commands", "logs_in", cased=True).search(line)
    at = 0
    while found := rule("commands", "short_flag", cased=True).search(line, at):
        at = found.end("flag")
        letter = found["flag"][1]
        known = letter in listed("secrets")["flags"] and not programs.isdisjoint(
            word_set("secrets", "flags", letter)
        )
        if known or (logs_in and letter in "pPw" and (found["gap"] or found["flag"] == "/p:")):
            yield value_of(found, Look.INFLECTED)


def _stored(command: str) -> Iterator[Slot]:
    """What a command that stores a secret is given to store."""
    if not has_stem(command) and "net use" not in command:
        return
    is_command = rule("commands", "is_command").search(command)
    if rule("commands", "stores").search(command) and (
        verb := rule("commands", "writes").search(command)
    ):
        rest = command[verb.end() : verb.end() + 80].split()[:4]
        if not any(map(is_grammar, rest)):
            for found in rule("commands", "payload").finditer(command, verb.end()):
                yield value_of(found, Look.INFLECTED)
            if is_command and "=" not in command:
                yield from _last_argument(command, verb.end(), 2)
    if is_command and (program := rule("commands", "names_password").search(command)):
        yield from _last_argument(command, program.end(), 1)
    if program := rule("commands", "last_argument").search(command):
        named_first = re.search("secret|[_-]user|htpass", program[0])
        yield from _last_argument(command, program.end(), 2 if named_first else 1)


def _last_argument(command: str, at: int, needed: int) -> Iterator[Slot]:
    words = list(re.compile(r"\S+").finditer(command, at, at + 300))
    # Options and their values are judged elsewhere.
    arguments = [
        word
        for before, word in zip(["", *(it[0] for it in words)], words, strict=False)
        if not re.match("-|/[a-z]+:", word[0]) and not re.fullmatch(r"--(?!secret)[\w-]+", before)
    ]
    if len(arguments) >= needed and not any(is_grammar(word[0]) for word in words):
        start, end = arguments[-1].span()
        if not is_digest(command, start, end):
            yield bare(command, start + (command[start] in "\"'"), end, Look.INFLECTED)
