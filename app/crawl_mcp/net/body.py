"""Reading response bodies within a limit for each, and a limit for all that are in flight."""

import asyncio
from contextlib import AsyncExitStack

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.fair_semaphore import FairSemaphore
from crawl_mcp.models import media_type_of
from crawl_mcp.net.encodings import decode, layers_of
from crawl_mcp.net.transport import Reply

MAX_TEXT_BYTES = 25_000_000
MAX_FILE_BYTES = 50_000_000
# A body that grows past this is not read further until it has one of a few slots.
LARGE_BODY_BYTES = 1_000_000
MAX_LARGE_BODIES = 12


def large_body_slots() -> FairSemaphore:
    return FairSemaphore(MAX_LARGE_BODIES, spare=MAX_LARGE_BODIES // 3)


class BodyReader:
    """Reads one visit's bodies. A large one keeps its slot until `aclose`, because it is still in memory."""

    def __init__(self, slots: FairSemaphore) -> None:
        self._slots = slots
        self._held = AsyncExitStack()

    async def aclose(self) -> None:
        await self._held.aclose()

    async def read(self, reply: Reply, max_bytes: int | None) -> bytes:
        """The limit holds for the bytes as sent and as decoded, so a compression bomb is cut short.

        Raises UndecodableError for a damaged compressed stream.
        """
        media_type = media_type_of(reply.headers)
        max_bytes = _default_limit(media_type) if max_bytes is None else max_bytes
        body = await self._read_as_sent(reply, media_type, max_bytes)
        if not (layers := layers_of(",".join(reply.headers.getall("content-encoding", ())))):
            return body
        decoded = None
        if len(body) <= LARGE_BODY_BYTES:
            decoded = decode(body, layers, min(max_bytes, LARGE_BODY_BYTES))
            if decoded is None:
                await self._take_slot()
        if decoded is None:
            decoded = await asyncio.to_thread(decode, body, layers, max_bytes)
        if decoded is None:
            raise _too_large(max_bytes)
        return decoded

    async def _read_as_sent(self, reply: Reply, media_type: str, max_bytes: int) -> bytes:
        stated_length = reply.headers.get("content-length", "")
        if stated_length.isdecimal() and float(stated_length) > max_bytes:
            raise _too_large(max_bytes)
        maybe_media = "content-encoding" not in reply.headers and media_type.startswith(("video/", "audio/"))
        chunks: list[bytes] = []
        size = 0
        async for chunk in reply.chunks:
            # The type alone is not enough: many servers label TypeScript as video.
            if maybe_media and b"\0" in chunk:
                raise CrawlError(
                    ErrorCode.UNSUPPORTED_CONTENT,
                    f"The URL is a media file ({media_type[:100]}), which has no text to read.",
                )
            size += len(chunk)
            if size > max_bytes:
                raise _too_large(max_bytes)
            if size - len(chunk) <= LARGE_BODY_BYTES < size:
                await self._take_slot()
            chunks.append(chunk)
        return b"".join(chunks)

    async def _take_slot(self) -> None:
        await self._held.enter_async_context(self._slots)


def _default_limit(media_type: str) -> int:
    textual = media_type.startswith("text/") or media_type.endswith(("xml", "json"))
    return MAX_TEXT_BYTES if textual else MAX_FILE_BYTES


def _too_large(max_bytes: int) -> CrawlError:
    return CrawlError(
        ErrorCode.TOO_LARGE,
        f"The response is larger than the limit of {max_bytes / 1e6:g} MB, so it was not read.",
    )
