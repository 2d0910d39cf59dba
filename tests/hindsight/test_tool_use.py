"""Tool calls and their errors, retained as they happen or imported afterwards."""

import json

import pytest

from pi_memory.exchange.transcripts.tool_use import parts_in
from pi_memory.exchange.transcripts.transcript import Format
from pi_memory.hindsight import appends
from tests.support.agents import ClaudeCode, Codex, Cursor
from tests.support.copilot import Copilot
from tests.support.hindsight.machines import RULE, SECRET
from tests.support.pi import Extension
from tests.support.traces import files_holding

BLOCK = "<pi-memory>\n- [mem_1] Use the sprocket.\n</pi-memory>"
PRIVATE = ("Bash", {"command": "grep Quillfeather debts.csv"}, "No Quillfeather", True)


class Pi(Extension):
    id = "talk"

    def starts(self):
        # The replies to dialogs, which would hide the method.
        del self.answers
        self.bridge.on_start(self.id, None, None, again=False)

    def hears(self, prompt):
        self.say(prompt)

    def answers(self, text):
        self.bridge.on_hear([self.event("answer", text), self.event("idle")])


@pytest.fixture
def retaining(laptop):
    laptop.set("retain.enabled", True)
    laptop.set("recall.enabled", False)
    return laptop


@pytest.fixture(params=[ClaudeCode, Codex, Cursor, Pi])
def talk(request, retaining, tmp_path, monkeypatch):
    monkeypatch.setattr("pi_memory.hosts.pi.bridge._apart", lambda job: job())
    kind = request.param
    (talk := Pi() if kind is Pi else kind(retaining, retaining.repo, tmp_path)).starts()
    return talk


with_a_file = pytest.mark.parametrize("talk", [ClaudeCode, Codex], indirect=True)


def exchange(talk, prompt, *calls):
    talk.hears(prompt)
    for call in calls:
        talk.saves_call(*call)
    talk.answers(f"Done: {prompt}")


def held(laptop, server, prefix="pi-session:"):
    laptop.flush()
    texts = (text for id_, text in sorted(server.texts(laptop.bank).items()) if prefix in id_)
    return [message for text in texts for message in json.loads(text)]


def build(talk):
    exchange(
        talk,
        "Fix the build.",
        ("Bash", {"command": "make"}, f"make: failed with {SECRET}\n{BLOCK}", True),
        ("Write", {"password": "c0rrect-h0rse-battery", "text": "word " * 900}, "Written"),
        ("mcp__pi-memory__memory_search", {"query": "sprocket"}, "No sprocket", True),
        ("Bash", {"command": "cd x && pi-memory search sprocket"}, "No sprocket", True),
    )


def test_calls_and_errors_are_retained_in_order_without_memory_or_secrets(talk, laptop, server):
    build(talk)
    messages = held(laptop, server)
    assert [(it["role"], it.get("tool")) for it in messages] == [
        ("user", None),
        ("toolCall", "Bash"),
        ("toolError", "Bash"),
        ("toolCall", "Write"),
        ("assistant", None),
    ]
    assert (messages[1]["content"], len(messages[3]["content"])) == ("command: make", 501)
    assert "make: failed" in messages[2]["content"]
    assert not any(text in server.heard for text in ("sprocket", SECRET, "h0rse", "Written"))
    assert files_holding(laptop.home, "h0rse") == []


@with_a_file
def test_an_import_keeps_the_same(talk, laptop, server):
    build(talk)
    laptop("hindsight", "import-file", talk.transcript)
    live, imported = (held(laptop, server, it) for it in ("pi-session:", "pi-import:"))
    assert [it["content"] for it in imported] == [it["content"] for it in live]


@with_a_file
def test_no_call_is_sent_again_from_a_fork_or_a_moved_file(talk, laptop, server):
    build(talk)
    exchange(talk.forked(), "Now lint.", ("Bash", {"command": "make lint"}, ""))
    talk.transcript = talk.transcript.rename(talk.transcript.with_name("moved.jsonl"))
    exchange(talk, "Now test.", ("Bash", {"command": "make test"}, ""))
    talk.ends()
    calls = [it["content"] for it in held(laptop, server) if it.get("tool") == "Bash"]
    assert sorted(it for it in calls if "command" in it) == [
        f"command: make{it}" for it in ("", " lint", " test")
    ]


