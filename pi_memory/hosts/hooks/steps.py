"""Passes a hook's event on to the live conversation."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from pi_memory.calls.tool_call import read_call
from pi_memory.engine import Engine
from pi_memory.engine.whereabouts import UNNAMED
from pi_memory.exchange.transcripts.tool_use import ToolUse, cursor_parts
from pi_memory.hosts import typed
from pi_memory.hosts.hooks.attended import is_attended
from pi_memory.hosts.hooks.dialects import CONTEXT_TOKENS, HookEvent, Moment, Reply
from pi_memory.hosts.hooks.wire import SECONDS
from pi_memory.operations.delivery import is_typed
from pi_memory.operations.host import Host
from pi_memory.operations.live import LiveConversation
from pi_memory.operations.live_tools import hear_tool_use
from pi_memory.operations.opening import keep_up, open_engine
from pi_memory.operations.stopping import Stop, stop_for

if TYPE_CHECKING:
    from pi_memory.engine.deferred import Deferred
    from pi_memory.hosts.hooks.hook_call import HookCall

# What a lock keeps out for longer is put by, and stored later.
_LOCK_SECONDS = 1.0
# Codex gives its last hook three seconds in all.
_LAST_DELIVERY_SECONDS = 1.0
# Claude Code drops this with the prompt once a dialog has answered. A scheduled one gets none.
_NO_DIALOG = "No dialog opened and nothing was changed. The user can run `pi-memory review`."


def take_step(event: HookEvent, hook: HookCall) -> None:
    reply = hook.reply
    prompt = event.text if event.moment is Moment.PROMPT else ""
    command = typed.command_in(event.host, prompt, event.cwd)
    instead = typed.COMMANDS[command.name].in_terminal if command else ""
    if command and not command.is_dialog:
        # It stands if the hook fails or runs out of time.
        reply.report = f"That could not be done here. Run `pi-memory {instead}` in a terminal."
    is_subagents = event.host == "codex" and bool(event.subagent)
    host = Host(
        name=event.host,
        transcript=None if is_subagents else event.transcript,
        subagent_transcript=event.transcript if is_subagents else None,
        instruction_files=event.rules,
        tell=lambda notice: setattr(reply, "notice", f"{reply.notice}\n{notice}".lstrip()),
        send=lambda block: setattr(reply, "block", block.text),
        review_command=_review_command(event),
        seconds=SECONDS,
        tokens=CONTEXT_TOKENS,
        has_id=bool(event.conversation),
        attended=event.moment in (Moment.ACTION, Moment.SUBAGENT)
        or is_attended(event, hook.parent_id),
        if_cut_short=hook.if_cut_short,
        before_storing=hook.before_storing,
    )
    with open_engine(
        cwd=event.cwd,
        thread=event.conversation or UNNAMED,
        download=False,
        upkeep=False,
        lock_seconds=_LOCK_SECONDS,
        notify=hook.complain,
        kept=hook.kept,
        **hook.scope,
    ) as engine:
        if event.moment is Moment.CALL:
            _guard(engine, event, hook, host.attended)
            if hook.reply.permission or not event.takes_block:
                return
        live = LiveConversation(engine, host)
        if command:
            # It is neither stored nor recalled for. The server's hook opens a dialog.
            if not is_typed(host, live.state):
                reply.report = typed.UNATTENDED.format(command=instead)
            elif not command.is_dialog:
                from pi_memory.hosts.hooks.reports import report

                keep_up(engine)
                reply.report = report(engine, event.host, command, event.cwd)
            elif event.host == "claude-code":
                reply.block = _NO_DIALOG
            return
        steps: dict[Moment, Callable[[], object]] = {
            Moment.START: lambda: live.start(event.source),
            Moment.SUBAGENT: lambda: live.subagent(
                event.subagent, event.subagent_kind, event.text, event.source
            ),
            Moment.PROMPT: lambda: live.prompt(event.text),
            Moment.CALL: lambda: live.action(event.tool_input, event.subagent),
            Moment.ACTION: lambda: live.action(event.tool_input, event.subagent),
            Moment.REPLY: lambda: live.prompt(event.text, steers=True),
            Moment.ANSWER: lambda: live.answer(event.text),
            Moment.COMPACT: live.compact,
            Moment.END: lambda: live.end(_LAST_DELIVERY_SECONDS),
        }
        steps[event.moment]()
        if event.tool_output is not None:
            failed = event.name == "postToolUseFailure"
            parts = cursor_parts(event.tool, event.tool_input, event.tool_output, failed)
            hook.before_storing(None)
            hear_tool_use(engine, live.state, [ToolUse(part, engine.now()) for part in parts])


def _review_command(event: HookEvent) -> str:
    in_host = event.moment is Moment.START and typed.spelled(
        event.host, typed.REVIEW, "", event.cwd
    )
    return in_host or "pi-memory review"


def _guard(engine: Engine, event: HookEvent, hook: HookCall, attended: bool) -> None:
    def stopped(stop: Stop) -> Reply:
        reply = Reply()
        reply.block, reply.notice = stop.reason, stop.notice
        reply.permission = "ask" if stop.asks else "deny"
        return reply

    def before_storing(stop: Stop, change: Deferred | None) -> None:
        hook.before_storing(change, stopped(stop))

    call = read_call(event.tool, event.tool_input, event.cwd)
    can_ask = event.asks and attended
    if stop := stop_for(
        engine, call, can_ask=can_ask, subagent=event.subagent, before_storing=before_storing
    ):
        hook.reply = stopped(stop)
