"""What each platform is asked to install. As a program, it checks that all of that has wheels.

python -m tests.release.platforms PATH_OF_UV
"""

import os
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement

PYTHONS = ("3.11", "3.12", "3.13", "3.14", "3.15")


class Platform(NamedTuple):
    system: str
    machine: str
    release: str
    # As uv names it.
    target: str
    macos: str = ""


PLATFORMS = {
    "Linux x64": Platform("linux", "x86_64", "6.8.0-122.generic", "x86_64-manylinux_2_28"),
    "Linux arm64": Platform("linux", "aarch64", "5.14.21-150500", "aarch64-manylinux_2_28"),
    "Alpine x64": Platform("linux", "x86_64", "6.12.1-0-lts", "x86_64-unknown-linux-musl"),
    "Windows x64": Platform("win32", "AMD64", "11", "x86_64-pc-windows-msvc"),
    "Windows arm64": Platform("win32", "ARM64", "11", "aarch64-pc-windows-msvc"),
    **{
        f"macOS {macos} {chip}": Platform(
            "darwin", machine, f"{macos + 9}.6.0", f"{target}-apple-darwin", f"{macos}.0"
        )
        for chip, machine, target in (("arm64", "arm64", "aarch64"), ("Intel", "x86_64", "x86_64"))
        for macos in (15, 14, 13, 12)
    },
}


def required(platform, python):
    """The markers are read here, since uv knows no release of another platform."""
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    there = {
        "sys_platform": platform.system,
        "platform_machine": platform.machine,
        "platform_release": platform.release,
        "python_version": python,
    }
    listed = map(
        Requirement, project["dependencies"] + project["optional-dependencies"]["hindsight"]
    )
    return [it for it in listed if not it.marker or it.marker.evaluate(there)]


def recall(platform, python):
    names = {it.name for it in required(platform, python)}
    return "meaning" if {"onnxruntime", "sqlite-vec"} <= names else "keyword"


def _resolved(uv, platform, python, *flags):
    command = [uv, "pip", "compile", "-", "--quiet", "--no-header", "--no-annotate", *flags]
    command += ["--python", sys.executable, "--python-version", python]
    ran = subprocess.run(
        [*command, "--python-platform", platform.target],
        input="\n".join(f"{it.name}{it.specifier}" for it in required(platform, python)),
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": platform.macos},
        capture_output=True,
        text=True,
    )
    return set(ran.stdout.split())


def _verdict(uv, platform, python):
    """An installer takes the newest release even if it has no wheel, so both ways must agree."""
    wheels = _resolved(uv, platform, python, "--only-binary", ":all:")
    plain = _resolved(uv, platform, python)
    if wheels and wheels == plain:
        return recall(platform, python)
    return f"compiles {' '.join(sorted(plain - wheels))}" if wheels else "no"


if __name__ == "__main__":
    for name, platform in PLATFORMS.items():
        print("|", name, *(f"| {_verdict(sys.argv[1], platform, it)}" for it in PYTHONS), "|")
