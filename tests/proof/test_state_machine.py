"""Random sequences of commands and hooks, against a simple model."""

import copy
import io
import json
import re
import shlex
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from pi_memory.cli import main
from pi_memory.commands.framework import Call
from pi_memory.commands.framework.catalogue import Catalogue
from pi_memory.commands.framework.slash import run_slash
from pi_memory.operations.opening import open_engine
from tests.conftest import Ran
from tests.proof.effort import examples
from tests.support.agents import ClaudeCode, Codex
from tests.support.hindsight.gate import API_KEY, gate_to
from tests.support.hindsight.stand_in import StandIn
from tests.support.traces import files_holding, words_on_disk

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
# Each is inside a word of some rule or turn. Only the last three are words of one too.
PHRASES = st.sampled_from(("Eve", "time", "port", "log", "protobuf", "walrus"))
SUBJECTS = st.sampled_from(("walrus", "every level", "report"))


@dataclass
class Model:
    # By id: every wording that a record has had, the present one last.
    wordings: dict = field(default_factory=dict)
    current: dict = field(default_factory=dict)
    deleted: dict = field(default_factory=dict)
    inbox: dict = field(default_factory=dict)
    offered: set = field(default_factory=set)
    purged: set = field(default_factory=set)
    purged_ids: set = field(default_factory=set)
    # By its text, the conversation of each turn that must be stored.
    turns: dict = field(default_factory=dict)
    # Each record's id with the word that its guard names, whether or not it is current.
    guards: set = field(default_factory=set)

    def blocks(self, text):
        return text in self.purged or text in self.deleted.values()

    def is_free(self, text):
        return not self.blocks(text) and text not in self.current.values()

    def say(self, record_id, text):
        self.current[record_id] = text
        self.wordings.setdefault(record_id, []).append(text)

    def drop_purged(self):
        for records in (self.current, self.deleted):
            self.purged_ids |= {id_ for id_, text in records.items() if text in self.purged}
        self.current = {k: v for k, v in self.current.items() if k not in self.purged_ids}
        for text in self.purged:
            self.settle(text)

    def settle(self, text):
        self.inbox = {id_: said for id_, said in self.inbox.items() if said != text}


