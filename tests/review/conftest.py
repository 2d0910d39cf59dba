from contextlib import asynccontextmanager

import pytest

from pi_memory.review.app import ReviewApp
from tests.support.screen import Driver


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def review(engine, monkeypatch):
    """Opens the screen, at 80 by 24 unless told otherwise. A bug raises, and is not a message."""
    monkeypatch.setenv("PI_MEMORY_DEBUG", "1")

    @asynccontextmanager
    async def opened(size=(80, 24)):
        async with ReviewApp(engine).run_test(size=size) as pilot:
            screen = Driver(pilot)
            await screen.press()
            yield screen

    return opened
