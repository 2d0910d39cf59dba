"""Puts a sitting's forms to the client, in either generation of the protocol.

Up to 2025-11-25 the server sends a request of its own in the middle of the call. From 2026-07-28
it answers the call with the form, and the client makes the call again with the answer.
"""

import asyncio
import secrets
from pathlib import Path
from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext

from pi_memory.hosts import typed
from pi_memory.hosts.mcp import prompts
from pi_memory.hosts.mcp.dialogs import GO_ON, IN_A_TERMINAL, Asked, Dialogs, asked_for, closing
from pi_memory.hosts.mcp.forms import FIELD, Form
from pi_memory.hosts.mcp.handshake import VERSIONS
from pi_memory.hosts.mcp.sitting import Sitting

# Claude Code, Codex and the official clients give up on a call after about ten rounds.
_MOST_ROUNDS = 9
# A later answer changes nothing.
_ANSWER_SECONDS = 30 * 60.0
_NO_DIALOGS = f"This host cannot show a dialog, so nothing was changed. {IN_A_TERMINAL}"
_EXPIRED = f"That dialog was open for too long, so its answer changed nothing. {IN_A_TERMINAL}"


class Elicitations:
    def __init__(self, dialogs: Dialogs) -> None:
        self._dialogs = dialogs
        # By a token that only the client is given, and that answers one form once.
        self._open: dict[str, Sitting] = {}

    async def call(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if not (asked := asked_for(params.arguments, dict(context.meta or {}))):
            return _result(GO_ON)
        step = await self._step(context, params, asked)
        return _result(closing(step)) if isinstance(step, str) else step

    async def prompt(
        self, context: ServerRequestContext[Any], params: types.GetPromptRequestParams, folder: Path
    ) -> types.GetPromptResult | types.InputRequiredResult:
        if params.name not in typed.COMMANDS:
            choices = ", ".join(typed.COMMANDS)
            raise MCPError(types.INVALID_PARAMS, f"There is no such prompt. Choose from {choices}.")
        line = (params.arguments or {}).get(prompts.ARGUMENT, "").strip()
        asked = Asked(prompts.HOST, typed.Typed(params.name, line), "", folder)
        step = await self._step(context, params, asked)
        if not isinstance(step, str):
            return step
        message = types.PromptMessage(role="user", content=types.TextContent(text=step))
        return types.GetPromptResult(messages=[message])

    async def _step(
        self,
        context: ServerRequestContext[Any],
        params: types.CallToolRequestParams | types.GetPromptRequestParams,
        asked: Asked,
    ) -> str | types.InputRequiredResult:
        """The closing words, or the next form for a client that makes the call again."""
        if not prompts.shows_forms(client_of(context)[1]):
            return _NO_DIALOGS
        if context.protocol_version in VERSIONS:
            return await _in_one_call(context, self._dialogs.begin(asked))
        if params.request_state is None:
            sitting = self._dialogs.begin(asked, _MOST_ROUNDS)
        elif resumed := self._open.pop(params.request_state, None):
            sitting = resumed
            sitting.answer(_answer_in((params.input_responses or {}).get(FIELD)))
        else:
            return _EXPIRED
        try:
            step = await asyncio.to_thread(sitting.next_step)
        except asyncio.CancelledError:
            sitting.leave()
            raise
        return step if isinstance(step, str) else self._asking(sitting, step)

    def _asking(self, sitting: Sitting, form: Form) -> types.InputRequiredResult:
        token = secrets.token_hex(16)
        self._open[token] = sitting
        asyncio.get_running_loop().call_later(_ANSWER_SECONDS, self._expire, token)
        params = types.ElicitRequestFormParams(message=form.message, requested_schema=form.schema)
        requests: types.InputRequests = {FIELD: types.ElicitRequest(params=params)}
        return types.InputRequiredResult(input_requests=requests, request_state=token)

    def _expire(self, token: str) -> None:
        if sitting := self._open.pop(token, None):
            sitting.leave()


def client_of(context: ServerRequestContext[Any]) -> tuple[object, object]:
    """Who it says it is and what it can do, as it sent them."""
    hello, able = context.session.client_params, context.session.client_capabilities
    return hello and hello.client_info.model_dump(), able and able.model_dump(exclude_none=True)


async def _in_one_call(context: ServerRequestContext[Any], sitting: Sitting) -> str:
    try:
        while isinstance(step := await asyncio.to_thread(sitting.next_step), Form):
            asking = context.session.elicit_form(step.message, step.schema, context.request_id)
            try:
                sitting.answer(_answer_in(await asyncio.wait_for(asking, _ANSWER_SECONDS)))
            except (TimeoutError, MCPError, ValueError):
                sitting.leave()
        return step
    finally:
        sitting.leave()


def _answer_in(reply: object) -> object:
    if isinstance(reply, types.ElicitResult) and reply.action == "accept":
        return (reply.content or {}).get(FIELD)
    return None


def _result(text: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)])
