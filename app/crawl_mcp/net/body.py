"""Reading response bodies within a limit for each, and a limit for all that are in flight."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack

import aiohttp
from aiohttp.connector import Connection

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.fair_semaphore import FairSemaphore
from crawl_mcp.net.encodings import UndecodableError, decode, layers_of

MAX_TEXT_BYTES = 25_000_000
MAX_FILE_BYTES = 50_000_000
# A body that grows past this waits for one of a few turns, and its sender waits with it.
LARGE_BODY_BYTES = 1_000_000
MAX_LARGE_BODIES = 12


def large_body_turns() -> FairSemaphore:
    return FairSemaphore(MAX_LARGE_BODIES, spare=MAX_LARGE_BODIES // 3)


class WatchedReply(aiohttp.ClientResponse):
    """aiohttp takes a reset for the proper end of a body that has no stated length."""

    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        self._line = connection.protocol
        return await super().start(connection)

    @property
    def was_reset(self) -> bool:
        delimited = "content-length" in self.headers or "transfer-encoding" in self.headers
        return not delimited and self._line is not None and isinstance(self._line.exception(), OSError)


class BodyReader:
    """Reads one visit's bodies. A large one keeps its turn until `aclose`, as the visit still holds it."""

    def __init__(self, turns: FairSemaphore) -> None:
        self._turns = turns
        self._held = AsyncExitStack()

    async def aclose(self) -> None:
        await self._held.aclose()

    async def read(self, reply: aiohttp.ClientResponse, max_bytes: int | None) -> bytes:
        """The limit holds for the bytes as sent and as decoded, so a compression bomb is cut short."""
        max_bytes = _limit(reply, max_bytes)
        layers = layers_of(",".join(reply.headers.getall("content-encoding", ())))
        body = await read_body(reply, max_bytes, self._take_turn)
        if not layers:
            return body
        try:
            decoded = None
            if len(body) <= LARGE_BODY_BYTES:
                decoded = decode(body, layers, min(max_bytes, LARGE_BODY_BYTES))
                if decoded is None:
                    await self._take_turn()
            if decoded is None:
                decoded = await asyncio.to_thread(decode, body, layers, max_bytes)
        except UndecodableError as error:
            raise aiohttp.ClientPayloadError from error
        if decoded is None:
            raise _too_large(max_bytes)
        return decoded

    async def _take_turn(self) -> None:
        await self._held.enter_async_context(self._turns)


async def read_body(
    reply: aiohttp.ClientResponse,
    max_bytes: int | None,
    on_large: Callable[[], Awaitable[None]] | None = None,
) -> bytes:
    """The bytes as the reply's session gives them."""
    max_bytes = _limit(reply, max_bytes)
    if (reply.content_length or 0) > max_bytes:
        raise _too_large(max_bytes)
    maybe_media = "content-encoding" not in reply.headers and reply.content_type.startswith(
        ("video/", "audio/")
    )
    chunks: list[bytes] = []
    size = 0
    async for chunk in reply.content.iter_any():
        # The type alone is not enough: many servers label TypeScript as video.
        if maybe_media and b"\0" in chunk:
            raise CrawlError(
                ErrorCode.UNSUPPORTED_CONTENT,
                f"The URL is a media file ({reply.content_type}), which has no text to read.",
            )
        size += len(chunk)
        if size > max_bytes:
            raise _too_large(max_bytes)
        if on_large and size - len(chunk) <= LARGE_BODY_BYTES < size:
            await on_large()
        chunks.append(chunk)
    if isinstance(reply, WatchedReply) and reply.was_reset:
        raise aiohttp.ClientPayloadError
    return b"".join(chunks)


def _limit(reply: aiohttp.ClientResponse, max_bytes: int | None) -> int:
    if max_bytes is not None:
        return max_bytes
    textual = reply.content_type.startswith("text/") or reply.content_type.endswith(("xml", "json"))
    return MAX_TEXT_BYTES if textual else MAX_FILE_BYTES


def _too_large(max_bytes: int) -> CrawlError:
    return CrawlError(
        ErrorCode.TOO_LARGE,
        f"The response is larger than the limit of {max_bytes / 1e6:g} MB, so it was not read.",
    )
