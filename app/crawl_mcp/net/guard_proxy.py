"""A loopback proxy that dials through the address guard, for Chromium and curl, which open their own sockets.

It speaks SOCKS5, so HTTP, TLS and WebSockets are all plain tunnels, the client resolves no name itself,
and a refusal is a network error that cannot be mistaken for the site's own answer.
"""

import asyncio
import ipaddress
import socket
import struct
from contextlib import suppress

from crawl_mcp.errors import CrawlError
from crawl_mcp.net.dial import Dialer

MAX_RELAYED_BYTES = 200_000_000
MAX_TUNNELS = 256

_CHUNK_BYTES = 256 * 1024
_NO_LINGER = struct.pack("ii", 1, 0)
_NO_AUTHENTICATION = b"\x05\x00"
_CONNECT = b"\x05\x01\x00"
_ADDRESS_BYTES = {1: 4, 4: 16}  # by address type; the only other type is a name
_GRANTED = b"\x05\x00\x00\x01" + bytes(6)
_REFUSED = b"\x05\x02\x00\x01" + bytes(6)


class GuardProxy:
    """Each browser tab has its own, so that the failures, the byte count and the connections are that tab's."""

    def __init__(self, dialer: Dialer, max_bytes: int | None = MAX_RELAYED_BYTES) -> None:
        self._max_bytes = max_bytes
        self.failures: dict[tuple[str, int], CrawlError] = {}
        self._dialer = dialer
        self._relayed_bytes = 0
        self._server: asyncio.Server | None = None
        self._tunnels: set[asyncio.Task[None]] = set()

    @property
    def exhausted(self) -> bool:
        return self._max_bytes is not None and self._relayed_bytes > self._max_bytes

    async def start(self) -> str:
        """Listen, and return the proxy's URL."""
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        return f"socks5://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    def reset(self) -> None:
        """Forget failures and the byte count, before the tab's next page."""
        self.failures.clear()
        self._relayed_bytes = 0

    async def aclose(self) -> None:
        if self._server:
            self._server.close()
        for tunnel in self._tunnels:
            tunnel.cancel()
        await asyncio.gather(*self._tunnels, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._tunnels) >= MAX_TUNNELS:
            writer.close()
            return
        tunnel = asyncio.create_task(self._serve(reader, writer))
        self._tunnels.add(tunnel)
        tunnel.add_done_callback(self._tunnels.discard)
        tunnel.add_done_callback(lambda _: writer.close())

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, EOFError):
            _, method_count = await reader.readexactly(2)
            await reader.readexactly(method_count)
            writer.write(_NO_AUTHENTICATION)
            if await reader.readexactly(3) != _CONNECT:
                writer.write(_REFUSED)
                return
            host = await _read_host(reader)
            port = int.from_bytes(await reader.readexactly(2))
            try:
                site = await self._dialer.connect(host, port)
            except CrawlError as error:
                self.failures[host, port] = error
                writer.write(_REFUSED)
                return
            await self._relay(reader, writer, site)

    async def _relay(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, site: socket.socket
    ) -> None:
        site_reader, site_writer = await asyncio.open_connection(sock=site)
        upload = asyncio.create_task(self._copy(reader, site_writer))
        try:
            writer.write(_GRANTED)
            await self._copy(site_reader, writer)
        finally:
            upload.cancel()
            site_writer.transport.abort()

    async def _copy(self, source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        ended = False
        with suppress(OSError):
            while (chunk := await source.read(_CHUNK_BYTES)) and not (self.exhausted or sink.is_closing()):
                self._relayed_bytes += len(chunk)
                sink.write(chunk)
                await sink.drain()
            ended = not chunk
        if not ended and not sink.is_closing():
            # Passed on as a reset: a clean close would tell the client that a body of no stated length is whole.
            with suppress(OSError):
                sink.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _NO_LINGER)
        sink.close()


async def _read_host(reader: asyncio.StreamReader) -> str:
    (address_type,) = await reader.readexactly(1)
    if address_type in _ADDRESS_BYTES:
        return str(ipaddress.ip_address(await reader.readexactly(_ADDRESS_BYTES[address_type])))
    (name_length,) = await reader.readexactly(1)
    return (await reader.readexactly(name_length)).decode("latin-1")
