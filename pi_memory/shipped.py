"""Finds the top-level folders that the wheel carries inside the package."""

from pathlib import Path
from typing import Literal


def shipped(folder: Literal["migrations", "policies"]) -> Path:
    package = Path(__file__).parent
    in_wheel = package / "_shipped" / folder
    return in_wheel if in_wheel.is_dir() else package.parent / folder
