"""How each host speaks to a hook."""

import json
import os
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

from pi_memory.model.errors import BadInput, BadUsage
from pi_memory.workspace.host_folders import host_folder


class Moment(Enum):
    START = auto()
    SUBAGENT = auto()
    PROMPT = auto()
    # A tool call is about to run.
    CALL = auto()
    ACTION = auto()
    # The person has answered a question that the agent put through the host.
    REPLY = auto()
    ANSWER = auto()
    COMPACT = auto()
    END = auto()


_CLAUDE_EVENTS = {
    "SessionStart": Moment.START,
    "SubagentStart": Moment.SUBAGENT,
    "UserPromptSubmit": Moment.PROMPT,
    "PreToolUse": Moment.CALL,
    "PostToolUse": Moment.ACTION,
    "Stop": Moment.ANSWER,
    "PreCompact": Moment.COMPACT,
    "SessionEnd": Moment.END,
}
EVENTS = {
    "claude-code": _CLAUDE_EVENTS | {"PostToolUseFailure": Moment.ACTION},
    "codex": _CLAUDE_EVENTS,
    "copilot": _CLAUDE_EVENTS,
    "cursor": {
        "sessionStart": Moment.START,
        "beforeSubmitPrompt": Moment.PROMPT,
        "preToolUse": Moment.CALL,
        "beforeShellExecution": Moment.CALL,
        "postToolUse": Moment.ACTION,
        "postToolUseFailure": Moment.ACTION,
        "afterAgentResponse": Moment.ANSWER,
        "stop": Moment.ANSWER,
        "preCompact": Moment.COMPACT,
        "sessionEnd": Moment.END,
    },
}
# Its arguments are the payload's own fields.
CURSOR_SHELL = "beforeShellExecution"
# Codex runs a call that a hook asks about. So, by their users' reports, do Cursor in its automatic
# modes, which no payload names, and some versions of Claude Code when they bypass permissions.
_UNASKING_MODES = ("dontAsk", "bypassPermissions")
QUESTION_TOOLS = {
    "claude-code": "AskUserQuestion",
    "codex": "request_user_input",
    "copilot": "AskUserQuestion",
}
# These decide where the store and the model are. A desktop app does not read the shell's profile.
PINNED = (
    "PI_MEMORY_HOME",
    "XDG_DATA_HOME",
    "XDG_CACHE_HOME",
    "HF_HOME",
    "HF_HUB_CACHE",
    "HUGGINGFACE_HUB_CACHE",
)
# Past 10,000 characters or 2,500 tokens, a host cuts the text or moves it to a file.
CONTEXT_TOKENS = 2_400


class HookEvent(NamedTuple):
    """One call of a hook, in the same terms for every host."""

    host: str
    name: str
    moment: Moment
    conversation: str | None
    cwd: Path
    transcript: str | None
    # The prompt, or the agent's last answer.
    text: str
    # Why a conversation starts: startup, resume, clear, compact or fork.
    source: str
    tool: str
    tool_input: Any
    # The result of a call of the agent's own, from Cursor. The other hosts' are in their files.
    tool_output: str | None
    # Whether the host puts a hook's question to the person, if one is there.
    asks: bool
    # A subagent has the conversation's id but not its context, and its prompts are not the user's.
    subagent: str
    subagent_kind: str
    # The rule files that Cursor has attached to a prompt.
    rules: tuple[str, ...] | None
    # Cursor says at the start that the agent runs with nobody at it.
    background: bool

    @property
    def takes_block(self) -> bool:
        """What a hook adds before a call reaches the model with its result, but not in Cursor."""
        return not (self.host == "cursor" and self.moment is Moment.CALL)


class Reply:
    # For the model.
    block = ""
    # For the person, where the host shows one.
    notice = ""
    # What becomes of a tool call: "deny" or "ask". `block` is then the reason.
    permission = ""
    # The answer to a typed command, for the person. The prompt then never reaches the model.
    report = ""


