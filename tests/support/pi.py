"""Stands in for pi's extension, in front of the real bridge."""

import time
from itertools import count

from pi_memory.hosts.pi.bridge import Bridge
from pi_memory.hosts.pi.wire import Wire
from pi_memory.model.values import system_clock


class Extension(Wire):
    def __init__(self):
        self.told, self.asked, self.answers = [], [], []
        self.bridge = Bridge(self)
        self._ids = count()

    def tell(self, method, **params):
        self.told.append((method, params))

    def ask(self, method, **params):
        self.asked.append(params)
        return self.answers.pop(0)

    def run(self, typed, *answers, dialogs=True):
        self.told, self.answers = [], list(answers)
        name, _, line = typed.partition(" ")
        self.bridge.on_command(name, line, dialogs)
        assert self.answers == []
        return "\n".join(params["text"] for method, params in self.told if method == "show")

    def event(self, kind, text=""):
        now = system_clock().isoformat()
        return {"id": f"event-{next(self._ids)}", "kind": kind, "text": text, "time": now}

    def say(self, text):
        self.bridge.on_hear([self.event("prompt", text)])

    def saves_call(self, tool, arguments, output, failed=False):
        event, now = self.event("tools"), {"timestamp": system_clock().timestamp() * 1000}
        call = {"type": "toolCall", "id": event["id"], "name": tool, "arguments": arguments}
        result = {"toolCallId": event["id"], "toolName": tool, "isError": failed, "content": output}
        messages = [{"role": "assistant", "content": [call]}, {"role": "toolResult"} | result]
        # Twice, as after a reply that was lost.
        self.bridge.on_hear([event | {"messages": [it | now for it in messages]}] * 2)

    def recall(self, *anchors):
        return self.bridge.on_recall(list(anchors), time.time() + 3600)

    def tries(self, tool, arguments):
        return self.bridge.on_guard(tool, arguments, time.time() + 3600)
