from pathlib import Path

import pytest

from pi_memory.model.recall import Request
from pi_memory.operations.recall import recall
from pi_memory.recall.action import action_of, cued_by
from pi_memory.store.precheck import Cues
from tests.support.agents import PNPM

ROOT = Path("/project")


def is_cued(call, text="A rule.", when=(), paths=(), cites=()):
    action = action_of([call], ROOT, ROOT)
    return any(cued_by(action, [Cues("id", text, when, paths, cites)]))


def called_up(engine, call, held=()):
    return recall(engine, Request(tool_inputs=(call,), in_context=frozenset(held))).block.ids


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("npm install", "Use pnpm."),
        ("cd web && CI=1 sudo yarn add left-pad", "This repo uses pnpm."),
        ("python3 -m pip install requests", "Add dependencies with uv."),
        ("uv run pytest -x", "Run pytest with -n auto."),
        ("bash -lc 'docker build .'", "We use Podman."),
        ("git -C web commit -m 'Fix it'", "Commit messages are imperative."),
        ("make test", "Run `make test` with DATABASE_URL set."),
        ("npm install 'unclosed", "依赖用pnpm安装"),
        ('echo "built $(npm run build)"', "Use pnpm."),
        ("sort < config/app.toml", "config/app.toml is generated."),
        ("cat config/app.toml", "config/app.toml is generated."),
        ("cat src/userStore.ts", "Nobody edits userStore.ts by hand."),
        ("cat __/a.txt", "All of __/ is generated."),
        ("docker-compose up", "We need docker-compose@2."),
        ("git rebase main", "Rebases are done by the author."),
        ("eslint .", "ESLint's cache is not shared."),
        ("g++ main.cc", "Build with g++ and C++20."),
    ],
)
@pytest.mark.parametrize("everywhere", [False, True])
def test_a_command_calls_up_a_record_that_speaks_of_it(engine, memory, command, text, everywhere):
    record = memory.remember(text, everywhere=everywhere).record
    assert called_up(engine, {"command": command}) == [record.id]


def test_among_many_records_the_narrowest_comes_first_and_none_is_out_of_reach(engine, memory):
    narrow = memory.remember("Freeze the lock file.", applies_when=["npm install"]).record
    many = memory.remember_many(f"Package {number} is built with pnpm." for number in range(250))
    call, ids = {"command": "npm install"}, sorted(record.id for record in many)
    assert called_up(engine, call)[0] == narrow.id
    assert called_up(engine, call, held=[narrow.id, *ids[:-1]]) == ids[-1:]


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("echo 'npm install'", PNPM),
        ("cat <<EOF > notes.txt\nnpm install\nEOF", PNPM),
        ("ls # then npm install", PNPM),
        ("npm install", "Release with `npm publish --tag next`."),
        ("make test", "Make every test independent."),
        ("git status", "Commit messages are imperative."),
        ("timeout 5 ls", "The request timeout is five seconds."),
        ("command -v npm", PNPM),
        ("npm run build", "The build is slow."),
    ],
)
def test_a_command_leaves_other_records_alone(command, text):
    assert not is_cued({"command": command}, text)


def test_cues_globs_and_citations():
    assert is_cued({"command": "kubectl apply -f x.yaml"}, when=("kubectl apply",))
    assert not is_cued({"command": "kubectl get pods"}, when=("kubectl apply",))
    assert is_cued({"file_path": "/project/web/a.tsx"}, paths=("**/*.{ts,tsx}",))
    assert not is_cued({"file_path": "/elsewhere/a.tsx"}, paths=("**/*.{ts,tsx}",))
    assert is_cued({"path": "src/tax.py"}, cites=("src/tax.py",))
    assert not is_cued({"command": "npm install"}, PNPM, paths=("web/**",))