def moment_of(host: str, name: str) -> Moment:
    if host not in EVENTS:
        raise BadUsage(f"{host[:40]!r} is not a host with hooks. Use {', '.join(EVENTS)}.")
    if name not in EVENTS[host]:
        raise BadUsage(f"{host} has no hook {name[:40]!r}. Use {', '.join(EVENTS[host])}.")
    return EVENTS[host][name]


def read_event(host: str, name: str, payload: Any) -> HookEvent:
    moment = moment_of(host, name)
    if not isinstance(payload, dict):
        raise BadInput("The hook's input is not a JSON object. Check what calls the hook.")

    def text(*keys: str) -> str:
        return next((v for key in keys if isinstance(v := payload.get(key), str) and v), "")

    said = text("prompt") if moment is Moment.PROMPT else text("last_assistant_message", "text")
    if moment is Moment.ACTION and text("tool_name") == QUESTION_TOOLS.get(host):
        from pi_memory.exchange.transcripts.answers import answers_in

        moment, said = Moment.REPLY, answers_in(host, payload)
    subagent = text("agent_id")[:100]
    # A subagent's start after compaction, and the task that Codex hands it as a prompt.
    if subagent and moment in (Moment.START, Moment.PROMPT):
        moment, said = Moment.SUBAGENT, text("prompt")
    elif moment is Moment.SUBAGENT:
        subagent, said = subagent or "unnamed", ""
    conversation = text("conversation_id", "session_id") or None
    # Cursor does not document the format of its file.
    transcript = None if host == "cursor" else text("transcript_path") or None
    if host == "copilot":
        # A subagent's `session_id` is its own, and only some events name the file.
        conversation = text("parent_agent_id", "session_id", "sessionId") or None
        transcript = transcript or _copilots_file(conversation)
    return HookEvent(
        host=host,
        name=name,
        moment=moment,
        conversation=conversation,
        cwd=_folder_of_exchange(moment, conversation) or _folder(host, payload, conversation),
        transcript=transcript,
        text=said.encode(errors="replace").decode(),
        source=text("source"),
        tool="Shell" if name == CURSOR_SHELL else text("tool_name"),
        tool_input=payload if name == CURSOR_SHELL else payload.get("tool_input"),
        tool_output=text("error_message", "tool_output")
        if host == "cursor" and moment is Moment.ACTION and not subagent
        else None,
        asks=host in ("claude-code", "copilot") and text("permission_mode") not in _UNASKING_MODES,
        subagent=subagent,
        subagent_kind=subagent and (text("agent_type") or "unnamed"),
        rules=_attached(payload, "rule") if host == "cursor" and moment is Moment.PROMPT else None,
        background=payload.get("is_background_agent") is True,
    )


def is_borrowed(host: str, payload: dict[str, Any]) -> bool:
    """Whether another hook answers this event, so that this one would do it a second time."""
    if host == "copilot":
        # It runs this start at the same time as the prompt's hook, which then does both.
        return bool(payload.get("initial_prompt"))
    # Cursor also runs Claude Code's hooks, and so does Copilot those of the folder it is in.
    in_cursor = "CURSOR_VERSION" in os.environ and "CLAUDECODE" not in os.environ
    return host == "claude-code" and (in_cursor or "cursor_version" in payload or _in_copilot())


def _in_copilot() -> bool:
    """It sets this for its hooks alone, and not for a host that its agent starts."""
    return "COPILOT_PROJECT_DIR" in os.environ


def _copilots_file(conversation: str | None) -> str | None:
    if not conversation:
        return None
    return str(host_folder("copilot") / "session-state" / conversation / "events.jsonl")


def _attached(payload: dict[str, Any], kind: str) -> tuple[str, ...]:
    found = attachments if isinstance(attachments := payload.get("attachments"), list) else ()
    wanted = (it for it in found if isinstance(it, dict) and it.get("type") == kind)
    return tuple(path for it in wanted if isinstance(path := it.get("file_path"), str))[:200]


def _folder_of_exchange(moment: Moment, conversation: str | None) -> Path | None:
    """An exchange is kept in the project of its prompt, wherever the agent has gone since."""
    if not conversation or moment not in (Moment.REPLY, Moment.ANSWER, Moment.COMPACT, Moment.END):
        return None
    from pi_memory.operations.precheck import root_at_last_prompt

    return root_at_last_prompt(conversation)


