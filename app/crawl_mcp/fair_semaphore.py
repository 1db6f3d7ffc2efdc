"""A semaphore that shares its permits evenly among callers, so that one large call cannot starve the others."""

import asyncio
from collections import Counter, deque
from contextvars import ContextVar
from dataclasses import dataclass

from crawl_mcp.errors import CrawlError, ErrorCode

_caller: ContextVar[object] = ContextVar("caller", default=None)


def start_new_caller() -> None:
    """Makes this task, and those that it starts, one caller. Tasks that never call this count as one together."""
    _caller.set(object())


@dataclass(frozen=True, slots=True)
class QueueLimit:
    weight: int
    message: str  # of the error that a request past the limit gets


@dataclass(eq=False, slots=True)
class _Waiter:
    granted: asyncio.Future[bool]
    weight: int


class FairSemaphore:
    """The next free permit goes to the waiting caller who holds fewest.

    No caller may hold the last `spare` permits, which matters where permits are held for long. When the
    queue is over its limit, the newest requests of the caller who has most in it are refused.
    """

    def __init__(self, size: int, *, spare: int = 0, queue: QueueLimit | None = None) -> None:
        self.in_use = 0
        self.queued = 0  # by weight
        self._size = size
        self._most_for_one = size - spare
        self._limit = queue
        self._held: Counter[object] = Counter()
        self._queues: dict[object, deque[_Waiter]] = {}

    async def __aenter__(self) -> None:
        await self.acquire()

    async def __aexit__(self, *_: object) -> None:
        self.release()

    async def acquire(self, weight: int = 1) -> None:
        caller = _caller.get()
        waiter = _Waiter(asyncio.get_running_loop().create_future(), weight)
        self._queues.setdefault(caller, deque()).append(waiter)
        self.queued += weight
        self._grant()
        while self._limit and self.queued > self._limit.weight:
            self._shed(caller)
        try:
            granted = await (waiter.granted if waiter.granted.done() else asyncio.shield(waiter.granted))
        except asyncio.CancelledError:
            if not waiter.granted.done():
                self._dequeue(caller, waiter)
            elif waiter.granted.result():
                self._release(caller)
            raise
        if not granted:
            assert self._limit
            raise CrawlError(ErrorCode.BUSY, self._limit.message)

    def release(self) -> None:
        """Call this as the caller who acquired the permit."""
        self._release(_caller.get())

    def _release(self, caller: object) -> None:
        self.in_use -= 1
        self._held[caller] -= 1
        if not self._held[caller]:
            del self._held[caller]
        self._grant()

    def _grant(self) -> None:
        while self._queues and self.in_use < self._size:
            caller = min(self._queues, key=self._held.__getitem__)
            if self._held[caller] >= self._most_for_one:
                return
            self.in_use += 1
            self._held[caller] += 1
            self._dequeue(caller, self._queues[caller][0]).granted.set_result(True)
            # To the back, so that callers who hold equally many alternate.
            if queue := self._queues.pop(caller, None):
                self._queues[caller] = queue

    def _shed(self, newcomer: object) -> None:
        def queued_weight(caller: object) -> tuple[int, bool]:
            return sum(waiter.weight for waiter in self._queues[caller]), caller is newcomer

        heaviest = max(self._queues, key=queued_weight)
        self._dequeue(heaviest, self._queues[heaviest][-1]).granted.set_result(False)

    def _dequeue(self, caller: object, waiter: _Waiter) -> _Waiter:
        self.queued -= waiter.weight
        self._queues[caller].remove(waiter)
        if not self._queues[caller]:
            del self._queues[caller]
        return waiter
