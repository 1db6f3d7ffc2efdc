"""One visitor's requests: redirects, cookies, retries, and the change of client after a refusal."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, replace

import structlog
from multidict import CIMultiDict
from yarl import URL

from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.models import Response
from crawl_mcp.net.body import BodyReader
from crawl_mcp.net.certificates import MissingIssuerError
from crawl_mcp.net.encodings import UndecodableError
from crawl_mcp.net.guard import AddressGuard
from crawl_mcp.net.hosts import HostLimits
from crawl_mcp.net.identity import ACCEPT_MARKDOWN, names_chrome, request_headers
from crawl_mcp.net.retry import backoff_s, is_refusal, wait_before_retry_s
from crawl_mcp.net.transport import HandshakeError, Reply, Request, broken_body_error
from crawl_mcp.net.transports import Transports
from crawl_mcp.net.truncation import CUT_OFF, is_cut_off, partial_content_error
from crawl_mcp.sessions.cookies import CookieJar
from crawl_mcp.urls import is_same_origin, loggable, parse_url, resolve_link

MAX_REDIRECTS = 20
# Some bot filters leave a client waiting for ever. The second client then gets this long.
AFTER_SILENCE_S = 8
_REDIRECT_STATUSES = frozenset({301, 302, 303, 307, 308})
_BODY_ERRORS = (ErrorCode.TOO_LARGE, ErrorCode.UNSUPPORTED_CONTENT, ErrorCode.INCOMPLETE_BODY)

Headers = Iterable[tuple[str, str]]
Gate = Callable[[URL], Awaitable[None]]
"""Awaited before every request. It may delay the request, or refuse it by raising."""

log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Visitor:
    home: URL
    headers: tuple[tuple[str, str], ...]  # sent to the origin of `home` only
    cookies: CookieJar
    default_user_agent: str

    def own_headers(self, url: URL) -> CIMultiDict[str]:
        return CIMultiDict(self.headers if self.headers and is_same_origin(self.home, url) else ())

    def user_agent(self, url: URL) -> str:
        return self.own_headers(url).get("user-agent", self.default_user_agent)


class Visit:
    def __init__(
        self,
        transports: Transports,
        bodies: BodyReader,
        guard: AddressGuard,
        hosts: HostLimits,
        visitor: Visitor,
        deadline: Deadline,
        gate: Gate | None,
    ) -> None:
        self._transports = transports
        self._bodies = bodies
        self._guard = guard
        self._hosts = hosts
        self._visitor = visitor
        self._deadline = deadline
        self._gate = gate
        self._redirects = 0
        self._tried_chrome: set[URL] = set()
        self.prefers_markdown = False
        self.retries = True  # an API with a quota may ban a client that repeats a refused request
        # By URL, because a validator means nothing at any other hop of a redirect chain.
        self.conditions: dict[str, Headers] = {}

    async def get(self, url: URL, max_bytes: int | None = None) -> Response:
        """The last response of the redirect chain that starts at `url`, whatever its status."""
        return await self._follow_redirects(await self._get_with_either_client(url, max_bytes), max_bytes)

    async def get_again_as_chrome(self, refused: Response) -> Response | None:
        """For a refusal that only the page's text shows. None if the second client was tried, or fails."""
        response = await self._try_chrome(URL(refused.url, encoded=True), None, "refusing page")
        return response and await self._follow_redirects(response, None)

    async def post(self, url: URL, body: bytes, content_type: str) -> Response:
        """One request, with no retry. A redirect is returned, not followed."""
        headers = self._headers_for(url, as_chrome=False)
        headers["Content-Type"] = content_type
        return await self._send(Request(url, headers, body), None, as_chrome=False)

    def redirect(self, base: str, location: str) -> URL:
        """Where a redirect leads. Each one counts against the visit's limit."""
        self._redirects += 1
        if self._redirects > MAX_REDIRECTS:
            raise CrawlError(
                ErrorCode.TOO_MANY_REDIRECTS,
                f"The site redirected more than {MAX_REDIRECTS} times, probably in a loop. It may need a cookie.",
            )
        # Bytes that are not UTF-8 arrive as surrogates, and have to go back out as they came.
        escaped = "".join(f"%{ord(c) - 0xDC00:02X}" if "\udc80" <= c <= "\udcff" else c for c in location)
        try:
            return parse_url(resolve_link(base, escaped) or "").with_user(None)
        except CrawlError as error:
            raise CrawlError(
                error.code, f"The site redirected to an address that cannot be read. {error}"
            ) from None

    async def _follow_redirects(self, response: Response, max_bytes: int | None) -> Response:
        while _is_redirect(response):
            url = self.redirect(response.url, response.headers["location"])
            response = await self._get_with_either_client(url, max_bytes)
        return response

    async def _get_with_either_client(self, url: URL, max_bytes: int | None) -> Response:
        as_chrome = self._transports.needs_chrome(url) and names_chrome(self._visitor.user_agent(url))
        if as_chrome:
            self._tried_chrome.add(url)
        try:
            response = await self._get_with_retries(url, max_bytes, as_chrome=as_chrome)
        except CrawlError as error:
            was_dropped = isinstance(error, HandshakeError) or error.code is ErrorCode.BROKEN_RESPONSE
            was_ignored = error.code is ErrorCode.TIMEOUT and url.scheme == "https"
            # A new error, because it is kept with its page and this one's traceback holds the body.
            failure = CrawlError(error.code, error.message)
        else:
            if is_refusal(response):
                return await self._try_chrome(url, max_bytes, f"HTTP {response.status}") or response
            return response
        if was_dropped or was_ignored:
            limit_s = AFTER_SILENCE_S if was_ignored else None
            if second := await self._try_chrome(url, max_bytes, failure.code, limit_s):
                return second
        raise failure

    async def _try_chrome(
        self, url: URL, max_bytes: int | None, reason: str, limit_s: float | None = None
    ) -> Response | None:
        """Asks once with Chrome's handshake, unless we go by another name."""
        if not self.retries or url in self._tried_chrome or not names_chrome(self._visitor.user_agent(url)):
            return None
        self._tried_chrome.add(url)
        log.debug("retrying_as_chrome", url=loggable(str(url)), reason=reason)
        try:
            async with asyncio.timeout(limit_s):
                response = await self._get_with_retries(url, max_bytes, as_chrome=True)
        except (CrawlError, TimeoutError) as error:
            if isinstance(error, CrawlError) and _got_further(error):
                raise
            return None
        if not is_refusal(response):
            self._transports.remember_needs_chrome(url)
        return response

    async def _get_with_retries(self, url: URL, max_bytes: int | None, *, as_chrome: bool) -> Response:
        retries = 0
        while True:
            wait_s: float | None
            try:
                response = await self._get_once(url, max_bytes, as_chrome=as_chrome)
            except CrawlError as error:
                if retries or not self.retries or error.code is not ErrorCode.INCOMPLETE_BODY:
                    raise
                reason, wait_s = str(error.code), backoff_s(retries)
            else:
                reason = f"HTTP {response.status}"
                wait_s = wait_before_retry_s(response, retries, self._deadline.remaining_s)
                if response.incomplete and not retries:
                    reason, wait_s = "HTML cut off", backoff_s(retries)
                if wait_s is None or not self.retries:
                    return response
            log.debug("retrying_request", url=loggable(str(url)), reason=reason, wait_s=wait_s)
            await asyncio.sleep(wait_s)
            retries += 1

    async def _get_once(self, url: URL, max_bytes: int | None, *, as_chrome: bool) -> Response:
        request = Request(url, self._headers_for(url, as_chrome=as_chrome))
        response = await self._send(request, max_bytes, as_chrome=as_chrome)
        if "range" in request.headers:
            return response
        if partial := partial_content_error(response):
            raise partial
        return (
            replace(response, incomplete=CUT_OFF)
            if response.status == 200 and is_cut_off(response)
            else response
        )

    def _headers_for(self, url: URL, *, as_chrome: bool) -> CIMultiDict[str]:
        headers = request_headers(url, self._visitor.user_agent(url), as_chrome=as_chrome)
        if self.prefers_markdown and not as_chrome:
            headers["Accept"] = ACCEPT_MARKDOWN
        headers.update(self._visitor.own_headers(url))
        if cookies := self._visitor.cookies.header_for(url, headers.get("cookie", "")):
            headers["Cookie"] = cookies
        headers.update(list(self.conditions.get(str(url.with_fragment(None)), ())))
        return headers

    async def _send(self, request: Request, max_bytes: int | None, *, as_chrome: bool) -> Response:
        await self._bodies.aclose()
        # aiohttp asks the resolver, and so the guard, about names only.
        self._guard.check_literal(request.url.raw_host or "")
        if self._gate:
            await self._gate(request.url)
        try:
            return await self._exchange(request, max_bytes, as_chrome=as_chrome)
        except MissingIssuerError:
            if not await self._transports.intermediates.complete(request.url):
                raise
        return await self._exchange(request, max_bytes, as_chrome=as_chrome)

    async def _exchange(self, request: Request, max_bytes: int | None, *, as_chrome: bool) -> Response:
        url, transport = request.url, await self._transports.get(as_chrome=as_chrome)
        async with self._hosts.slot(url), transport.send(request) as reply:
            self._visitor.cookies.receive(url, reply.headers.getall("set-cookie", ()))
            head = Response(str(url), reply.status, _single_valued(reply), b"")
            try:
                return (
                    head
                    if _is_redirect(head)
                    else replace(head, body=await self._bodies.read(reply, max_bytes))
                )
            except UndecodableError as error:
                raise broken_body_error(url) from error


def _got_further(error: CrawlError) -> bool:
    """Whether the second client's error shows that it was let in, and so says more than the first one's refusal."""
    is_about_certificate = error.code is ErrorCode.TLS_FAILED and not isinstance(error, HandshakeError)
    return is_about_certificate or error.code in _BODY_ERRORS


def _is_redirect(response: Response) -> bool:
    return response.status in _REDIRECT_STATUSES and "location" in response.headers


def _single_valued(reply: Reply) -> dict[str, str]:
    headers = {name.lower(): value for name, value in reply.headers.items()}
    for name in ("cache-control", "vary"):
        if name in headers:
            headers[name] = ", ".join(reply.headers.getall(name))
    return headers
