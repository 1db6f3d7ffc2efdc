"""Runs identical concurrent work once, and gives every caller its result."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

T = TypeVar("T")


@dataclass
class _SharedTask(Generic[T]):
    task: asyncio.Task[T]
    waiters: int = 0


class SingleFlight(Generic[T]):
    def __init__(self) -> None:
        self._running: dict[Hashable, _SharedTask[T]] = {}

    async def run(self, key: Hashable, start: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Starts the work, or waits for the run with this key. It is cancelled only when all its callers are."""
        shared = self._running.get(key)
        if shared is None or shared.task.done():
            shared = self._running[key] = _SharedTask(asyncio.create_task(start()))
        shared.waiters += 1
        try:
            return await asyncio.shield(shared.task)
        finally:
            shared.waiters -= 1
            if not shared.waiters:
                shared.task.cancel()
                if self._running.get(key) is shared:
                    del self._running[key]