@pytest.mark.parametrize(
    ("pause", "end"),
    [
        ("conversation next-opt-out", ""),
        ("conversation retain off", "conversation retain on"),
        ("conversation mode read-only", "conversation mode normal"),
        ("config set capture.enabled false", "config set capture.enabled true"),
    ],
)
def test_calls_off_the_record_stay_here(talk, laptop, server, pause, end):
    laptop(*pause.split())
    exchange(talk, "Who is late?", PRIVATE)
    if end:
        laptop(*end.split())
    exchange(talk, "Now lint.", ("Bash", {"command": "make lint"}, ""))
    assert [it["role"] for it in held(laptop, server)] == ["user", "toolCall", "assistant"]
    if isinstance(talk, ClaudeCode) and "conversation" in pause:
        laptop("hindsight", "import-file", talk.transcript)
    assert "Quillfeather" not in server.heard


@with_a_file
def test_a_call_in_a_pause_is_left_out_whatever_its_time(talk, laptop, server):
    laptop("conversation", "retain", "off")
    talk.hears("Who is late?")
    talk.saves_call(*PRIVATE, timestamp="2020-01-01T00:00:00Z")
    laptop("conversation", "retain", "on")
    exchange(talk, "Now lint.")
    laptop("hindsight", "import-file", talk.transcript)
    assert ("Now lint" in server.heard, "Quillfeather" in server.heard) == (True, False)


@with_a_file
def test_the_prompt_that_ends_a_pause_is_imported_with_its_calls(talk, laptop, server):
    laptop("conversation", "next-opt-out")
    exchange(talk, "Who is late?", PRIVATE)
    # The real hosts stamp a prompt before its hook runs.
    talk.saves("user", "Now lint.")
    talk.fire("UserPromptSubmit", prompt="Now lint.")
    talk.saves_call("Bash", {"command": "make lint"}, "")
    talk.answers("Clean.")
    laptop("hindsight", "import-file", talk.transcript)
    for kind in ("pi-session:", "pi-import:"):
        said = [it["content"] for it in held(laptop, server, kind)]
        assert said == ["Now lint.", "command: make lint", "Clean."]


def test_copilots_calls_follow_their_prompt(retaining, server):
    laptop, talk = retaining, Copilot(retaining, retaining.repo)
    exchange(talk, "Hello.")
    laptop("conversation", "retain", "off")
    exchange(talk, "Who is late?", PRIVATE)
    laptop("conversation", "retain", "on")
    exchange(talk, "Now lint.", ("bash", {"command": "make lint"}, "Too long", True))
    talk.ends()
    laptop("hindsight", "import-file", talk.transcript)
    for kind in ("pi-session:", "pi-import:"):
        said = [it["content"] for it in held(laptop, server, kind)]
        assert said[2:] == ["Now lint.", "command: make lint", "Too long", "Done: Now lint."]


def test_a_purge_and_an_erasure_reach_the_calls_on_the_server(retaining, server, tmp_path):
    laptop = retaining
    (talk := ClaudeCode(laptop, laptop.repo, tmp_path)).starts()
    record = laptop.remember(RULE)
    note = ("Write", {"file_path": "NOTES.md", "content": RULE}, f"Cannot write. {RULE}", True)
    exchange(talk, "Write it down.", note)
    assert "ferrule" in str(held(laptop, server))
    laptop("forget", record, "--purge", "--yes")
    exchange(talk, "Try again.", note)
    messages = held(laptop, server)
    assert (len(messages), "ferrule" in str(messages)) == (8, False)
    laptop("sessions", "forget", talk.id, "--yes")
    assert held(laptop, server) == []


@pytest.mark.parametrize("talk", [ClaudeCode], indirect=True)
def test_a_purge_reaches_what_was_escaped_or_cut_short(talk, laptop, server):
    record, lines = laptop.remember(RULE), f"# Notes\n{RULE}\n{BLOCK}"
    calls = [
        ("MultiEdit", {"edits": [{"new_string": lines}]}, json.dumps({"error": lines}), True),
        ("Write", {"content": "Word. " * 72 + RULE}, ""),
        ("Bash", {"command": r'cd "C:\repo\tests"'}, ""),
    ]
    exchange(talk, "Write it down.", *calls)
    laptop.flush()
    laptop("forget", record, "--purge", "--yes")
    said = " ".join(it["content"] for it in held(laptop, server))
    assert (said.count("# Notes"), "Word." in said, r"C:\repo\tests" in said) == (2, True, True)
    assert ("ferrule" in said, "sprocket" in server.heard) == (False, False)


