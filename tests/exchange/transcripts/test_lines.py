"""A transcript reads the same however it was saved, and a bad line costs only itself."""

import json
import tracemalloc

import pytest
import zstandard
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pi_memory.exchange.transcripts import lines
from pi_memory.exchange.transcripts.transcript import NotATranscript, open_transcript
from pi_memory.model.errors import BadInput, NotFound
from tests.support.transcripts import FORMATS, chat, jsonl, pi, said, save

TEXTS = ("Rename the cart\u2028module", "Đã đổi tên 🎉 上", "Now the tests")
TURNS = list(zip(("user", "assistant", "user"), TEXTS, strict=True))
SAVED = {
    "plain": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be without a mark": lambda text: text.encode("utf-16-be"),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n \n")).encode(),
    "nuls from a crash": lambda text: bytes(9) + text.encode(),
    "no last newline": lambda text: text.rstrip("\n").encode(),
    "zst": lambda text: zstandard.compress(text.encode()),
    "zst frames": lambda text: b"".join(map(zstandard.compress, text.encode().splitlines(True))),
}
generated = settings(
    max_examples=60, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


@pytest.mark.parametrize("build", FORMATS.values(), ids=FORMATS)
@pytest.mark.parametrize("encode", SAVED.values(), ids=SAVED)
def test_every_format_reads_the_same_however_it_was_saved(tmp_path, build, encode):
    path = tmp_path / "any.name"
    path.write_bytes(encode(jsonl(build(*TEXTS))))
    reading = open_transcript(path).read()
    assert [(turn.role, turn.text) for turn in reading] == TURNS
    assert (reading.lines.bad, reading.lines.torn) == ([], False)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b'{"type": "mess', "not valid JSON"),
        (b"[1, 2]", "not a JSON object"),
        (b'{"text": "caf\xe9"}', "not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b"[" + b"0," * lines.LINE_VALUES + b"0]", "limit of 3,000,000 values"),
    ],
    ids=range(5),
)
def test_a_bad_line_is_reported_by_number_and_the_branch_goes_on(tmp_path, line, reason):
    rows = jsonl(pi("one", "two", "three")).encode().split(b"\n")
    rows[2] = line
    (path := tmp_path / "t.jsonl").write_bytes(b"\n".join(rows))
    reading = open_transcript(path).read()
    assert [turn.text for turn in reading] == ["one", "three"]
    [bad] = reading.lines.bad
    assert bad.line == 3
    assert reason in bad.reason


def test_a_carriage_return_inside_a_text_does_not_end_its_line(tmp_path):
    unescaped = jsonl(chat("50%\r100%", "two")).replace("\\r", "\r")
    (path := tmp_path / "t.jsonl").write_bytes(unescaped.encode())
    reading = open_transcript(path).read()
    assert [turn.text for turn in reading] == ["50%\r100%", "two"]
    assert reading.lines.bad == []


def test_a_line_over_the_limit_is_passed_over_without_being_held(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "LINE_CHARS", 1_000)
    path = save(tmp_path / "t.jsonl", chat("one", "x" * 5_000_000, "three"))
    tracemalloc.start()
    reading = open_transcript(path).read()
    texts = [turn.text for turn in reading]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert texts == ["one", "three"]
    assert reading.lines.bad == [lines.BadLine(2, "it is over the limit of 1,000 characters")]
    assert reading.lines.offset == path.stat().st_size
    assert peak < 1_000_000


def test_a_torn_last_line_is_not_a_bad_one(tmp_path):
    (path := tmp_path / "t.jsonl").write_text(jsonl(pi("one", "two"))[:-20])
    reading = open_transcript(path).read()
    assert [turn.text for turn in reading] == ["one"]
    assert (reading.lines.torn, reading.lines.bad) == (True, [])


def test_a_file_that_was_written_anew_is_read_from_its_start(tmp_path):
    path = save(tmp_path / "t.jsonl", pi("one"))
    assert said(path, offset=10_000) == [("user", "one")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no whole line"),
        ("# Notes\n", "line 1 is bad"),
        (json.dumps(chat("one"), indent=2), "starts a JSON array"),
        ('{"question": "why"}\n', "no line is a turn"),
    ],
)
def test_another_kind_of_file_is_refused_with_the_cause(tmp_path, content, cause):
    (path := tmp_path / "t.jsonl").write_text(content)
    with pytest.raises(NotATranscript, match=cause):
        open_transcript(path)


def test_a_missing_or_damaged_file_is_refused_with_the_cause(tmp_path):
    with pytest.raises(NotFound, match="no file"):
        open_transcript(tmp_path / "t.jsonl")
    (path := tmp_path / "t.zst").write_bytes(zstandard.compress(b"{}")[:4] + b"\xff" * 40)
    with pytest.raises(BadInput, match="damaged"):
        open_transcript(path)


@generated
@given(st.sampled_from(list(FORMATS)), st.data())
def test_reading_on_from_any_cut_gives_each_turn_once(tmp_path, name, data):
    whole = jsonl(FORMATS[name](*TEXTS)).encode()
    cut = data.draw(st.integers(whole.index(b"\n"), len(whole)))
    (path := tmp_path / "t.jsonl").write_bytes(whole[:cut])
    reading = open_transcript(path).read(all_leaves=True)
    first = [(turn.role, turn.text) for turn in reading]
    path.write_bytes(whole)
    assert first + said(path, offset=reading.lines.offset) == TURNS


def _places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])


@generated
@given(st.sampled_from(list(FORMATS)), st.data())
def test_a_field_of_any_type_costs_no_earlier_turn(tmp_path, name, data):
    entries = FORMATS[name](*TEXTS)
    scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12)
    holder, key = data.draw(st.sampled_from(list(_places(entries[-1]))))
    holder[key] = data.draw(scalars | st.lists(scalars) | st.dictionaries(st.text(), scalars))
    path = save(tmp_path / "t.jsonl", entries)
    assert said(path, all_leaves=True)[:2] == TURNS[:2]
    assert set(said(path)) <= set(said(path, all_leaves=True))


@generated
@given(st.sampled_from(list(FORMATS)), st.binary(max_size=200), st.integers(1, 3))
def test_any_bytes_between_lines_cost_no_turn(tmp_path, name, junk, place):
    rows = jsonl(FORMATS[name](*TEXTS)).encode().split(b"\n")
    rows.insert(place, junk)
    (path := tmp_path / "t.jsonl").write_bytes(b"\n".join(rows))
    assert said(path) == TURNS
