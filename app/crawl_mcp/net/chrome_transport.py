"""The second HTTP client: curl with Chrome's TLS handshake and HTTP/2 settings.

curl opens its own sockets, so it goes through the guard proxy. Importing this module loads curl.
"""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, closing

from curl_cffi import AsyncCurl, Curl, CurlECode, CurlError, CurlMOpt, CurlOpt
from curl_cffi.curl import CURL_WRITEFUNC_PAUSE
from multidict import CIMultiDict, CIMultiDictProxy

from crawl_mcp.errors import CrawlError
from crawl_mcp.net import transport
from crawl_mcp.net.certificates import Intermediates
from crawl_mcp.net.dial import CONNECT_TIMEOUT_S, Dialer, connect_error
from crawl_mcp.net.guard_proxy import MAX_TUNNELS, GuardProxy
from crawl_mcp.net.identity import CURL_PROFILE
from crawl_mcp.net.transport import SILENCE_LIMIT_S, Reply, Request

# After this long with no request, the connections and the proxy's port are closed.
IDLE_S = 30
# A transfer pauses while this much of it waits to be read.
_BUFFER_BYTES = 256 * 1024
_RESUME = 0
_NOT_CONNECTED = (CurlECode.PROXY, CurlECode.COULDNT_CONNECT, CurlECode.OPERATION_TIMEDOUT)


class ChromeTransport:
    def __init__(self, dialer: Dialer, intermediates: Intermediates) -> None:
        self._dialer = dialer
        self._intermediates = intermediates
        self._pool: _Pool | None = None
        self._lock = asyncio.Lock()
        self._requests = 0
        self._idle_timer: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def send(self, request: Request) -> AsyncIterator[Reply]:
        chain = self._intermediates.known_for(request.url)
        async with self._use_pool() as pool:
            with closing(_Transfer(pool, request, chain.bundle if chain else None)) as transfer:
                yield await transfer.reply()

    async def aclose(self) -> None:
        await self._close_pool(self._idle_timer)

    @asynccontextmanager
    async def _use_pool(self) -> AsyncIterator["_Pool"]:
        async with self._lock:
            if self._idle_timer:
                self._idle_timer.cancel()
            pool = self._pool = self._pool or await _Pool.open(self._dialer)
            self._requests += 1
        try:
            yield pool
        finally:
            self._requests -= 1
            if not self._requests:
                self._idle_timer = asyncio.create_task(self._close_when_idle())

    async def _close_when_idle(self) -> None:
        await asyncio.sleep(IDLE_S)
        await self._close_pool()

    async def _close_pool(self, timer: asyncio.Task[None] | None = None) -> None:
        async with self._lock:
            if timer:
                timer.cancel()
            pool, self._pool = self._pool, None
            if pool:
                await pool.aclose()


