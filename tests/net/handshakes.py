"""A loopback HTTPS server that records each client's handshake, and can refuse clients by it."""

import asyncio
import ssl
import struct
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.events import RemoteSettingsChanged, RequestReceived, WindowUpdated

from tests.support.site import article

_GROUPS, _SIGNATURES, _ALPN, _VERSIONS = 10, 13, 16, 43
# These come and go with session resumption and the hello's length.
_PADDING, _PRE_SHARED_KEY = 21, 41


@dataclass
class Visitor:
    tls: dict
    http2: dict = field(default_factory=dict)
    headers: list = field(default_factory=list)


def _numbers(data):
    """16-bit codes, without the random GREASE ones."""
    return [code for (code,) in struct.iter_unpack(">H", data) if code & 0x0F0F != 0x0A0A]


def read_client_hello(record):
    """What a JA4 fingerprint is made of, and the key exchange groups."""
    at = 44 + record[43]
    size = int.from_bytes(record[at : at + 2])
    ciphers = _numbers(record[at + 2 : at + 2 + size])
    at += 2 + size
    at += 1 + record[at] + 2
    extensions = {}
    while at < len(record):
        kind, size = struct.unpack_from(">HH", record, at)
        if _numbers(record[at : at + 2]):
            extensions[kind] = record[at + 4 : at + 4 + size]
        at += 4 + size
    return {
        "ciphers": ciphers,
        "extensions": sorted(extensions.keys() - {_PADDING, _PRE_SHARED_KEY}),
        "groups": _numbers(extensions[_GROUPS][2:]),
        "signatures": _numbers(extensions[_SIGNATURES][2:]),
        "versions": _numbers(extensions[_VERSIONS][1:]),
        "alpn": extensions.get(_ALPN),
    }


class HandshakeSite:
    def __init__(self, context):
        self.origin = ""
        self.visitors = []  # one for each request
        self.admits = lambda visitor: True
        self.drops_hello = lambda tls: False
        self._context = context

    def _answer(self, visitor):
        self.visitors.append(visitor)
        return (200, article("Admitted").encode()) if self.admits(visitor) else (403, b"<h1>Forbidden</h1>")

    async def _serve(self, reader, writer):
        with suppress(OSError, EOFError):
            head = await reader.readexactly(5)
            hello = head + await reader.readexactly(int.from_bytes(head[3:]))
            if not self.drops_hello(tls := read_client_hello(hello)):
                stream = _TlsStream(self._context, reader, writer, hello)
                await stream.run(stream.tls.do_handshake)
                is_http2 = stream.tls.selected_alpn_protocol() == "h2"
                await (self._serve_http2 if is_http2 else self._serve_http1)(stream, tls)
        writer.close()

    async def _serve_http1(self, stream, tls):
        lines = (await stream.read()).decode().strip().split("\r\n")[1:]
        status, body = self._answer(Visitor(tls, headers=[tuple(line.split(": ", 1)) for line in lines]))
        head = f"HTTP/1.1 {status} X\r\nContent-Type: text/html\r\nConnection: close\r\nContent-Length: {len(body)}"
        stream.write(head.encode() + b"\r\n\r\n" + body)

    async def _serve_http2(self, stream, tls):
        connection = H2Connection(
            H2Configuration(client_side=False, header_encoding="latin-1", normalize_inbound_headers=False)
        )
        connection.initiate_connection()
        http2 = {}
        while data := await stream.read():
            for event in connection.receive_data(data):
                if isinstance(event, RemoteSettingsChanged):
                    http2["settings"] = [
                        (int(code), it.new_value) for code, it in event.changed_settings.items()
                    ]
                elif isinstance(event, WindowUpdated):
                    http2.setdefault("window", event.delta)
                elif isinstance(event, RequestReceived):
                    priority = event.priority_updated
                    priority = priority and (priority.weight, priority.exclusive)
                    status, body = self._answer(
                        Visitor(tls, http2 | {"priority": priority}, list(event.headers))
                    )
                    connection.send_headers(
                        event.stream_id, [(":status", str(status)), ("content-type", "text/html")]
                    )
                    connection.send_data(event.stream_id, body, end_stream=True)
            stream.write(connection.data_to_send())


class _TlsStream:
    """TLS over a stream whose first record has already been read."""

    def __init__(self, context, reader, writer, hello):
        self._reader, self._writer = reader, writer
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._incoming.write(hello)
        self.tls = context.wrap_bio(self._incoming, self._outgoing, server_side=True)

    async def run(self, step):
        while True:
            try:
                return step()
            except ssl.SSLWantReadError:
                pass
            finally:
                self._writer.write(self._outgoing.read())
            if not (data := await self._reader.read(65536)):
                raise EOFError
            self._incoming.write(data)

    async def read(self):
        return await self.run(lambda: self.tls.read(65536))

    def write(self, data):
        self.tls.write(data)
        self._writer.write(self._outgoing.read())


@asynccontextmanager
async def serve_handshakes(context):
    context.set_alpn_protocols(["h2", "http/1.1"])
    site, connections = HandshakeSite(context), set()
    listener = await asyncio.start_server(
        lambda *streams: connections.add(asyncio.create_task(site._serve(*streams))), "127.0.0.1", 0
    )
    site.origin = f"https://localhost:{listener.sockets[0].getsockname()[1]}"
    try:
        yield site
    finally:
        listener.close()
        for connection in connections:
            connection.cancel()
        await asyncio.gather(*connections, return_exceptions=True)
