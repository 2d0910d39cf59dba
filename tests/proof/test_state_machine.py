"""Random sequences of commands, against a model that fits on a page."""

import copy
import json
import shlex
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from pi_memory.commands.framework import Call
from pi_memory.commands.framework.catalogue import Catalogue
from pi_memory.commands.framework.slash import run_slash
from pi_memory.operations.opening import open_engine
from tests.proof.effort import examples
from tests.support.hindsight.gate import API_KEY, gate_to
from tests.support.hindsight.stand_in import StandIn
from tests.support.traces import files_holding

RULES = (
    "Always run the database migrations before the integration tests.",
    "Never commit generated protobuf files to the repository.",
    "Always write timestamps in ISO format in the public API.",
    "Never log customer email addresses in production.",
    "Always install JavaScript dependencies with pnpm.",
    "Always add a changelog entry to every pull request.",
    "Never use floating point numbers for money.",
    "Always give images an alt attribute in the storefront.",
)
TEXTS = st.sampled_from(RULES)
PICK = st.integers(0, 100)


@dataclass
class Model:
    # By id: every wording that a record has had, the present one last.
    wordings: dict = field(default_factory=dict)
    current: dict = field(default_factory=dict)
    deleted: dict = field(default_factory=dict)
    inbox: dict = field(default_factory=dict)
    offered: set = field(default_factory=set)
    purged: set = field(default_factory=set)

    def blocks(self, text):
        return text in self.purged or text in self.deleted.values()

    def is_free(self, text):
        return not self.blocks(text) and text not in self.current.values()

    def say(self, record_id, text):
        self.current[record_id] = text
        self.wordings.setdefault(record_id, []).append(text)

    def settle(self, text):
        self.inbox = {id_: said for id_, said in self.inbox.items() if said != text}


def one_of(items, pick):
    return list(items)[pick % len(items)]


