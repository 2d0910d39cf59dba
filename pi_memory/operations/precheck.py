"""Whether a tool call is worth opening the store for. It loads neither SQLAlchemy nor the model."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pi_memory.engine.home import STORE, find_home
from pi_memory.recall.action import action_of, cued_by, settled_for
from pi_memory.store import precheck


def may_call_up(tool_input: Any, conversation: str, subagent: str, cwd: Path) -> bool:
    """False for a call that calls up nothing new. When in doubt, the store is opened."""
    store = find_home() / STORE
    if not store.exists():
        return False
    with suppress(Exception), precheck.connected(store) as query:
        if stand := precheck.standpoint(query, conversation):
            action = action_of([tool_input], stand.root, cwd)
            if not (stand.recalls and action.text):
                return False
            settled = settled_for(subagent, stand.in_context, stand.passed_over)
            cues = precheck.cues(query, stand.shelf, action.needles)
            return bool(cued_by(action, (each for each in cues if each.id not in settled)))
    return True
