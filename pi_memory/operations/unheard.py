"""Puts by a prompt whose hook had to stop before the store was open. It loads no SQLAlchemy."""

import os
from pathlib import Path

from pi_memory.engine import deferred
from pi_memory.engine.deferred import Deferred
from pi_memory.engine.home import STORE, find_home
from pi_memory.engine.screen import sanitised
from pi_memory.model.conversation import Conversation, Mode
from pi_memory.model.limits import TURN_CHARS
from pi_memory.model.scope import DEFAULT_PROFILE, LOCAL_RESOURCE, Scope
from pi_memory.model.turn import Role, Turn
from pi_memory.model.values import system_clock
from pi_memory.policy.files import load_policy
from pi_memory.store import precheck
from pi_memory.text.secrets.turns import redact_turn


def put_prompt_by(
    text: str, host: str, conversation: str, cwd: Path, profile: str = "", resource: str = ""
) -> None:
    """Only if it is surely on the record. Raises if the store cannot tell."""
    home, now = find_home(), system_clock()
    if len(text) > TURN_CHARS or not _is_captured(home, conversation):
        return
    scope = Scope(
        profile=profile or os.environ.get("PI_MEMORY_PROFILE") or DEFAULT_PROFILE,
        resource=resource or LOCAL_RESOURCE,
    )
    where = Conversation(
        id=conversation, scope=scope, created_at=now, updated_at=now, host=host, root=str(cwd)
    )
    prompt = Turn(conversation=conversation, role=Role.USER, text=redact_turn(sanitised(text)))
    deferred.put(home, Deferred(before=None, after=where, prompt=prompt))


def _is_captured(home: Path, conversation: str) -> bool:
    waiting = (event.after for _, event in deferred.waiting(home))
    if (
        os.environ.get("PI_MEMORY_MODE", "") not in ("", Mode.NORMAL)
        or not load_policy(home).capture.enabled
        or any(state.id == conversation and not state.captures for state in waiting)
    ):
        return False
    if not (home / STORE).exists():
        return True
    with precheck.connected(home / STORE) as query:
        return not precheck.is_paused(query, conversation)
