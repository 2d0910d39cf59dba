from pathlib import Path

import pytest

from pi_memory.recall.action import action_of, cued_by
from pi_memory.store.precheck import Cues
from tests.support.agents import PNPM

ROOT = Path("/project")


def is_cued(call, text="A rule.", when=(), paths=(), cites=()):
    action = action_of([call], ROOT, ROOT)
    cued = bool(cued_by(action, [Cues("id", text, when, paths, cites)]))
    # The store is searched for the needles first, so they must find all that the text would.
    assert not cued or when or paths or cites or any(it in text.lower() for it in action.needles)
    return cued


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
    ],
)
def test_a_command_calls_up_a_record_that_speaks_of_it(command, text):
    assert is_cued({"command": command}, text)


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