@pytest.mark.parametrize("talk", [ClaudeCode], indirect=True)
def test_our_command_is_left_out_however_it_is_started(talk, laptop, server):
    ours = ("$(which pi-memory)", "pi-memory \\\n", "P=pi-memory; $P", "& 'C:/Pi-Memory.exe'")
    commands = [*(f"{it} search sprocket" for it in ours), "PI_MEMORY_HOME=a ls pi-memory/docs"]
    exchange(talk, "Look.", *(("Bash", {"command": it}, "") for it in commands))
    assert [it["content"] for it in held(laptop, server)][1:-1] == [f"command: {commands[-1]}"]


@pytest.mark.parametrize("prompt_was_sent", [True, False])
def test_an_erasure_takes_the_calls_out_of_the_queue(talk, laptop, server, prompt_was_sent):
    talk.hears("Who is late?")
    if prompt_was_sent:
        laptop.flush()
    server.go_down()
    talk.saves_call(*PRIVATE)
    talk.answers("Nobody.")
    laptop("sessions", "forget", talk.id, "--yes")
    assert files_holding(laptop.home, "Quillfeather") == []
    server.recover()
    assert (held(laptop, server), "Quillfeather" in server.heard) == ([], False)


@pytest.mark.parametrize("talk", [ClaudeCode], indirect=True)
def test_feedback_on_a_rejected_call_is_sent_once_as_a_turn(talk, laptop, server):
    no = "The user doesn't want to proceed with this tool use. So the user said:\nUse just."
    exchange(talk, "Build it.", ("Bash", {"command": "make"}, no, True))
    assert [it["role"] for it in held(laptop, server) if "just" in it["content"]] == ["user"]


@pytest.mark.parametrize("talk", [Codex], indirect=True)
def test_a_long_exchange_keeps_its_latest_calls(talk, laptop, server, monkeypatch):
    monkeypatch.setattr(appends, "TOOL_USES", 2)
    monkeypatch.setattr(appends, "TOOL_CHARS", 400)
    text = "word " * 60
    exchange(talk, "Count.", *(("Write", {"n": number, "text": text}, "") for number in range(5)))
    sent = [it["content"].strip() for it in held(laptop, server)][1:-1]
    assert sent == ["n: 3\n…", f"n: 4\ntext: {text}".strip()]


@pytest.mark.parametrize("talk", [ClaudeCode], indirect=True)
def test_a_bank_that_keeps_no_text_gets_no_calls(talk, laptop, server):
    server.configure(laptop.bank, store_document_text=False)
    exchange(talk, "Who is late?", PRIVATE)
    laptop.flush()
    facts = server.facts(laptop.bank)
    assert (len(facts), "Quillfeather" in str(facts)) == (2, False)


@pytest.mark.parametrize("talk", [Cursor], indirect=True)
def test_cursor_passes_on_a_failure_in_a_hook_of_its_own(talk, laptop, server):
    talk.hears("Build it.")
    call = {"tool_name": "Shell", "tool_input": {"command": "make"}}
    talk.fire("postToolUseFailure", **call, error_message="Timed out", failure_type="timeout")
    said = [(it["role"], it["content"]) for it in held(laptop, server)]
    assert said[1:] == [("toolCall", "command: make"), ("toolError", "Timed out")]


def test_pi_passes_on_calls_only_where_they_are_retained(laptop, monkeypatch):
    monkeypatch.setattr("pi_memory.hosts.pi.bridge._apart", lambda job: job())
    (pi := Pi()).starts()
    assert ("follow", {"tools": False}) in pi.told
    pi.run("hindsight:config retain.enabled on")
    assert ("follow", {"tools": True}) in pi.told


@pytest.mark.parametrize(
    ("output", "role", "text"),
    [
        ("Exit code: 2\nWall time: 1 seconds\nOutput:\nNo", "toolError", "Exit code 2\nNo"),
        ('{"output":"No","metadata":{"exit_code":1}}', "toolError", "Exit code 1\nNo"),
        ('{"output":"error: none","metadata":{"exit_code":0}}', "toolResult", "error: none"),
        ("Process exited with code 0\nOutput:\nExit code: 1", "toolResult", "Exit code: 1"),
        ("apply_patch verification failed: a", "toolError", "apply_patch verification failed: a"),
        ([{"text": "Wall time: 1 seconds\nOutput:"}, {"text": "Found"}], "toolResult", "Found"),
    ],
)
def test_what_codex_says_of_a_failure(output, role, text):
    item = {"type": "function_call_output", "call_id": "1", "output": output}
    (part,) = parts_in(Format.CODEX, {"type": "response_item", "payload": item})
    assert (part.role, part.text) == (role, text)
