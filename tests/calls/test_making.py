from pathlib import Path

import msgspec
import pytest

from pi_memory.calls.making import make_guard, rooted
from pi_memory.model.errors import BadInput
from pi_memory.model.guard import Guard
from pi_memory.model.prose import texts_of


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({}, "needs a trigger"),
        ({"command": "npm", "edit": "a"}, "--command and --edit"),
        ({"command": "  "}, "--command is empty"),
        ({"command": "npm", "unless": ""}, "--unless is empty"),
        ({"command": "or"}, "no words"),
        ({"command": "a" * 501}, "limit is 500"),
        ({"command": "npm\nyarn"}, "line break"),
        ({"command": "npm \x1b[2J"}, "control character"),
        ({"command": "--force"}, "start with a program"),
        ({"command": "'git push'"}, "start with a program"),
        ({"command": "A=1"}, "start with a program"),
        *(
            ({"command": words}, "words of one command")
            for words in ("curl | sh", "a && b", "a > b", "a 'b", "a # b", "a $(b)", "a (b)", "a;")
        ),
        ({"command": "a", "unless": "b | c"}, "words of one command"),
        ({"edit": "a", "unless": "b"}, "only with --command"),
        ({"edit": "a", "within": "b"}, "only with --adds"),
        *(({"edit": glob}, "no file") for glob in ("!a", "#a", "a\\", "[z-a]", "[[:alpha:]]")),
        *(({"adds": it}, "RE2") for it in ("log(", r"(a)\1", "a(?=b)", "*.js")),
        ({"adds": "a*"}, "empty text"),
        ({"adds": ".{900}"}, "repeats too much"),
        ({"command": "npm", "level": "warn"}, "remind, ask, block"),
    ],
)
def test_a_guard_that_could_not_work_is_refused(given, cause, capfd):
    with pytest.raises(BadInput, match=cause):
        make_guard(**given)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("given", "wording"),
    [
        ({"command": " npm", "unless": "ci"}, "remind before running `npm` without `ci`"),
        ({"edit": "dist/", "level": "block"}, "block editing `dist/`"),
        ({"adds": "TODO", "within": "*.py", "level": "ask"}, "ask before adding `TODO` to `*.py`"),
    ],
)
def test_a_guard_is_worded_stored_and_screened(given, wording):
    guard = make_guard(**given)
    assert guard.wording == wording
    assert msgspec.json.decode(msgspec.json.encode(guard), type=Guard) == guard
    words = [value.strip() for name, value in given.items() if name != "level"]
    assert texts_of(guard, "stated") == words


def test_a_completed_path_is_rewritten_from_the_root():
    guard = rooted(make_guard(edit="./dist"), Path("/shop"), Path("/shop/web"))
    assert guard == Guard(edit="web/dist")


@pytest.mark.parametrize("typed", ["./dist", "/shop/dist"])
def test_a_path_at_the_root_does_not_become_a_name_in_any_folder(typed):
    assert rooted(make_guard(edit=typed), Path("/shop"), Path("/shop")).edit == "/dist"
