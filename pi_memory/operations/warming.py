"""Loads ahead what a prompt will need, in a process that stays. It stores nothing."""

from pi_memory.engine import Engine
from pi_memory.model.recall import Request
from pi_memory.operations.agent import assess
from pi_memory.operations.recall import xray

_PROMPT = "No, we always run the tests before a commit. Please fix `main.py` first."


def warm_up(engine: Engine) -> None:
    engine = engine.at()
    assess(engine, _PROMPT)
    xray(engine, Request(query=_PROMPT))
