"""Stands in for public HTTPS hosts: a CONNECT proxy that leads only to one TLS site on loopback."""

import asyncio
import os
import ssl
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from unittest.mock import patch

import aiohttp
import trustme

from tests.support.site import serve_site

DOMAINS = (
    *("duckduckgo.com", "startpage.com", "yahoo.com", "search.yahoo.com", "wikipedia.org", "bing.com"),
    *("openlibrary.org", "github.com", "githubusercontent.com", "stackexchange.com", "stackoverflow.com"),
    *("youtube.com", "youtu.be"),
)


@dataclass
class RemoteHosts:
    proxy_url: str = ""
    tunnels: list = field(default_factory=list)  # the head of every request to the proxy


@cache
def _authority():
    """One for the process, because the search engines' HTTP library reads its roots only once."""
    authority = trustme.CA()
    serving, trusting = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), ssl.create_default_context()
    authority.issue_cert(*DOMAINS, *(f"*.{domain}" for domain in DOMAINS)).configure_cert(serving)
    authority.configure_trust(trusting)
    return authority, serving, trusting


async def _pipe(reader, writer):
    with suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
    writer.close()


@asynccontextmanager
async def serve_remote_hosts(handler):
    """`handler` answers every request. Clients in this process trust the site until the block ends."""
    remote, writers = RemoteHosts(), []
    authority, serving, trusting = _authority()

    async def tunnel(reader, writer):
        writers.append(writer)
        with suppress(OSError, asyncio.IncompleteReadError):
            remote.tunnels.append((await reader.readuntil(b"\r\n\r\n")).decode())
            site_reader, site_writer = await asyncio.open_connection("127.0.0.1", site.port)
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await asyncio.gather(_pipe(reader, site_writer), _pipe(site_reader, writer))

    async with serve_site(ssl_context=serving) as site:
        site.handle("*", handler)
        proxy = await asyncio.start_server(tunnel, "127.0.0.1", 0)
        remote.proxy_url = f"http://127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
        with (
            authority.cert_pem.tempfile() as roots,
            patch.dict(os.environ, SSL_CERT_FILE=roots),
            patch.object(aiohttp.connector, "_SSL_CONTEXT_VERIFIED", trusting),
        ):
            try:
                yield remote
            finally:
                proxy.close()
                for writer in writers:
                    writer.close()
