"""What a hook asks before it opens the store. It loads no SQLAlchemy."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from pi_memory.calls.firing import fires_on
from pi_memory.calls.tool_call import ToolCall, own_commands
from pi_memory.engine.home import STORE, find_home
from pi_memory.exchange.transcripts.rewinds import rewind_since
from pi_memory.model.hosts import SILENT_AFTER_COMPACTION
from pi_memory.recall.action import Part, action_of, cued_by, parts_of, settled_for
from pi_memory.recall.inner_projects import inner_projects, top_within
from pi_memory.store import precheck
from pi_memory.store.aliases import Aliases


def may_call_up(tool_input: Any, conversation: str, subagent: str, cwd: Path) -> bool:
    """False for a call that calls up nothing new. When in doubt, the store is opened."""
    store = find_home() / STORE
    if not store.exists():
        return False
    with suppress(Exception), precheck.connected(store) as query:
        if stand := precheck.standpoint(query, conversation):
            if not stand.recalls:
                return False
            unbriefed = stand.briefing_due and stand.host in SILENT_AFTER_COMPACTION
            if not subagent and (unbriefed or _was_rewound(stand)):
                return True
            known, cwd = Aliases(query), cwd.resolve()
            project, root = _moved_to(known, stand.root, cwd) or (stand.shelf[2], stand.root)
            inner = inner_projects(known, [tool_input], root, cwd)
            settled = settled_for(subagent, stand.in_context, stand.passed_over)
            for id_, top, inputs in ((project, root, [tool_input]), *inner):
                action = action_of(inputs, top, cwd)
                cues = precheck.cues(query, (*stand.shelf[:2], id_), action.needles)
                unsettled = (it for it in cues if it.id not in settled)
                if action.text and any(cued_by(action, unsettled)):
                    return True
            return False
    return True


def may_stop(call: ToolCall, conversation: str, subagent: str) -> bool:
    """False for a call that no guard can stop. When in doubt, the store is opened."""
    store = find_home() / STORE
    if not (call.programs or call.changes) or not store.exists():
        return False
    with suppress(Exception), precheck.connected(store) as query:
        if not (triggers := precheck.triggers(query)) or own_commands(call):
            return bool(triggers)
        given, stand = (
            precheck.reminded(query, conversation),
            precheck.standpoint(query, conversation),
        )
        due = [
            it
            for it in triggers
            if it.level != "remind" or precheck.reminder_of(subagent, *it[:2]) not in given
        ]
        known = Aliases(query)
        return any(_may_fire(due, part, stand, known) for part in parts_of(call))
    return True


def _may_fire(
    triggers: list[precheck.Trigger], part: Part, stand: precheck.Standpoint | None, known: Aliases
) -> bool:
    folder = Path(os.path.realpath(part.folder))
    if stand and folder.is_relative_to(stand.root) and not top_within(known, folder, stand.root):
        here = (it for it in triggers if it.project in (None, stand.shelf[2]))
        return any(fires_on(it, part.call, stand.root) for it in here)
    # Any folder around a file could be the root of its project.
    roots = {folder, *folder.parents, *part.folder.parents} if part.call.changes else {folder}
    return any(fires_on(it, part.call, root) for it in triggers for root in roots)


def is_retained(conversation: str) -> bool:
    """Whether its turns go to Hindsight, which then has a use for its tool calls too."""
    with suppress(Exception), precheck.connected(find_home() / STORE) as query:
        if keys := precheck.retained_conversations(query):
            from pi_memory.hindsight.names import session_key

            return session_key(conversation) in keys
    return False


def get_ready_for_prompt() -> None:
    """The model then loads while the rest is imported. What fails here is reported later."""
    from pi_memory.policy.files import load_policy
    from pi_memory.text.embedder import load_meanwhile

    with suppress(Exception):
        load_meanwhile(load_policy(find_home()).embedding.model)


def root_at_last_prompt(conversation: str) -> Path | None:
    with suppress(Exception), precheck.connected(find_home() / STORE) as query:
        root = precheck.root_of(query, conversation)
        return root if root and root.is_dir() else None
    return None


def _was_rewound(stand: precheck.Standpoint) -> bool:
    return bool(stand.watched and rewind_since(*stand.watched, first_prompt=True))


def _moved_to(known: Aliases, root: Path, cwd: Path) -> tuple[str | None, Path] | None:
    """The project and root that the engine will find, unless they are plainly the same."""
    if cwd.is_relative_to(root) and top_within(known, cwd, root) is None:
        return None
    from pi_memory.engine.identity import known_project
    from pi_memory.engine.whereabouts import in_conversation
    from pi_memory.workspace.git import Checkout

    checkout = in_conversation(known, Checkout(cwd), root)
    return known_project(known, checkout), checkout.root