class _Pool:
    """curl's open connections, and the proxy that they go through."""

    def __init__(self, proxy: GuardProxy, proxy_url: str) -> None:
        self.proxy = proxy
        # The "h" leaves names to the proxy, and so to the guard.
        self.proxy_url = proxy_url.replace("socks5:", "socks5h:")
        self.curl = AsyncCurl()
        self.curl.setopt(CurlMOpt.MAX_TOTAL_CONNECTIONS, MAX_TUNNELS // 2)  # type: ignore[no-untyped-call]

    @classmethod
    async def open(cls, dialer: Dialer) -> "_Pool":
        proxy = GuardProxy(dialer, max_bytes=None)
        return cls(proxy, await proxy.start())

    async def aclose(self) -> None:
        async with aclosing(self.proxy):
            await self.curl.close()  # type: ignore[no-untyped-call]


class _Transfer:
    """Turns curl's callbacks into a reply whose body is read at the reader's pace."""

    def __init__(self, pool: _Pool, request: Request, ca_bundle: bytes | None) -> None:
        self._pool = pool
        self._url = request.url
        self._status = 0
        self._headers: CIMultiDict[str] = CIMultiDict()
        self._has_headers = False
        self._buffer = bytearray()
        self._is_paused = False
        self._progress = asyncio.Event()
        self._handle = _handle_for(request, pool.proxy_url, ca_bundle)
        self._handle.setopt(CurlOpt.HEADERFUNCTION, self._on_header)
        self._handle.setopt(CurlOpt.WRITEFUNCTION, self._on_body)
        self._done: asyncio.Future[None] = pool.curl.add_handle(self._handle)
        self._done.add_done_callback(lambda _: self._progress.set())

    async def reply(self) -> Reply:
        while not self._has_headers:
            if self._done.done():
                raise self._error_before_reply()
            await self._wait()
        return Reply(self._status, CIMultiDictProxy(self._headers), self._chunks())

    def close(self) -> None:
        if not self._done.done():
            self._pool.curl.remove_handle(self._handle)
        elif not self._done.cancelled():
            # Marks the error as seen, so that asyncio does not log it.
            self._done.exception()
        self._handle.close()

    async def _chunks(self) -> AsyncIterator[bytes]:
        while self._buffer or not self._done.done():
            if self._buffer:
                chunk, self._buffer = bytes(self._buffer), bytearray()
                yield chunk
            elif self._is_paused:
                self._resume()
            else:
                await self._wait()
        if self._done.exception():
            raise transport.broken_body_error(self._url)

    def _resume(self) -> None:
        self._is_paused = False
        try:
            self._handle.pause(_RESUME)
        except CurlError as error:
            raise transport.broken_body_error(self._url) from error

    async def _wait(self) -> None:
        self._progress.clear()
        try:
            await asyncio.wait_for(self._progress.wait(), SILENCE_LIMIT_S)
        except TimeoutError:
            raise transport.silence_error(self._url) from None

    def _on_header(self, line: bytes) -> int:
        text = line.decode(errors="surrogateescape").strip()
        if self._has_headers:
            pass  # Trailers.
        elif text.startswith("HTTP/"):
            self._status, self._headers = int(text.split()[1]), CIMultiDict()
        elif text:
            name, _, value = text.partition(":")
            self._headers.add(name, value.strip())
        else:
            self._has_headers = self._status >= 200
        self._progress.set()
        return len(line)

    def _on_body(self, data: bytes) -> int:
        self._progress.set()
        if len(self._buffer) >= _BUFFER_BYTES:
            self._is_paused = True
            return CURL_WRITEFUNC_PAUSE
        self._buffer += data
        return len(data)

    def _error_before_reply(self) -> CrawlError:
        url, error = self._url, self._done.exception()
        code = error.code if isinstance(error, CurlError) else None
        if code in _NOT_CONNECTED:
            refusal = self._pool.proxy.failures.pop((url.raw_host or "", url.port or 0), None)
            return refusal or connect_error(url.host or "", url.port)
        if code == CurlECode.PEER_FAILED_VERIFICATION:
            return transport.certificate_error(url, "not trusted")
        if code == CurlECode.SSL_CONNECT_ERROR:
            return transport.handshake_error(url)
        return transport.no_reply_error(url)


def _handle_for(request: Request, proxy_url: str, ca_bundle: bytes | None) -> Curl:
    handle = Curl()
    handle.impersonate(CURL_PROFILE, default_headers=False)
    # "Name;" is how curl is told to send an empty value.
    lines = [f"{name}: {value}" if value else f"{name};" for name, value in request.headers.items()]
    if request.url.scheme == "https" and "priority" not in request.headers:
        lines.append("Priority: u=0, i")
    options = {
        CurlOpt.URL: str(request.url.with_fragment(None)),
        CurlOpt.PATH_AS_IS: 1,
        CurlOpt.HTTPHEADER: [line.encode(errors="surrogateescape") for line in lines],
        CurlOpt.PROXY: proxy_url,
        # Without this, NO_PROXY in the environment would let curl go around the guard.
        CurlOpt.NOPROXY: "",
        CurlOpt.CONNECTTIMEOUT: 2 * CONNECT_TIMEOUT_S,
        CurlOpt.HTTP_CONTENT_DECODING: 0,
    }
    if request.body is not None:
        options |= {CurlOpt.POSTFIELDSIZE: len(request.body), CurlOpt.POSTFIELDS: request.body}
    if ca_bundle:
        options[CurlOpt.CAINFO_BLOB] = ca_bundle
    elif ca_folder := ssl.get_default_verify_paths().capath:
        options[CurlOpt.CAPATH] = ca_folder
    for option, value in options.items():
        handle.setopt(option, value)
    return handle
