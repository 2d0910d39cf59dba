// Passes pi's events to `pi-memory bridge` and does what it says. It holds only what has to
// outlive the child: the blocks already sent to the model, and turns that are not stored yet.

import { createHash, randomUUID } from "node:crypto";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { Child, TIMEOUT_MS } from "./child.ts";

/** Why a message may have a block: it is a prompt, or it holds the result of these tool calls. */
type Occasion = { prompt: string; summary: boolean } | { calls: object[] };
/** A block, replayed byte for byte at its message so that the prompt cache keeps its prefix. */
type Pin = { text: string; entries: object[] };

const NO_PIN: Pin = { text: "", entries: [] };
const BRIEFING = "briefing";
const RECALL_MS = TIMEOUT_MS || 3000;
const CAPTURE_MS = Math.max(10_000, TIMEOUT_MS);
const GUARD_MS = Math.max(10_000, TIMEOUT_MS);
const CONSOLIDATE_MS = Math.max(60_000, TIMEOUT_MS);
const UNSENT_TURNS = 200;

export default function (pi: ExtensionAPI) {
  let context: ExtensionContext;
  let child: Child | undefined;
  let unsent: object[] = [];
  let files: object[] | null = null;
  // Only Hindsight has a use for tool calls, so the child says whether to pass them on.
  let followsTools = false;
  const pins = new Map<string, Pin>();
  const calls = new Map<string, object[]>();
  const offered = new Set<string>();

  /** Reports go to the person. In print mode there is no UI, and pi sends this to stderr. */
  function show(text: string, level: "info" | "warning" | "error" = "info") {
    if (context.hasUI) context.ui.notify(text, level);
    else console.error(text);
  }

  async function answer(method: string, params: any) {
    switch (method) {
      case "show":
        return show(params.text, params.level);
      case "announce":
        return params.text && context.hasUI && show(params.text);
      case "status":
        return context.ui.setStatus("pi-memory", params.text || undefined);
      case "follow":
        return void (followsTools = params.tools);
      case "select":
        return select(params.title, params.options);
      case "confirm":
        return context.ui.confirm(params.title, params.message);
      case "edit":
        return context.ui.editor(params.title, params.text);
      case "complete":
        return complete(params.instructions, params.text);
      case "offer":
        return offer(params);
    }
  }

  /** In a terminal, an option that starts like "[f] " is also chosen by that key. */
  async function select(title: string, options: string[]) {
    const pressed = new AbortController();
    const stop = context.ui.onTerminalInput((key) => {
      const option = options.find((it) => it.startsWith(`[${key}] `));
      if (option) pressed.abort(option);
      return option ? { consume: true } : undefined;
    });
    const { signal } = pressed;
    return (await context.ui.select(title, options, { signal }).finally(stop)) ?? signal.reason;
  }

  async function complete(systemPrompt: string, content: string) {
    if (!context.model) throw new Error("No model is selected.");
    const reply = await context.modelRegistry.complete(
      context.model,
      { systemPrompt, messages: [{ role: "user", content, timestamp: Date.now() }] },
      { signal: AbortSignal.timeout(CONSOLIDATE_MS) },
    );
    if (["error", "aborted"].includes(reply.stopReason)) throw new Error(reply.errorMessage);
    const { provider, model, usage } = reply;
    pi.appendUsage({ kind: "pi-memory", provider, model, usage });
    return textOf(reply.content);
  }

  function offer({ tools, commands }: any) {
    for (const tool of tools) {
      if (offered.has(tool.name)) continue;
      offered.add(tool.name);
      pi.registerTool({
        ...tool,
        async execute(_id, input, signal) {
          flush();
          const reply = child!.call("tool", { name: tool.name, arguments: input });
          const text = await Promise.race([reply, aborted(signal)]);
          return { content: [{ type: "text", text }], details: {} };
        },
      });
    }
    for (const [name, summary] of Object.entries<string>(commands)) registerCommand(name, summary);
  }

  function registerCommand(name: string, description: string) {
    pi.registerCommand(name, {
      description,
      async handler(line, current) {
        context = current;
        flush();
        await child
          ?.call("command", { name, line, dialogs: current.hasUI })
          .catch((error) => show(error.message, "error"));
      },
    });
  }

  function hear(kind: "prompt" | "steer" | "answer" | "tools" | "idle", text = "", more = {}) {
    unsent.push({ ...more, id: randomUUID(), kind, text, time: new Date().toISOString() });
    return flush();
  }

  async function flush(last = false) {
    const events = unsent;
    if (!events.length || !child) return;
    unsent = [];
    await child.call("hear", { events, last }, CAPTURE_MS).catch(() => {
      unsent = [...events, ...unsent].slice(-UNSENT_TURNS);
    });
  }

  function occasionOf(message: any): [string, Occasion] | undefined {
    if (message.role === "toolResult") {
      const key = `${message.timestamp} ${message.toolCallId}`;
      return [key, { calls: calls.get(message.toolCallId) ?? [] }];
    }
    if (message.role !== "user" && message.role !== "compactionSummary") return undefined;
    const prompt = message.summary ?? textOf(message.content);
    const key = `${message.timestamp} ${createHash("sha1").update(prompt).digest("hex")}`;
    return [key, { prompt, summary: message.role === "compactionSummary" }];
  }

  async function withBlocks(messages: any[]) {
    flush();
    const due = Date.now() + RECALL_MS;
    // Apart from the recall, so that a wait for the embedding model does not cost it too.
    const sent = pins.get(BRIEFING) ?? null;
    const briefed = await child?.call("brief", { sent, files }, RECALL_MS).catch(() => sent);
    pins.set(BRIEFING, briefed ?? NO_PIN);

    const occasions = messages.map(occasionOf);
    const answered = messages.findLastIndex((message) => message.role === "assistant");
    const anchors = occasions.flatMap((found, index): object[] => {
      if (!found) return [];
      const [key, occasion] = found;
      const pin = pins.get(key);
      if (pin) return pin.text ? [{ key, sent: pin }] : [];
      // A message keeps the block that it was first sent with, even if that was none.
      pins.set(key, NO_PIN);
      const isNew = index > answered || messages[index].role === "compactionSummary";
      return isNew ? [{ key, ...occasion }] : [];
    });
    if (briefed?.text) anchors.unshift({ key: BRIEFING, sent: briefed });
    const asked = child?.call("recall", { anchors, due: due / 1000 }, Math.max(due - Date.now(), 0));
    const changed = await asked?.catch(() => ({}));
    for (const [key, pin] of Object.entries<Pin>(changed ?? {})) pins.set(key, pin);

    const first = occasions.findIndex((found) => found && "prompt" in found[1]);
    return messages.flatMap((message, index) => {
      const keys = [index === first ? BRIEFING : "", occasions[index]?.[0] ?? ""];
      const texts = keys.flatMap((key) => pins.get(key)?.text || []);
      if (!texts.length) return [message];
      if (message.role === "toolResult") {
        const added = texts.map((text) => ({ type: "text", text }));
        return [{ ...message, content: [...message.content, ...added] }];
      }
      const { timestamp } = message;
      const block = { role: "custom", customType: "pi-memory", display: false, timestamp };
      return [...texts.map((content) => ({ ...block, content })), message];
    });
  }

  // Without this, asking why the child cannot start would go to the model as a prompt.
  registerCommand("memory-doctor", "Check pi-memory's health");

  pi.on("session_start", async (_event, current) => {
    context = current;
    const greeting = {
      thread: current.sessionManager.getSessionId(),
      transcript: current.sessionManager.getSessionFile() ?? null,
      parent: current.sessionManager.getHeader()?.parentSession ?? null,
      // In print and JSON modes, pi still calls a prompt's source "interactive".
      attended: current.hasUI,
    };
    child ??= new Child(current.cwd, greeting, answer);
    await child.ready().catch((error) => {
      show(`${error.message}\nMemory is off for now. Run \`pi-memory doctor\`.`, "warning");
    });
  });

  pi.on("before_agent_start", ({ systemPromptOptions }) => {
    const loaded = systemPromptOptions?.contextFiles;
    files = loaded?.map(({ path, content }) => ({ path, text: content })) ?? null;
  });

  // The cache is lost anyway, so the next briefing may as well be today's.
  pi.on("session_compact", () => void pins.delete(BRIEFING));

  pi.on("input", ({ text, source, streamingBehavior }) => {
    if (source !== "extension") hear(streamingBehavior ? "steer" : "prompt", text);
  });

  pi.on("message_end", ({ message }) => {
    const text = message.role === "assistant" && textOf(message.content);
    if (text) hear("answer", text);
  });

  pi.on("turn_end", ({ message, toolResults }) => {
    if (!followsTools || !toolResults.length) return;
    const results = toolResults.map(({ role, toolCallId, toolName, isError, timestamp, content }) => {
      return { role, toolCallId, toolName, isError, timestamp, content: textOf(content) };
    });
    hear("tools", "", { messages: [message, ...results] });
  });

  // pi blocks a call whose handler throws, so a fault of ours has to be caught here.
  pi.on("tool_call", async ({ toolName, input }, current) => {
    const due = (Date.now() + GUARD_MS) / 1000;
    const asked = child?.call("guard", { tool: toolName, arguments: input, due }, GUARD_MS);
    const stop = await asked?.catch(() => undefined);
    if (!stop) return undefined;
    if (!stop.asks) show(stop.notice, "warning");
    else if (await current.ui.confirm("Run it all the same?", stop.notice)) return undefined;
    return { block: true, reason: stop.reason };
  });

  pi.on("tool_result", ({ toolCallId, parentToolCallId, input }) => {
    const id = parentToolCallId ?? toolCallId;
    const { command, path } = input as Record<string, unknown>;
    calls.set(id, [...(calls.get(id) ?? []), { command, path }]);
  });

  // An edit in the plain `context` event would make pi rewrite the head of the request.
  pi.on("context_with_system", async ({ messages }) => ({ messages: await withBlocks(messages) }));

  pi.on("agent_settled", () => void hear("idle"));

  // Releases before 1.0 have neither of those two events, and no `mode`.
  pi.on("context", async ({ messages }, { mode }) =>
    mode ? undefined : { messages: await withBlocks(messages) },
  );
  pi.on("agent_end", (_event, { mode }) => void (mode || hear("idle")));

  pi.on("session_before_compact", async (_event, current) => {
    context = current;
    flush();
    await child?.call("compact", {}, CONSOLIDATE_MS).catch(() => {});
  });

  pi.on("session_shutdown", async () => {
    flush();
    await child?.call("end", {}, CAPTURE_MS).catch(() => {});
    // What a lock or a dead child has kept out gets one more try.
    await flush(true);
    child?.close();
  });
}

function textOf(content: string | any[]): string {
  if (typeof content === "string") return content;
  return content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
}

function aborted(signal?: AbortSignal): Promise<never> {
  return new Promise((_resolve, reject) => {
    signal?.addEventListener("abort", () => reject(new Error("Cancelled.")), { once: true });
  });
}
