"""Installs the pi that these tests drive, and a Node for it if PATH has none that is new enough.

Run it alone with `python -m tests.integration.pi.install`.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

from filelock import FileLock

PACKAGE = "@earendil-works/pi-coding-agent"
VERSION = "1.10.0"
OLDEST_NODE = (22, 19)
CACHE = Path(__file__).parents[3] / ".cache"


def install() -> list[str]:
    """The command that starts pi."""
    CACHE.mkdir(exist_ok=True)
    with FileLock(CACHE / "pi.lock"):
        node = _node()
        return [str(node), str(_pi(node))]


def _node() -> Path:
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


def _version(node: str) -> tuple[int, ...]:
    printed = subprocess.check_output([node, "--version"], text=True)
    return tuple(int(part) for part in printed.lstrip("v").split(".")[:2])


def _pi(node: Path) -> Path:
    prefix = CACHE / "pi"
    done = prefix / f"installed-{VERSION}"
    if not done.exists():
        shutil.rmtree(prefix, ignore_errors=True)
        flags = ["--no-package-lock", "--no-audit", "--no-fund", "--ignore-scripts"]
        subprocess.run(
            ["npm", "install", "--prefix", prefix, *flags, f"{PACKAGE}@{VERSION}"],
            env={**os.environ, "PATH": f"{node.parent}{os.pathsep}{os.environ['PATH']}"},
            check=True,
        )
        done.touch()
    package = prefix / "node_modules" / PACKAGE
    return package / json.loads((package / "package.json").read_text())["bin"]["pi"]


if __name__ == "__main__":
    print(*install())
