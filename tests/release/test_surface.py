"""What programs may rely on. A line may be added to surface.txt, and never taken out."""

import inspect
from pathlib import Path

import pi_memory
from pi_memory import Decision, MatchKind, Memory, cli
from pi_memory.hosts.pi import slash
from pi_memory.model import errors
from pi_memory.policy.files import load_policy, settings
from pi_memory.tools.hindsight.offer import hindsight_tools
from pi_memory.tools.memory import MEMORY_TOOLS
from tests.proof.routes import server_that_is_down
from tests.release import lived_in

PINNED = Path(__file__).with_name("surface.txt")

# Their keys are data, and not fields.
MAPPINGS = {"signals", "omission_reasons", "settings", "changes"}
READERS = (
    *("list", "inbox", "inquiries", "daily", "scratchpad", "evidence", "patch list", "project"),
    *("verify", "doctor", "reindex", "backup", "config", "sessions list", "sessions search page"),
    *("search money", "context money", "xray money", "worth money", "show", "history"),
    *("maintain", "diagnostics", "graph", "timeline", "meta-consolidation", "failures", "handoff"),
    *("procedure-candidates", "background run", "background list", "contest", "uncontest"),
    *("deprecate", "show nothing"),
)
ON_A_RECORD = ("show", "history", "contest", "uncontest", "deprecate")


def commands():
    yield from (f"slash /{name}" for name in slash._OWN)
    for command in cli.catalogue().all():
        yield f"command {command.name}"
        if command.slash:
            yield f"slash /{command.slash} {command.name}"
        for position, parameter in enumerate(command.parameters, 1):
            named = f"command {command.name} {parameter.flag if parameter.is_flag else position}"
            yield named
            yield from (f"{named} {choice}" for choice in parameter.choices)


def fields(value, path, depth=2):
    if isinstance(value, list):
        for item in value:
            yield from fields(item, path, depth)
    elif isinstance(value, dict) and depth:
        for key, item in value.items():
            yield f"{path}{key}"
            if key not in MAPPINGS:
                yield from fields(item, f"{path}{key}.", depth - 1)


def json_fields(run_cli, repo):
    found = set()

    def run(*words):
        result = run_cli.json(*words, code=None)
        name = "error" if "error" in result else cli.catalogue().resolve([*map(str, words)])[0].name
        found.update(fields(result, f"json {name} "))
        return result

    record = lived_in.live(run, repo)
    for typed in READERS:
        run(*typed.split(), *[record] * (typed in ON_A_RECORD))
    run("restore", run("backup")["path"], "--yes")
    return found


def python(memory):
    yield from (f"python {name}" for name in pi_memory.__all__)
    yield from (f"python {it.__name__}.{one.name}" for it in (Decision, MatchKind) for one in it)
    for name in (name for name in vars(Memory) if not name.startswith("_")):
        yield f"python Memory.{name}"
        for position, it in enumerate(inspect.signature(getattr(Memory, name)).parameters.values()):
            where = "" if it.kind is it.KEYWORD_ONLY else f" at {position}"
            yield f"python Memory.{name} {it.replace(annotation=it.empty)}{where}"
    remembered = memory.remember("Keep functions short.")
    results = {
        "remember": remembered,
        "record": remembered.record,
        "match": remembered.match,
        "write": memory.write("ok"),
        "worth": memory.worth("ok"),
        "search": memory.search("functions")[0],
        "context": memory.context("functions"),
        "xray": (xray := memory.xray("functions")),
        "xray entry": xray.excluded[0],
        "search_sessions": memory.search_sessions("checkout")[0],
        "edit": memory.edit(remembered.record.id, "Keep functions small."),
        "forget": memory.forget(remembered.record.id),
    }
    for name, result in results.items():
        yield from (
            f"python result of {name} .{field}"
            for field in result.__struct_fields__
            if field not in ("inverse", "partly")
        )


def agent_tools(run_cli, engine):
    with server_that_is_down() as url:
        run_cli("hindsight", "init", "--url", url, code=None)
        run_cli("hindsight", "config", "tools", '["all"]')
    for tool in (*MEMORY_TOOLS, *hindsight_tools(engine)):
        yield f"tool {tool.name}({', '.join(tool.schema.get('required', ()))})"
        yield from (f"tool {tool.name} {name}" for name in tool.schema["properties"])


def test_the_public_surface_is_pinned(cli, repo, engine, memory, home, tmp_path):
    for path, text in lived_in.FILES.items():
        (repo / path).parent.mkdir(exist_ok=True)
        (repo / path).write_text(text)
    surface = {
        *commands(),
        *json_fields(cli, repo),
        *python(memory),
        *agent_tools(cli, engine),
        *(f"setting {key}" for key in settings(load_policy(home))),
        *(f"error {it.code}" for it in vars(errors).values() if isinstance(it, type)),
    }
    pinned = set(PINNED.read_text("utf-8").splitlines())
    (now := tmp_path / "surface.txt").write_text("".join(f"{it}\n" for it in sorted(surface)))
    assert sorted(pinned - surface) == [], "These were public, so they have to keep working."
    assert sorted(surface - pinned) == [], f"If these are here to stay: cp {now} {PINNED}"