def holds(text, phrase):
    return re.search(rf"\b{phrase}\b", text, re.IGNORECASE)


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
        self.talks = [kind(self.hook, self.folder, self.folder) for kind in (ClaudeCode, Codex)]
        # None of this goes back with a restore.
        self.paused, self.phrases, self.off_record = set(), set(), set()
        self.backups, self.restored, self.said = [], False, {}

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

    def hook(self, *words, stdin):
        out, err = io.StringIO(), io.StringIO()
        with (
            patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()))),
            redirect_stdout(out),
            redirect_stderr(err),
        ):
            code = main([*words, f"--env=PI_MEMORY_HOME={self.engine.home}"])
        return Ran(code, out.getvalue(), err.getvalue())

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
        self.run("hindsight config", "retain.enabled", "true")
        self.remember(text)
        for talk in self.talks:
            talk.starts()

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
    @rule(pick=PICK, word=PHRASES)
    def guard(self, pick, word):
        guard = (one_of(self.model.current, pick), word)
        free = word not in self.phrases and guard not in self.model.guards
        if self.change("guard add", guard[0], "--command", f"make {word}", succeeds=free):
            self.model.guards.add(guard)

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
            return  # what becomes of earlier wordings is for tests/govern/test_forgetting.py
        self.run("forget", record_id, "--purge", "--yes")
        self.purged(model.current[record_id])

    @rule(phrase=PHRASES)
    def purge_matching(self, phrase):
        self.run("forget", "--matching", phrase, "--purge", "--yes")
        self.phrases.add(phrase)
        self.purged(*(text for text in RULES if holds(text, phrase)))
        self.erased(text for text in self.said if holds(text, phrase))

    def purged(self, *texts):
        self.model.purged.update(texts)
        self.model.drop_purged()
        # A purged record takes the candidate that it came from with it.
        self.model.offered &= {it.text for it in self.engine.store.candidates.all()}
        self.undoable.clear()
        assert [files_holding(self.engine.home, text) for text in texts] == [[]] * len(texts)

    def erased(self, texts):
        self.off_record.update(texts)
        self.model.turns = {k: v for k, v in self.model.turns.items() if k not in self.off_record}

    @rule(pick=PICK, subject=SUBJECTS)
    def talk(self, pick, subject):
        talk, number = one_of(self.talks, pick), len(self.said)
        exchange = (f"What about the {subject} in zq{number}a?", f"It is fine in zq{number}b.")
        talk.talks(*exchange)
        self.said |= dict.fromkeys(exchange, talk.id)
        self.model.turns |= dict.fromkeys(exchange, talk.id)
        barred = (it for it in exchange if any(holds(it, phrase) for phrase in self.phrases))
        self.erased(exchange if talk.id in self.paused else barred)

    @rule(pick=PICK, how=st.sampled_from(("mode ignored", "mode read-only", "retain off")))
    def pause_or_resume(self, pick, how):
        talk = one_of(self.talks, pick)
        self.paused ^= {talk.id}
        for words in [how] if talk.id in self.paused else ["mode normal", "retain on"]:
            call = self.engine.at(thread=talk.id)
            with patch.object(self, "engine", call):
                self.run(f"conversation {words.split()[0]}", words.split()[1])

    @precondition(lambda self: self.model.turns)
    @rule(pick=PICK, whole=st.booleans())
    def forget_turns(self, pick, whole):
        text = one_of(self.model.turns, pick)
        name = self.model.turns[text]
        ids = {it["text"]: it["id"] for it in self.run("sessions read", name)["results"]}
        self.run("sessions forget", name if whole else ids[text], "--yes")
        self.erased([it for it, its in self.said.items() if its == name] if whole else [text])

    @precondition(lambda self: self.said)
    @rule()
    def import_transcripts(self):
        for talk in self.talks:
            if talk.transcript.exists():
                self.run("import transcript", talk.transcript, "--apply")
        self.model.turns = {k: v for k, v in self.said.items() if k not in self.off_record}

    @rule(at_home=st.booleans())
    def backup(self, at_home):
        where = [] if at_home else [self.folder / f"backup-{len(self.backups)}.db"]
        self.backups.append((self.run("backup", *where)["path"], copy.deepcopy(self.model)))

    @precondition(lambda self: self.backups)
    @rule(pick=PICK)
    def restore(self, pick):
        (path, then), now = one_of(self.backups, pick), self.model
        result = self.run("restore", path)
        model = self.model = copy.deepcopy(then)
        model.purged = now.purged
        model.purged_ids = now.purged_ids
        model.drop_purged()
        since = {id_: text for id_, text in now.deleted.items() if then.deleted.get(id_) != text}
        model.deleted |= since
        for id_, text in list(model.current.items()):
            if id_ in since or text in since.values():
                # It may have said something else then, which is barred too.
                model.deleted.setdefault(id_, text)
                model.deleted[id_, text] = model.current.pop(id_)
        newer = {id_ for id_, text in now.current.items() if model.current.get(id_) != text}
        assert newer <= {it["id"] for it in result["set_aside"]}
        # What says a forgotten thing may stay in the inbox, where it cannot be approved.
        waiting = {it["id"] for it in self.run("inbox")["candidates"]}
        model.inbox = {k: v for k, v in model.inbox.items() if k in waiting or model.is_free(v)}
        model.offered &= {it.text for it in self.engine.store.candidates.all()}
        self.erased(())
        self.undoable, self.restored = [], True

    @precondition(lambda self: self.undoable)
    @rule()
    def undo(self):
        (patch_id, before), now = self.undoable.pop(), self.model
        self.run("patch undo", patch_id)
        now.current, now.deleted = before.current, before.deleted
        now.inbox |= before.inbox
        now.guards = before.guards

    @rule()
    def sync(self):
        # After a restore, the server has records to offer that were set aside here.
        self.run("hindsight flush" if self.restored else "hindsight sync")
        held = {k: v["original_text"] for it in self.server.banks.values() for k, v in it.items()}
        records = [text for id_, text in held.items() if id_.startswith("pi-record:")]
        assert self.restored or sorted(records) == sorted(self.model.current.values())
        assert [text for text in self.off_record if text in str(held)] == []

    @invariant()
    def the_store_is_as_the_model_says(self):
        assert {it["id"]: it["text"] for it in self.run("list")["records"]} == self.model.current
        assert {it["id"]: it["text"] for it in self.run("inbox")["candidates"]} == self.model.inbox

    @invariant()
    def no_turn_is_lost_and_none_is_stored_from_off_the_record(self):
        names = (it["conversation"] for it in self.run("sessions list")["results"])
        stored = [it for name in names for it in self.run("sessions read", name)["results"]]
        assert sorted((it["text"], it["conversation"]) for it in stored) == sorted(
            self.model.turns.items()
        )
        markers = {re.search(r"zq\d+[ab]", text)[0] for text in self.off_record}
        assert markers.isdisjoint(words_on_disk(self.engine.home, r"zq\d+[ab]"))

    @invariant()
    def guards_end_with_their_record_or_a_purge_of_their_words(self):
        model, listed = self.model, self.run("guard list")["guards"]
        assert {(it["record_id"], it["command"]) for it in listed} == {
            (id_, f"make {word}")
            for id_, word in model.guards
            if id_ in model.current and word not in self.phrases
        }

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
    run_state_machine_as_test(Store, settings=examples(8, stateful_step_count=50))
