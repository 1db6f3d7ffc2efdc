"""Completes a certificate chain whose server leaves out the intermediates, as browsers do.

A certificate names the URL of its issuer's. What comes from there is used only once the whole chain has been
verified up to a trusted root, and only for that host.
"""

import asyncio
import ssl
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import structlog
from cachetools import TTLCache
from yarl import URL

from crawl_mcp.cache.single_flight import SingleFlight
from crawl_mcp.errors import CrawlError
from crawl_mcp.net.dial import Dialer
from crawl_mcp.urls import parse_url

MAX_INTERMEDIATES = 3
MAX_CERTIFICATE_BYTES = 64_000
COMPLETION_LIMIT_S = 10
_KEEP_S = 3600
_MAX_HOSTS = 64

log = structlog.get_logger()


class MissingIssuerError(CrawlError):
    """The server's certificates lead to no trusted root."""


@dataclass(frozen=True, slots=True)
class CompletedChain:
    """The trusted roots and one host's intermediates, in the form that each client takes."""

    context: ssl.SSLContext
    bundle: bytes


class Intermediates:
    def __init__(self, dialer: Dialer, download: Callable[[URL], Awaitable[bytes]]) -> None:
        self._dialer = dialer
        self._download = download
        self._chains: TTLCache[URL, CompletedChain] = TTLCache(_MAX_HOSTS, _KEEP_S)
        self._single_flight: SingleFlight[bool] = SingleFlight()

    def known_for(self, url: URL) -> CompletedChain | None:
        return self._chains.get(url.origin()) if self._chains else None

    async def complete(self, url: URL) -> bool:
        """Whether the host's missing intermediates were found, so that a new request will succeed."""
        return await self._single_flight.run(url.origin(), lambda: self._complete(url.origin()))

    async def _complete(self, origin: URL) -> bool:
        from crawl_mcp.net.chain_building import ChainBuilder

        try:
            async with asyncio.timeout(COMPLETION_LIMIT_S):
                builder = await asyncio.to_thread(
                    ChainBuilder, origin.raw_host or "", await self._leaf(origin)
                )
                for _ in range(MAX_INTERMEDIATES):
                    issuer_url = parse_url(builder.next_issuer_url()).with_user(None)
                    if bundle := builder.add(await self._download(issuer_url)):
                        self._chains[origin] = await asyncio.to_thread(_trusting, bundle)
                        log.debug("certificate_chain_completed", host=origin.raw_host)
                        return True
        except (CrawlError, OSError, ValueError) as error:
            log.debug("certificate_chain_not_completed", host=origin.raw_host, cause=type(error).__name__)
        return False

    async def _leaf(self, origin: URL) -> bytes:
        """The host's own certificate. Nothing is sent over this unverified connection."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        host = origin.raw_host or ""
        connection, _ = await asyncio.get_running_loop().create_connection(
            asyncio.Protocol,
            sock=await self._dialer.connect(host, origin.port or 0),
            ssl=context,
            server_hostname=host.rstrip("."),
        )
        try:
            return connection.get_extra_info("ssl_object").getpeercert(binary_form=True) or b""
        finally:
            connection.abort()


def _trusting(bundle: bytes) -> CompletedChain:
    context = ssl.create_default_context(cadata=bundle.decode())
    context.set_alpn_protocols(["http/1.1"])
    return CompletedChain(context, bundle)
