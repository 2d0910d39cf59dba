"""Reading what users save, and replacing a file in one step."""

import os

import pytest

from pi_memory.files import read_text, write_file
from pi_memory.model.errors import BadInput

TEXT = "Đã đổi tên 上\nsecond line\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"], ids=["lf", "crlf", "cr"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (path := tmp_path / "rules.md").write_bytes(TEXT.replace("\n", newline).encode(encoding))
    assert read_text(path, 1_000) == TEXT


def test_another_encoding_is_refused_by_line_and_not_misread(tmp_path):
    (path := tmp_path / "rules.md").write_bytes("first\ncafé\n.".encode("cp1252"))
    with pytest.raises(BadInput, match="at line 2"):
        read_text(path, 1_000)


def test_a_replaced_file_keeps_its_mode_and_the_link_to_it(tmp_path):
    (real := tmp_path / "real.json").write_text("old")
    real.chmod(0o640)
    (link := tmp_path / "link.json").symlink_to(real)
    write_file(link, "new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o640,
    )
    write_file(link, "secret", private=True)
    assert real.stat().st_mode & 0o777 == 0o600


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full(_descriptor):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "out" / "export.json").parent.mkdir()
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(BadInput, match="No space left"):
        write_file(path, "new")
    assert (list(path.parent.iterdir()), path.read_text()) == ([path], "old")
