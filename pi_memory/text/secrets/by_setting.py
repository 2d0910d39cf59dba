"""Secrets that are known by their place in a setting or a command, even if they are plain words."""

import re
from collections.abc import Iterator

from pi_memory.text.secrets.by_label import VALUE, Label, is_login, labelled
from pi_memory.text.word_lists import word_set

_NAME = (
    r"(?:PASS(?:WORD|WD|PHRASE)|(?<=_)(?:PASS|PWD?)|SECRET|TOKEN|SALT|PEPPER|(?:API|SECRET)_KEY)"
)
# Dotted words are a value too, unless they begin or end as code that fetches one does.
_DOTTED = (
    r"(?!(?:process|os|self|this|env|var|local|data|config|settings|secrets)\.)[a-z]+(?:\.[a-z]+)+"
)
_FETCHED = ("password", "secret", "token", "key")


def _is_set(value: str) -> bool:
    if re.fullmatch(_DOTTED, value):
        return not value.endswith(_FETCHED)
    settings = word_set("secrets", "words", "literals", "grammar", "common")
    is_switch = value.lower() in settings or (value.isdigit() and len(value) < 6)
    return len(value) >= 4 and not is_switch and value[0] != "-" and is_login(value)


_LABELS = (
    Label("credential", "pass pw secret token salt pepper _key=", rf"{_NAME}={VALUE}", _is_set),
    Label(
        "credential",
        "env setx",
        rf"\b(?:ENV|setx|[Ss]et[Ee]nv) [A-Z0-9_]{{0,60}}{_NAME} {{1,20}}{VALUE}",
        _is_set,
    ),
    Label(
        "url_password",
        "@tcp( @unix(",
        r"(?<=\w):(?=(?P<quoted>[^\s:\0]{1,200}?)@(?:tcp|unix)\()",
        _is_set,
    ),
    Label(
        "password",
        "sqlplus sqlldr expdp impdp rman jdbc:oracle",
        r"(?:\b(?:sqlplus|sqlldr|expdp|impdp|rman target)(?: -\w{1,10}){0,3} (?:userid=)?"
        r"|jdbc:oracle:\w{1,10}:)\w{1,60}/(?=(?P<quoted>[^\s\0]{1,200}?)(?:@[\w/(]|[\s`]|$))",
        _is_set,
    ),
    Label("credential", "::add-mask::", rf"::add-mask::{VALUE}", _is_set),
    Label(
        "credential",
        "secret",
        rf"\bsecret set (?:[^\n|;&]{{0,200}}? )??(?:--body|--value|-b)[ =]{VALUE}",
        _is_set,
    ),
    Label(
        "credential",
        "variable",
        rf"\bvariable \"\w{{0,60}}(?i:{_NAME})\" ?\{{"
        rf"[^{{}}]{{0,400}}?\bdefault {{0,20}}= ?(?=\"){VALUE}",
        _is_set,
    ),
)
# A row of the table that Vault prints, under the headings Key and Value.
_ROW = Label(
    "credential",
    "",
    rf"(?m)^ {{0,8}}[\w-]{{0,60}}(?i:{_NAME}) {{2,60}}(?=[^\s\0]{{1,200}} {{0,60}}\r?$){VALUE}",
    _is_set,
)


def spans(text: str) -> Iterator[tuple[str, int, int]]:
    """The kind and slice of each such value."""
    lowered = text.lower()
    for label in _LABELS:
        if any(cue in lowered for cue in label.cues.split()):
            yield from labelled(text, label)
    if "Key  " in text and re.search(r"Key {2,60}Value", text):
        yield from labelled(text, _ROW)
