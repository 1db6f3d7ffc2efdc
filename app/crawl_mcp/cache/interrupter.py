"""Makes many waits time out at once, without cancelling the tasks that are waiting."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class Interrupter:
    def __init__(self) -> None:
        self._scopes: set[asyncio.Timeout] = set()

    @asynccontextmanager
    async def scope(self) -> AsyncIterator[None]:
        """Raises TimeoutError when interrupted."""
        async with asyncio.timeout(None) as scope:
            self._scopes.add(scope)
            try:
                yield
            finally:
                self._scopes.discard(scope)

    def interrupt(self) -> None:
        while self._scopes:
            self._scopes.pop().reschedule(0)
