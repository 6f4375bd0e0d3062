"""Runs a command that goes on until it is told to stop."""

import asyncio
import signal
from collections.abc import Coroutine
from typing import Any


def run_until_stopped(work: Coroutine[Any, Any, object]) -> bool:
    """Ctrl-C and SIGTERM cancel the work, which then finishes cleanly. A second one kills.

    Returns whether the work came to its own end.
    """

    async def supervise() -> bool:
        loop, task = asyncio.get_running_loop(), asyncio.create_task(work)
        signals = (signal.SIGINT, signal.SIGTERM)

        def let_the_next_kill(*_: object) -> None:
            for number in signals:
                signal.signal(number, signal.SIG_DFL)

        for number in signals:
            loop.add_signal_handler(number, task.cancel)
            signal.signal(number, let_the_next_kill)  # it runs even while the loop waits for input
        try:
            await task
        except asyncio.CancelledError:
            if not task.cancelling():
                raise
        return not task.cancelled()

    return asyncio.run(supervise())
