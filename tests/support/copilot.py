"""A stand-in for Copilot CLI, with the payloads and the lines of the real program."""

import json
from uuid import uuid4

from pi_memory.model.values import system_clock
from pi_memory.workspace.host_folders import host_folder
from tests.support.agents import Agent


class Copilot(Agent):
    host = "copilot"

    def __init__(self, cli, folder):
        super().__init__(cli, folder, folder)
        self.id = str(uuid4())
        self.transcript = host_folder("copilot") / "session-state" / self.id / "events.jsonl"
        self.transcript.parent.mkdir(parents=True)
        self.saves("session.start", sessionId=self.id, context={"cwd": str(folder)})

    def common(self):
        return {"session_id": self.id, "cwd": str(self.folder)}

    def context_in(self, event):
        fields = self.output.get("hookSpecificOutput", {}) if event == "PreToolUse" else self.output
        return fields.get("additionalContext", "")

    def hears(self, prompt, **line):
        self.saves("hook.start", hookType="userPromptSubmitted", input={"prompt": prompt})
        context = self.fire("UserPromptSubmit", prompt=prompt)
        self.saves("user.message", **{"content": prompt, **line})
        return context

    def calls(self, tool, arguments, **more):
        return self.fire("PreToolUse", tool_name=tool, tool_input=arguments, **more)

    def answers(self, text):
        """The answer reaches the file only after the hook."""
        self.fire("Stop", transcript_path=str(self.transcript), stop_reason="end_turn")
        self.saves("assistant.message", content=text)

    def saves_call(self, tool, arguments, output, failed=False):
        call = {"toolCallId": str(uuid4())}
        self.saves("tool.execution_start", toolName=tool, arguments=arguments, **call)
        result = {"result": {"content": output}, "shellExecution": {"exitCode": int(failed)}}
        self.saves("tool.execution_complete", success=True, **result, **call)

    def ends(self):
        self.saves("hook.start", hookType="sessionEnd")
        self.fire("SessionEnd", reason="user_exit")

    def forked(self):
        fork = Copilot(self._cli, self.folder)
        fork.transcript.write_text(self.transcript.read_text().replace(self.id, fork.id))
        named = f'Forked from "A talk" ({self.id}) as "A talk (fork)" ({fork.id}).'
        fork.saves("session.info", infoType="fork", message=named)
        return fork

    def saves(self, kind, **data):
        entry = {
            "type": kind,
            "data": data,
            "id": str(uuid4()),
            "timestamp": system_clock().isoformat(),
        }
        with self.transcript.open("a") as file:
            file.write(json.dumps(entry, separators=(",", ":")) + "\n")
