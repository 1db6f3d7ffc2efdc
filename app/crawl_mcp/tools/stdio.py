"""Serves the tools over standard input and output."""

import asyncio
import math
import signal
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import nullcontext, suppress
from typing import Any, cast

import anyio
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from crawl_mcp.services import Services, open_services
from crawl_mcp.settings import Settings
from crawl_mcp.tools.offer import offered_tools
from crawl_mcp.tools.server import build_server

# Time allowed, after the last call ends, for its reply to be queued for the client.
_REPLY_S = 0.1


class _Input:
    """Lines of stdin. The SDK's own reader cannot be stopped while the client keeps the pipe open."""

    def __init__(self) -> None:
        self._lines: asyncio.Queue[str | None] = asyncio.Queue()
        threading.Thread(target=self._read, args=[asyncio.get_running_loop()], daemon=True).start()

    async def __aiter__(self) -> AsyncIterator[str]:
        while (line := await self._lines.get()) is not None:
            yield line

    def end(self) -> None:
        self._lines.put_nowait(None)

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            with suppress(OSError), open(0, encoding="utf-8", errors="replace", closefd=False) as lines:
                for line in lines:
                    loop.call_soon_threadsafe(self._lines.put_nowait, line)
            loop.call_soon_threadsafe(self.end)


async def serve_stdio(settings: Settings) -> None:
    """Ends when the client closes its side, which cancels its calls, or on a signal, which drains them."""
    sys.unraisablehook = _report_unless_client_left
    tools = offered_tools(settings)
    async with open_services(settings) as services:
        lines = _Input()
        stopping = asyncio.create_task(_end_on_signal(lines, services))
        try:
            await _serve(lines, build_server(nullcontext(services), tools))
        except* (BrokenPipeError, anyio.BrokenResourceError):
            pass  # The client has gone.
        finally:
            stopping.cancel()


def _report_unless_client_left(unraisable: "sys.UnraisableHookArgs") -> None:
    # From Python 3.13, the SDK's last flush to a closed pipe is reported as its stream is collected.
    if not isinstance(unraisable.exc_value, BrokenPipeError):
        sys.__unraisablehook__(unraisable)


async def _serve(lines: _Input, server: Server[Services]) -> None:
    # When input ends, the SDK drops replies that a slow client has not taken. An unbounded queue takes them at once.
    replies, queued = anyio.create_memory_object_stream[SessionMessage](math.inf)
    async with stdio_server(cast(Any, lines)) as (incoming, outgoing), anyio.create_task_group() as group:
        group.start_soon(server.run, incoming, replies, server.create_initialization_options())
        async with outgoing, queued:
            async for reply in queued:
                await outgoing.send(reply)


async def _end_on_signal(lines: _Input, services: Services) -> None:
    loop, signalled = asyncio.get_running_loop(), asyncio.Event()

    def on_signal(number: int) -> None:
        if signalled.is_set() and number == signal.SIGINT:
            lines.end()
        signalled.set()

    with suppress(NotImplementedError):  # Windows
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, on_signal, number)
    await signalled.wait()
    with suppress(TimeoutError):
        await asyncio.wait_for(services.admission.drain(), services.settings.deadline_s + 2)
    await asyncio.sleep(_REPLY_S)
    lines.end()
