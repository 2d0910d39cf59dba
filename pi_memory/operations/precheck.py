"""What a hook asks before it opens the store. It loads neither SQLAlchemy nor the model."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pi_memory.engine.home import STORE, find_home
from pi_memory.exchange.transcripts.rewinds import rewind_since
from pi_memory.recall.action import action_of, cued_by, settled_for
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
            if not subagent and (stand.unbriefed or _was_rewound(stand)):
                return True
            known, cwd = Aliases(query), cwd.resolve()
            project, root = _moved_to(known, stand.root, cwd) or (stand.shelf[2], stand.root)
            inner = inner_projects(known, [tool_input], root, cwd)
            settled = settled_for(subagent, stand.in_context, stand.passed_over)
            for id_, top, inputs in ((project, root, [tool_input]), *inner):
                action = action_of(inputs, top, cwd)
                cues = precheck.cues(query, (*stand.shelf[:2], id_), action.needles)
                if action.text and cued_by(action, (it for it in cues if it.id not in settled)):
                    return True
            return False
    return True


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