class Store(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        self.folder = Path(self.stack.enter_context(TemporaryDirectory()))
        self.engine = self.stack.enter_context(open_engine(self.folder / "home", self.folder))
        self.model, self.undoable, self.prompt = Model(), [], RULES[0]
        self.server = StandIn()

    def teardown(self):
        self.stack.close()

    def run(self, name, *words, succeeds=True):
        catalogue = Catalogue()
        call = Call(lambda: self.engine, channel="test", notify=print, home=self.engine.home)
        typed = shlex.join(["--json", *map(str, words)])
        reply = run_slash(catalogue, catalogue.resolve(name.split())[0], call, typed)
        assert reply.failed != succeeds, reply
        assert "An unexpected" not in reply.text
        return json.loads(reply.text) if succeeds else None

    def change(self, name, *words, succeeds=True):
        """A command that makes a patch, which can then be undone."""
        result = self.run(name, *words, succeeds=succeeds)
        if result and result["patch_id"]:
            self.undoable.append((result["patch_id"], copy.deepcopy(self.model)))
        return result

    @initialize(text=TEXTS)
    def start(self, text):
        self.run("hindsight init", "--url", self.stack.enter_context(gate_to(self.server)).url)
        self.run("hindsight config", "recall.timeoutMs", "60000")
        self.remember(text)

    @rule(text=TEXTS)
    def write(self, text):
        self.offer(text, self.run("write", text)["candidate_id"])

    @rule(text=TEXTS)
    def import_instructions(self, text):
        (file := self.folder / f"rules-{RULES.index(text)}.md").write_text(f"- {text}\n")
        self.run("import instructions", file, "--apply")
        new = {it["id"] for it in self.run("inbox")["candidates"]} - set(self.model.inbox)
        self.offer(text, new.pop() if new else None)

    def offer(self, text, candidate_id):
        model = self.model
        assert bool(candidate_id) == (model.is_free(text) and text not in model.offered)
        if candidate_id:
            model.inbox[candidate_id] = text
            model.offered.add(text)

    @precondition(lambda self: self.model.inbox)
    @rule(pick=PICK)
    def approve(self, pick):
        model, candidate_id = self.model, one_of(self.model.inbox, pick)
        text = model.inbox[candidate_id]
        known = text in model.current.values()
        if result := self.change("approve", candidate_id, succeeds=known or not model.blocks(text)):
            del model.inbox[candidate_id]
            if not known:
                model.say(result["patches"][0]["ops"][0]["record"]["id"], text)

    @precondition(lambda self: self.model.inbox)
    @rule(pick=PICK)
    def reject(self, pick):
        self.change("reject", candidate_id := one_of(self.model.inbox, pick))
        del self.model.inbox[candidate_id]

    @rule(text=TEXTS)
    def remember(self, text):
        known = text in self.model.current.values()
        result = self.change("remember", text, succeeds=known or self.model.is_free(text))
        if result and not known:
            self.model.say(result["record"]["id"], text)
            self.model.settle(text)
        self.prompt = text

    @precondition(lambda self: self.model.current)
    @rule(pick=PICK, text=TEXTS)
    def edit(self, pick, text):
        record_id = one_of(self.model.current, pick)
        if self.change("edit", record_id, text, succeeds=self.model.is_free(text)):
            self.model.say(record_id, text)

    @precondition(lambda self: self.model.current)
    @rule(pick=PICK, text=TEXTS)
    def supersede(self, pick, text):
        model, old = self.model, one_of(self.model.current, pick)
        if text in model.current.values():
            return
        if result := self.change(
            "remember", text, "--supersede", old, succeeds=model.is_free(text)
        ):
            del model.current[old]
            model.say(result["record"]["id"], text)
            model.settle(text)

    @precondition(lambda self: self.model.current)
    @rule(pick=PICK)
    def delete(self, pick):
        self.change("forget", record_id := one_of(self.model.current, pick))
        self.model.deleted[record_id] = self.model.current.pop(record_id)
        self.model.settle(self.model.deleted[record_id])

    @precondition(lambda self: self.model.current)
    @rule(pick=PICK)
    def purge(self, pick):
        model, record_id = self.model, one_of(self.model.current, pick)
        if len(set(model.wordings[record_id])) > 1:
            return  # what becomes of earlier wordings is for tests/core/test_forgetting.py
        self.run("forget", record_id, "--purge", "--yes")
        model.purged.add(text := model.current.pop(record_id))
        model.settle(text)
        # A purged record takes the candidate that it came from with it.
        model.offered &= {it.text for it in self.engine.store.candidates.all()}
        self.undoable.clear()
        assert files_holding(self.engine.home, text) == []

    @precondition(lambda self: self.undoable)
    @rule()
    def undo(self):
        (patch_id, before), now = self.undoable.pop(), self.model
        self.run("patch undo", patch_id)
        now.current, now.deleted = before.current, before.deleted
        now.inbox |= before.inbox

    @rule()
    def sync(self):
        self.run("hindsight sync")
        documents = [it for bank in self.server.banks.values() for it in bank.values()]
        assert sorted(it["original_text"] for it in documents) == sorted(
            self.model.current.values()
        )

    @invariant()
    def the_store_is_as_the_model_says(self):
        assert {it["id"]: it["text"] for it in self.run("list")["records"]} == self.model.current
        assert {it["id"]: it["text"] for it in self.run("inbox")["candidates"]} == self.model.inbox

    @invariant()
    def verify_passes(self):
        assert self.run("verify")["ok"]

    @invariant()
    def xray_agrees_with_the_block(self):
        block = self.run("context", self.prompt)
        assert [it["id"] for it in self.run("xray", self.prompt)["included"]] == block["ids"]
        local = {id_ for id_ in block["ids"] if not id_.startswith("remote")}
        said = {id_ for id_, text in self.model.current.items() if text == self.prompt}
        assert said <= local <= set(self.model.current)
        assert not [text for text in RULES if self.model.blocks(text) and text in block["text"]]


def test_any_sequence_of_commands_agrees_with_the_model(monkeypatch):
    monkeypatch.setenv("HINDSIGHT_API_KEY", API_KEY)
    run_state_machine_as_test(Store, settings=examples(10, stateful_step_count=30))
