"""A bounded executor for blocking requests, which cannot be cancelled."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


class DaemonThreads:
    """Unlike a `ThreadPoolExecutor`'s, these threads do not keep the process alive while a request hangs."""

    def __init__(self, size: int) -> None:
        self._slots = asyncio.Semaphore(size)

    async def run(self, function: Callable[[], T]) -> T:
        loop = asyncio.get_running_loop()
        outcome: Future[T] = Future()
        outcome.set_running_or_notify_cancel()

        def work() -> None:
            try:
                outcome.set_result(function())
            except Exception as error:
                outcome.set_exception(error)
            finally:
                # The slot is held until the thread ends, even if its caller has stopped waiting.
                with suppress(RuntimeError):  # The loop has closed.
                    loop.call_soon_threadsafe(self._slots.release)

        await self._slots.acquire()
        threading.Thread(target=work, name="search", daemon=True).start()
        return await asyncio.wrap_future(outcome)
