"""Stand-ins for the hosts that call hooks, with the payloads that each one documents."""

import json
from itertools import count

from pi_memory.model.values import system_clock
from pi_memory.text import wrapper

PNPM = "Use pnpm to install dependencies, never npm."
MIGRATIONS = "Database migrations are written with Alembic and must be reversible."
BRITISH = "Answer in British English."
CORRECTION = "No, we always use pnpm in this repo, never npm."
# An aside that only an agent would save, how it might word it, and a task that it bears on.
ASIDE = "fyi invoice totals should be rounded half to even"
WORDED = "In billing, invoice totals are rounded with the banker's rule, half to even."
TASK = "How are invoice totals rounded?"

_NUMBERS = count(1)


def without_lead(block):
    """What a block recalls, without its lines on how to save."""
    lines = [it for it in block.split("\n") if it not in (wrapper.GUIDANCE, wrapper.REMINDER)]
    return "\n".join(lines) if len(lines) > 3 else ""


class Agent:
    """One conversation. Each method fires a hook and returns the memory that it gave the model."""

    def __init__(self, cli, folder, transcripts):
        self.id = f"conversation-{next(_NUMBERS)}"
        self.transcript = transcripts / f"{self.id}.jsonl"
        self.folder = folder
        self.output = {}
        self.unwritten = ""
        self._cli = cli

    def fire(self, event, **fields):
        payload = json.dumps({**self.common(), "hook_event_name": event, **fields})
        ran = self._cli("hook", self.host, event, stdin=payload)
        assert ran.err == ""
        self.output = json.loads(ran.out or "{}")
        self.sent = self.context_in(event)
        return without_lead(self.sent)

    def writes(self, entry):
        with self.transcript.open("a") as file:
            file.write(self.unwritten)
            self.unwritten = ""
            file.write(json.dumps({"timestamp": system_clock().isoformat(), **entry}) + "\n")


class ClaudeCode(Agent):
    host = "claude-code"

    def common(self):
        return {
            "session_id": self.id,
            "transcript_path": str(self.transcript),
            "cwd": str(self.folder),
            "permission_mode": "default",
        }

    def context_in(self, event):
        specific = self.output.get("hookSpecificOutput", {"hookEventName": event})
        assert specific["hookEventName"] == event
        return specific.get("additionalContext", "")

    def starts(self, source="startup"):
        return self.fire("SessionStart", source=source)

    def hears(self, prompt):
        context = self.fire("UserPromptSubmit", prompt=prompt)
        self.saves("user", prompt)
        return context

    def runs(self, command, **more):
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": "call_1"}
        return self.fire("PreToolUse", **call, **more)

    def tries(self, command, **more):
        return self.is_about_to("Bash", {"command": command}, **more)

    def tries_to_write(self, path, text="new", **more):
        return self.is_about_to(
            "Write", {"file_path": str(self.folder / path), "content": text}, **more
        )

    def is_about_to(self, tool, arguments, **more):
        """Returns the decision, and keeps what the model and the person were `told` and `shown`."""
        self.fire("PreToolUse", tool_name=tool, tool_input=arguments, tool_use_id="call_1", **more)
        specific = self.output.get("hookSpecificOutput", {})
        decision, reason = (specific.get(f"permissionDecision{it}", "") for it in ("", "Reason"))
        shown = self.output.get("systemMessage", "")
        self.told, self.shown = (self.sent, reason) if decision == "ask" else (reason, shown)
        return decision

    def edits(self, path):
        edit = {"file_path": str(self.folder / path), "old_string": "a", "new_string": "b"}
        return self.fire("PreToolUse", tool_name="Edit", tool_input=edit)

    def answers(self, text):
        self.saves("assistant", text)
        return self.fire("Stop", stop_hook_active=False, last_assistant_message=text)

    def compacts(self):
        return self.fire("PreCompact", trigger="auto", custom_instructions="")

    def ends(self, reason="other"):
        return self.fire("SessionEnd", reason=reason)

    def talks(self, prompt, answer="Done."):
        self.hears(prompt)
        self.answers(answer)

    def forked(self, *, heard=True, file_is_late=False):
        """As the real program does it: every line is copied, and nothing names the parent."""
        fork = type(self)(self._cli, self.folder, self.transcript.parent)
        history = self.history_for(fork)
        if file_is_late:
            fork.unwritten = history
        else:
            fork.transcript.write_text(history)
        if heard:
            fork.starts("fork")
        return fork

    def history_for(self, fork):
        return self.transcript.read_text().replace(f'"{self.id}"', f'"{fork.id}"')

    def saves(self, role, text):
        message = {"role": role, "content": [{"type": "text", "text": text}]}
        where = {"sessionId": self.id, "cwd": str(self.folder), "uuid": f"u{next(_NUMBERS)}"}
        self.writes({"type": role, "message": message, **where})

    def saves_call(self, tool, arguments, output, failed=False, **more):
        call = f"call_{next(_NUMBERS)}"
        use = {"type": "tool_use", "id": call, "name": tool, "input": arguments}
        result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}
        for role, block in (("assistant", use), ("user", result)):
            where = {"sessionId": self.id, "uuid": f"u{next(_NUMBERS)}"}
            self.writes({"type": role, "message": {"content": [block]}, **where, **more})


