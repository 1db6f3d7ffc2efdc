"""How many calls may be in flight, and waiting for the last of them."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.fair_semaphore import start_new_caller


class Admission:
    def __init__(self, max_calls: int) -> None:
        self.in_flight = 0
        self.draining = False
        self._max_calls = max_calls
        self._idle = asyncio.Event()
        self._idle.set()

    @contextmanager
    def admit(self) -> Iterator[None]:
        """There is no queue: a call starts now or is told to come back."""
        if self.in_flight >= self._max_calls:
            raise CrawlError(
                ErrorCode.BUSY,
                f"The server is busy with its limit of {self._max_calls} calls at once. "
                "Retry in a few seconds.",
            )
        start_new_caller()
        self.in_flight += 1
        self._idle.clear()
        try:
            yield
        finally:
            self.in_flight -= 1
            if not self.in_flight:
                self._idle.set()

    async def drain(self) -> None:
        """Turn the server unready, and return when no call is in flight."""
        self.draining = True
        await self._idle.wait()