def _folder(host: str, payload: dict[str, Any], conversation: str | None) -> Path:
    """Cursor runs a user's hooks in its own folder, and a `cwd` can be gone after a `cd`."""
    workspace = _workspace(payload, conversation)
    choices = {
        "cursor": (workspace, os.environ.get("CURSOR_PROJECT_DIR"), payload.get("cwd")),
        "claude-code": (payload.get("cwd"), os.environ.get("CLAUDE_PROJECT_DIR")),
        "codex": (payload.get("cwd"),),
        "copilot": (payload.get("cwd"), os.environ.get("COPILOT_PROJECT_DIR")),
    }[host]
    folders = (Path(choice) for choice in choices if choice and isinstance(choice, str))
    return next((folder for folder in folders if folder.is_dir()), None) or Path.cwd()


def _workspace(payload: dict[str, Any], conversation: str | None) -> str | None:
    """Of Cursor's several roots, the one that the event is about, or else the chat's last."""
    given = payload.get("workspace_roots")
    roots = [it for it in given if isinstance(it, str)] if isinstance(given, list) else []
    if len(roots) < 2:
        return next(iter(roots), None)
    from pi_memory.calls.tool_call import read_call
    from pi_memory.operations.precheck import root_at_last_prompt

    start = cwd if isinstance(cwd := payload.get("cwd"), str) and cwd else None
    call = read_call("", payload.get("tool_input"), start or roots[0])
    ran_in = call.folder if start or call.folder != roots[0] else None
    last = root_at_last_prompt(conversation) if conversation else None
    for path in filter(None, (call.file, ran_in, *_attached(payload, "file"), last)):
        real = Path(os.path.realpath(path))
        if around := [it for it in roots if real.is_relative_to(os.path.realpath(it))]:
            return max(around, key=len)
    return roots[0]


def output(event: HookEvent, reply: Reply) -> str:
    """What the hook prints."""
    answer, lines = _answer(event, reply), []
    if event.host == "copilot":
        # It reads the nested fields only before a call, and shows only lines of progress.
        answer |= answer.get("hookSpecificOutput", {}) if event.moment is not Moment.CALL else {}
        if reply.notice and reply.permission != "ask" and _in_copilot():
            lines.append({"type": "progress", "message": reply.notice})
    return "".join(f"{json.dumps(line)}\n" for line in (*lines, answer) if line)


def _answer(event: HookEvent, reply: Reply) -> dict[str, Any]:
    if reply.report:
        # Claude Code would print the command again below its answer.
        once = {"hookEventName": event.name, "suppressOriginalPrompt": True}
        extra = {"hookSpecificOutput": once} if event.host == "claude-code" else {}
        return {"decision": "block", "reason": reply.report, **extra}
    if reply.permission:
        return _stopping(event, reply)
    if event.host == "cursor":
        # Before a call it has to print nothing: `{}` would block it, and "allow" grant it.
        allow = {"continue": True} if event.moment is Moment.PROMPT else {}
        return allow | ({"additional_context": reply.block} if reply.block else {})
    printed: dict[str, Any] = {"systemMessage": reply.notice} if reply.notice else {}
    if reply.block:
        printed["hookSpecificOutput"] = {
            "hookEventName": event.name,
            "additionalContext": reply.block,
        }
    return printed


def _stopping(event: HookEvent, reply: Reply) -> dict[str, Any]:
    permission, reason, notice = reply.permission, reply.block, reply.notice
    if event.host == "cursor":
        return {"permission": permission, "agent_message": reason, "user_message": notice}
    decision = {"hookEventName": event.name, "permissionDecision": permission}
    if permission == "ask":
        # The reason for a question is shown to the person, and that for a denial to the model.
        decision |= {"permissionDecisionReason": notice, "additionalContext": reason}
        return {"hookSpecificOutput": decision}
    decision["permissionDecisionReason"] = reason
    return {"systemMessage": notice, "hookSpecificOutput": decision}
