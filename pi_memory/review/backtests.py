"""Tests guards off the thread that draws, so that the cursor never waits for a transcript."""

import asyncio

from pi_memory.engine import Engine
from pi_memory.model.guard import Guard
from pi_memory.model.record import Statement
from pi_memory.operations.backtest import Backtest, PastCalls
from pi_memory.operations.cases import Case


class Backtests:
    def __init__(self, engine: Engine) -> None:
        self._past = PastCalls(engine.at())
        self._done: dict[tuple[object, Guard], Backtest] = {}

    def of(self, case: Case) -> list[tuple[Guard, Backtest | None]]:
        """None for one that has yet to be `run`."""
        return [(guard, self._done.get(_key(rule, guard))) for rule, guard in case.guarded]

    async def run(self, case: Case) -> None:
        for rule, guard in case.guarded:
            if _key(rule, guard) not in self._done:
                offer = await asyncio.to_thread(self._past.offer, rule, guard)
                self._done[_key(rule, guard)] = offer.backtest

    def forget(self) -> None:
        """A purge may have taken words from their hits."""
        self._done.clear()


def _key(rule: Statement, guard: Guard) -> tuple[object, Guard]:
    return (rule.scope, rule.does_not_apply_when, rule.known_exceptions), guard
