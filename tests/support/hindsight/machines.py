"""People's machines: each has a home and a clone of its own."""

import json
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from pi_memory.hindsight import live
from pi_memory.hindsight.sync.erasures import forget_turns
from pi_memory.model.turn import Role, Turn
from pi_memory.operations.opening import open_engine
from pi_memory.retain import conversation
from pi_memory.retain.capture.turns import capture

# Assembled, so that scanners do not take this file for a leak.
SECRET = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


@dataclass
class Machine:
    home: Path
    repo: Path
    cli: object
    monkeypatch: object

    def __call__(self, *words, **options):
        self.monkeypatch.setenv("PI_MEMORY_HOME", str(self.home))
        self.monkeypatch.chdir(self.repo)
        return self.cli(*words, **options)

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options).out)

    def error(self, *words):
        ran = self(*words, "--json", code=None)
        assert ran.code, ran
        return json.loads(ran.out)["error"]["message"]

    def engine(self, **options):
        return open_engine(self.home, self.repo, **options)

    def join(self, server, *flags):
        file = self.repo / ".pi" / "hindsight.json"
        if not file.exists():
            # A busy test machine is no reason to lose a reply.
            patient = {"timeoutMs": 120_000}
            write_lines(file, [{"hindsight": patient, "recall": patient}])
        self.bank = self.json("hindsight", "init", "--url", server.url, *flags)["project_bank"]
        server.requests.clear()
        return self

    def set(self, name, value):
        self("hindsight", "config", name, value if isinstance(value, str) else json.dumps(value))

    def remember(self, text, *flags):
        return self.json("remember", text, *flags)["record"]["id"]

    def flush(self, code=0):
        return self.json("hindsight", "flush", code=code)

    def pull(self):
        return self.json("hindsight", "pull")

    def jobs(self):
        return self.json("hindsight", "queue", "--jobs")["jobs"]

    def warning(self):
        """What `doctor`, which passes all the same, warns of Hindsight."""
        (check,) = (it for it in self.json("doctor")["checks"] if it["name"] == "hindsight")
        return check["detail"] if check["warning"] else ""

    def records(self):
        return [record["text"] for record in self.json("list")["records"]]

    def tool(self, name, /, **arguments):
        return self.json("hindsight", "tool", name, json.dumps(arguments))

    def refusal(self, name, /, **arguments):
        return self.error("hindsight", "tool", name, json.dumps(arguments))


def write_lines(path, entries):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(entry)}\n" for entry in entries), encoding="utf-8")
    return path


def pi_session(path, *messages, cwd="/nowhere", session="s1", **header):
    """Each message is a role and its content, or a whole entry. Each follows the one before."""
    entries = [{"type": "session", "version": 3, "id": session, "cwd": str(cwd)} | header]
    for number, message in enumerate(messages, 1):
        if not isinstance(message, dict):
            role, content, *more = message
            message = {"message": {"role": role, "content": content} | dict(*more)}
        place = {"id": f"e{number}", "parentId": f"e{number - 1}" if number > 1 else None}
        time = f"2026-03-01T10:{number // 60:02}:{number % 60:02}Z"
        entries.append({"type": "message", "timestamp": time} | place | message)
    return write_lines(path, entries)


RULE = "Always run the database migrations with the ferrule tool before deploying."


OTHER = "Invoices are rounded half to even, in the customer's currency."


def say(machine, *texts, thread="talk"):
    with machine.engine(thread=thread) as engine:
        turns = [Turn(conversation=thread, role=Role.USER, text=text) for text in texts]
        live.retain_turns(engine, conversation.current(engine), turns)


def talk(machine, *texts, thread="talk", time=None):
    """Like `say`, and the turns are stored as well."""
    with machine.engine(thread=thread) as engine:
        turns = [
            Turn(conversation=thread, role=Role.USER, text=text, time=time, turn_id=uuid4().hex)
            for text in texts
        ]
        stored = capture(engine, turns, live=True, source="pi").turns
        live.retain_turns(engine, conversation.current(engine), stored)


def erase(machine, thread, *positions, change=lambda turn: turn):
    """Erase some of the turns that a conversation still has. Returns what the person is told."""
    told = []
    with machine.engine(notify=told.append) as engine:
        with engine.write():
            every = list(engine.store.turns.of(engine.place, thread))
            turns = [change(every[position]) for position in positions]
            forget_turns(engine, turns)
            engine.store.turns.forget(turn.id for turn in turns)
        live.after_forgetting(engine)
    return told
