"""Installs the agents that these tests drive into .cache/, and a Node if PATH's is too old."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from filelock import FileLock

PI = ("@earendil-works/pi-coding-agent", "1.10.0")
CLAUDE_CODE = ("@anthropic-ai/claude-code", "2.1.358")
CODEX = ("@openai/codex", "0.177.3")
COPILOT = ("@github/copilot", "1.0.102")
OLDEST_NODE = (22, 19)
CACHE = Path(__file__).parents[3] / ".cache" / "hosts"


def pi():
    """The command that starts it."""
    return _script(*PI, "pi")


def codex():
    return _script(*CODEX, "codex")


def claude_code():
    """The program comes in a package for this platform, beside the one that was asked for."""
    _, package = _installed(*CLAUDE_CODE)
    return [str(min(package.parent.glob("claude-code-*/claude")))]


def copilot():
    _, package = _installed(*COPILOT)
    return [str(min(package.parent.glob("copilot-*/copilot")))]


def _script(name, version, command):
    node, package = _installed(name, version)
    script = json.loads((package / "package.json").read_text())["bin"][command]
    return [str(node), str(package / script)]


def _installed(name, version):
    CACHE.mkdir(parents=True, exist_ok=True)
    prefix = CACHE / f"{name.rpartition('/')[2]}-{version}"
    with FileLock(CACHE / "install.lock"):
        node = _node()
        if not (prefix / "installed").exists():
            shutil.rmtree(prefix, ignore_errors=True)
            flags = ["--no-package-lock", "--no-audit", "--no-fund", "--ignore-scripts"]
            subprocess.run(
                ["npm", "install", "--prefix", prefix, *flags, f"{name}@{version}"],
                env={**os.environ, "PATH": f"{node.parent}{os.pathsep}{os.environ['PATH']}"},
                check=True,
            )
            (prefix / "installed").touch()
    return node, prefix / "node_modules" / name


def _node():
    cached = CACHE / "node" / "bin" / "node"
    for found in (shutil.which("node"), shutil.which(cached)):
        if found and _version(found) >= OLDEST_NODE:
            return Path(found)
    conda = shutil.which("micromamba") or shutil.which("conda")
    if not conda:
        raise RuntimeError("pi needs Node 22.19 or later. Put it, or micromamba, on PATH.")
    shutil.rmtree(CACHE / "node", ignore_errors=True)
    channel = ["--override-channels", "-c", "conda-forge"]
    subprocess.run(
        [conda, "create", "-qy", "-p", CACHE / "node", *channel, "nodejs=24"], check=True
    )
    return cached


def _version(node):
    printed = subprocess.check_output([node, "--version"], text=True)
    return tuple(int(part) for part in printed.lstrip("v").split(".")[:2])
