"""/hindsight and /hindsight:*, as a host runs them."""

import json

import pytest

from pi_memory.commands.framework import Call
from pi_memory.commands.framework.catalogue import Catalogue
from pi_memory.commands.framework.slash import run_slash, slash_commands
from pi_memory.retain import conversation
from tests.support.hindsight.machines import RULE, pi_session


class Person:
    """Gives these answers in turn. A choice is named by how it starts."""

    def __init__(self, answers):
        self.answers, self.asked = list(answers), []

    def ask(self, question, default=""):
        self.asked.append(question)
        return self.answers.pop(0) if self.answers else None

    confirm = ask

    def choose(self, question, options):
        answer = self.ask(question)
        return answer and next(option for option in options if option.startswith(answer))


def typed(machine, line, *answers):
    """The reply, with all that the person was shown on the way."""
    name, _, rest = line.removeprefix("/").partition(" ")
    catalogue, person = Catalogue(), Person(answers)
    with machine.engine(thread="s1") as engine:
        call = Call(
            lambda: engine,
            channel="pi",
            notify=person.asked.append,
            person=person,
            cwd=machine.repo,
        )
        reply = run_slash(catalogue, slash_commands(catalogue)[name], call, rest)
    assert (reply.failed, person.answers) == (False, []), reply
    return "\n".join((*person.asked, reply.text))


@pytest.fixture
def transcript(laptop, tmp_path):
    file = pi_session(tmp_path / "talks" / "s.jsonl", ("user", "Hello."), cwd=laptop.repo)
    with laptop.engine(thread="s1") as engine:
        conversation.update(engine, transcript=str(file))
    return file


def test_every_command_of_pi_hindsight_works(laptop, server, transcript):
    assert laptop.bank in typed(laptop, "/hindsight:init")
    server.requests.clear()
    for line, said in (
        ("/hindsight:import-current --dry-run", "Would send 1 document"),
        (f"/hindsight:import-file {transcript} --dry-run --all-leaves", "Would send 1 document"),
        ("/hindsight:import-project-sessions --dry-run", "Would send 1 document"),
        ("/hindsight:queue", "nothing queued"),
        ("/hindsight:queue --jobs --json", '"jobs":[]'),
        ("/hindsight:flush", "Sent 0 documents"),
        ("/hindsight:last-recall", "recall.storeLastRecall"),
        ("/hindsight:last-recall --json", '"snapshot":null'),
        ("/hindsight:recall-cleanup", "holds no recall block"),
        ("/hindsight:mode read-only", "read-only"),
        ("/hindsight:retain off", "off"),
        ("/hindsight:next-opt-out", "skipped"),
        ("/hindsight:tag add big spike", "big spike"),
        ("/hindsight:session", "big spike"),
        ("/hindsight:tag remove big spike", "Conversation s1"),
    ):
        assert said in typed(laptop, line), line
    assert server.requests == []


def test_retain_on_says_what_else_is_needed(machine, server):
    def needs(laptop):
        now = laptop.json("hindsight", "auto-retain", "on", "--thread", "talk")
        assert now["sends"] == (not now["needs"])
        return " ".join(now["needs"])

    laptop = machine("laptop")
    assert "hindsight init --url" in needs(laptop)
    laptop.join(server)
    told = laptop("hindsight", "auto-retain", "on", "--thread", "talk").out
    assert "Nothing that is said here is sent" in told
    assert "hindsight config retain.enabled true" in needs(laptop)
    laptop.set("retain.enabled", True)
    assert needs(laptop) == ""
    laptop("hindsight", "mode", "read-only", "--thread", "talk")
    assert "hindsight mode normal" in needs(laptop)


def test_the_menu_sets_up_edits_and_flushes(machine, server):
    fresh = machine("fresh")
    fresh.remember(RULE)
    answers = ("[s]", server.url, False, "[c]", "recall.topK", "3", "[c]", "retain.enabled", "[f]")
    shown = typed(fresh, "/hindsight", *answers, "[q]")

    assert "Hindsight is not set up here" in shown
    assert "Sent 1 document" in shown
    saved = json.loads((fresh.repo / ".pi" / "hindsight.json").read_text())
    assert (saved["recall"], saved["retain"]) == ({"topK": 3}, {"enabled": True})


@pytest.fixture
def models(server):
    model = {"id": "m1", "name": "Overview", "source_query": "What?", "content": "A shop."}

    def answer(request):
        if "mental-models" not in request.path:
            return server.behind(request)
        return 200, {"items": [model]} if request.is_("GET /mental-models") else model

    server.fault = answer
    return lambda: [it.path.rpartition("/")[2] for it in server.sent("POST /mental-models.*")]


def test_the_mental_model_view_only_reads(laptop, server, models):
    assert "A shop." in typed(laptop, "/hindsight", "[m]", "Overview")
    assert {request.method for request in server.requests} == {"GET"}


@pytest.mark.parametrize(
    ("answers", "posted"),
    [
        (["Not now"], []),
        (["Refresh"], ["refresh"]),
        (["Create", "Team", "Who?"], ["mental-models"]),
    ],
)
def test_an_import_offers_to_refresh_or_create_a_mental_model(
    laptop, transcript, models, answers, posted
):
    shown = typed(laptop, "/hindsight", "[i]", "This conversation", True, *answers)
    assert "import: imported" in shown
    assert models() == posted


def test_recall_cleanup_prunes_blocks_and_keeps_the_tree(laptop, tmp_path, transcript):
    block = "<hindsight-memory>\n1. Use npm.\n</hindsight-memory>"
    steps = (
        ("user", "Hi."),
        ("user", block),
        ("user", f"{block}\nGo on."),
        ("user", f"Is {block} ok?"),
    )
    file = pi_session(tmp_path / "old.jsonl", *steps)
    original = file.read_bytes()
    assert laptop.json("hindsight", "recall-cleanup", file)["lines"] == [3, 4]
    assert file.read_bytes() == original

    backup = laptop.json("hindsight", "recall-cleanup", file, "--prune")["backup"]
    entries = [json.loads(line) for line in file.read_text().splitlines()[1:]]
    assert [(it["id"], it["parentId"]) for it in entries] == [
        ("e1", None),
        ("e3", "e1"),
        ("e4", "e3"),
    ]
    assert entries[1]["message"]["content"] == "Go on."
    assert (tmp_path / backup).read_bytes() == original

    transcript.write_bytes(original)
    assert "still writing" in laptop.error("hindsight", "recall-cleanup", transcript, "--prune")
