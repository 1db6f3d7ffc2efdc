"""The two HTTP clients, and which of them each site answers."""

import asyncio
from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import TYPE_CHECKING

from cachetools import TTLCache
from yarl import URL

from crawl_mcp.net.aiohttp_transport import AiohttpTransport
from crawl_mcp.net.certificates import Intermediates
from crawl_mcp.net.dial import Dialer
from crawl_mcp.net.guard import AddressGuard
from crawl_mcp.net.proxy import OutboundProxy
from crawl_mcp.net.transport import Transport
from crawl_mcp.urls import site_of

if TYPE_CHECKING:
    from crawl_mcp.net.chrome_transport import ChromeTransport

REMEMBER_S = 1800
_MAX_SITES = 10_000


class Transports:
    def __init__(
        self, guard: AddressGuard, proxy: OutboundProxy | None, download: Callable[[URL], Awaitable[bytes]]
    ) -> None:
        self._dialer = Dialer(guard, proxy)
        self.intermediates = Intermediates(self._dialer, download)
        self._aiohttp = AiohttpTransport(guard, proxy, self.intermediates)
        self._chrome: ChromeTransport | None = None
        self._sites_needing_chrome: TTLCache[str, bool] = TTLCache(_MAX_SITES, REMEMBER_S)

    def needs_chrome(self, url: URL) -> bool:
        return site_of(url) in self._sites_needing_chrome

    def remember_needs_chrome(self, url: URL) -> None:
        self._sites_needing_chrome[site_of(url)] = True

    async def get(self, *, as_chrome: bool) -> Transport:
        if not as_chrome:
            return self._aiohttp
        if not self._chrome:
            module = await asyncio.to_thread(import_module, "crawl_mcp.net.chrome_transport")
            self._chrome = self._chrome or module.ChromeTransport(self._dialer, self.intermediates)
        return self._chrome

    async def aclose(self) -> None:
        await self._aiohttp.aclose()
        if self._chrome:
            await self._chrome.aclose()
