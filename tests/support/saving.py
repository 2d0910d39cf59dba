"""The ways in which editors and systems save the same text."""

import pytest

SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be-unmarked": lambda text: text.encode("utf-16-be"),
    "blank-lines": lambda text: ("\n\n" + text.replace("\n", "\n\n")).encode(),
    "trailing-spaces": lambda text: text.replace("\n", " \n").encode(),
    "no-last-newline": lambda text: text.rstrip("\n").encode(),
}
however_saved = pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)


def made_up_key():
    return "gh" + "p_" + "Zq3" * 12


def stored_bytes(home):
    return b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())


def put(folder, name, text):
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path
