"""The guarded HTTP client, for every URL that a caller or a page supplies."""

from base64 import b64encode
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from yarl import URL

from crawl_mcp.deadline import Deadline
from crawl_mcp.models import Response
from crawl_mcp.net.body import BodyReader, large_body_slots
from crawl_mcp.net.certificates import COMPLETION_LIMIT_S, MAX_CERTIFICATE_BYTES
from crawl_mcp.net.guard import AddressGuard
from crawl_mcp.net.hosts import HostLimits
from crawl_mcp.net.identity import USER_AGENT
from crawl_mcp.net.proxy import OutboundProxy
from crawl_mcp.net.transports import Transports
from crawl_mcp.net.visit import Gate, Headers, Visit, Visitor
from crawl_mcp.sessions.cookies import CookieJar

__all__ = ["Gate", "HttpClient", "Visit", "split_credentials"]


def split_credentials(url: URL) -> tuple[URL, tuple[tuple[str, str], ...]]:
    """Move `user:password@` out of a URL and into a header, so that no result or log repeats it."""
    if url.raw_user is None and url.raw_password is None:
        return url, ()
    secret = b64encode(f"{url.user or ''}:{url.password or ''}".encode()).decode()
    return url.with_user(None), (("Authorization", f"Basic {secret}"),)


class HttpClient:
    def __init__(
        self,
        guard: AddressGuard,
        hosts: HostLimits,
        proxy: OutboundProxy | None = None,
        user_agent: str | None = None,
    ) -> None:
        self._guard = guard
        self._hosts = hosts
        self._user_agent = user_agent or USER_AGENT
        self._transports = Transports(guard, proxy, self._download_certificate)
        self._large_bodies = large_body_slots()

    @asynccontextmanager
    async def visit(
        self,
        home: URL,
        deadline: Deadline,
        headers: Headers = (),
        gate: Gate | None = None,
        cookies: CookieJar | None = None,
    ) -> AsyncIterator[Visit]:
        """Requests that share cookies with each other and with nobody else. `headers` go to `home` only."""
        visitor = Visitor(home, tuple(headers), CookieJar() if cookies is None else cookies, self._user_agent)
        async with aclosing(BodyReader(self._large_bodies)) as bodies:
            yield Visit(self._transports, bodies, self._guard, self._hosts, visitor, deadline, gate)

    async def get(
        self, url: URL, deadline: Deadline, headers: Headers = (), max_bytes: int | None = None
    ) -> Response:
        async with deadline.enforce(), self.visit(url, deadline, headers) as visit:
            return await visit.get(url, max_bytes)

    async def aclose(self) -> None:
        await self._transports.aclose()

    async def _download_certificate(self, url: URL) -> bytes:
        return (await self.get(url, Deadline(COMPLETION_LIMIT_S), max_bytes=MAX_CERTIFICATE_BYTES)).body