class Codex(ClaudeCode):
    host = "codex"

    def common(self):
        return {**super().common(), "model": "gpt-5", "turn_id": "turn-1"}

    def edits(self, path):
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-a\n+b\n*** End Patch"
        return self.fire("PreToolUse", tool_name="apply_patch", tool_input={"command": patch})

    def tries_to_write(self, path, text="new", **more):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch"
        return self.is_about_to("apply_patch", {"command": patch}, **more)

    def history_for(self, fork):
        header = {"id": fork.id, "cwd": str(self.folder), "forked_from_id": self.id}
        lines = self.transcript.read_text().splitlines(keepends=True)
        copied = "".join(line for line in lines if "session_meta" not in line)
        return f"{json.dumps({'type': 'session_meta', 'payload': header})}\n{copied}"

    def saves(self, role, text):
        if not self.transcript.exists() and not self.unwritten:
            self.writes(
                {"type": "session_meta", "payload": {"id": self.id, "cwd": str(self.folder)}}
            )
        kind = "user_message" if role == "user" else "agent_message"
        self.writes({"type": "event_msg", "payload": {"type": kind, "message": text}})

    def saves_call(self, tool, arguments, output, failed=False, **more):
        call = {"call_id": f"call_{next(_NUMBERS)}"}
        header = f"Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code {int(failed)}\n"
        for item in (
            {"type": "function_call", "name": tool, "arguments": json.dumps(arguments)},
            {"type": "function_call_output", "output": f"{header}Output:\n{output}"},
        ):
            self.writes({"type": "response_item", "payload": item | call, **more})


class Cursor(Agent):
    host = "cursor"

    def common(self):
        return {
            "conversation_id": self.id,
            "generation_id": "generation-1",
            "cursor_version": "3.20.0",
            "workspace_roots": [str(self.folder)],
            "transcript_path": None,
        }

    def context_in(self, event):
        assert self.output.get("continue") is (True if event == "beforeSubmitPrompt" else None)
        return self.output.get("additional_context", "")

    def starts(self):
        return self.fire("sessionStart", session_id=self.id, is_background_agent=False)

    def hears(self, prompt):
        return self.fire("beforeSubmitPrompt", prompt=prompt, attachments=[])

    def runs(self, command):
        return self.fire("postToolUse", tool_name="Shell", tool_input={"command": command})

    def tries(self, command):
        self.fire("beforeShellExecution", command=command, cwd=str(self.folder), sandbox=False)
        return self._decision()

    def tries_to_write(self, path, text="new"):
        write = {"file_path": str(self.folder / path), "content": text}
        self.fire("preToolUse", tool_name="Write", tool_input=write, cwd=str(self.folder))
        return self._decision()

    def saves_call(self, tool, arguments, output, failed=False):
        result = json.dumps({"exitCode": int(failed), "stdout": output})
        self.fire("postToolUse", tool_name=tool, tool_input=arguments, tool_output=result)

    def _decision(self):
        self.told, self.shown = (self.output.get(f"{it}_message", "") for it in ("agent", "user"))
        return self.output.get("permission", "")

    def edits(self, path):
        edit = {"file_path": str(self.folder / path)}
        return self.fire("postToolUse", tool_name="Write", tool_input=edit)

    def answers(self, text):
        self.fire("afterAgentResponse", text=text)
        return self.fire("stop", status="completed", loop_count=0)

    def compacts(self):
        return self.fire("preCompact", trigger="auto", context_usage_percent=85)

    def ends(self):
        return self.fire("sessionEnd", session_id=self.id, reason="completed")
