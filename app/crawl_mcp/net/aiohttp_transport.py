"""The usual HTTP client: aiohttp, with pooled connections that the guard has checked."""

import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp
from aiohttp.connector import Connection
from yarl import URL

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.net import transport
from crawl_mcp.net.certificates import Intermediates, MissingIssuerError
from crawl_mcp.net.connectors import guarded_connector
from crawl_mcp.net.dial import CONNECT_TIMEOUT_S, connect_error
from crawl_mcp.net.guard import AddressGuard
from crawl_mcp.net.proxy import OutboundProxy
from crawl_mcp.net.transport import SILENCE_LIMIT_S, Reply, Request

_MAX_HEADER_BYTES = 256 * 1024
_MAX_HEADERS = 1024
# OpenSSL's codes for "unable to get local issuer certificate" and "unable to verify the first certificate".
_MISSING_ISSUER = (20, 21)


class AiohttpTransport:
    def __init__(
        self, guard: AddressGuard, proxy: OutboundProxy | None, intermediates: Intermediates
    ) -> None:
        self._intermediates = intermediates
        self._session = aiohttp.ClientSession(
            connector=guarded_connector(guard, proxy),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(
                total=None, sock_connect=CONNECT_TIMEOUT_S, sock_read=SILENCE_LIMIT_S
            ),
            max_line_size=_MAX_HEADER_BYTES,
            max_field_size=_MAX_HEADER_BYTES,
            max_headers=_MAX_HEADERS,
            auto_decompress=False,
            response_class=_ResetAwareResponse,
        )

    @asynccontextmanager
    async def send(self, request: Request) -> AsyncIterator[Reply]:
        url = request.url
        chain = self._intermediates.known_for(url)
        try:
            reply = await self._session.request(
                "GET" if request.body is None else "POST",
                url,
                headers=request.headers,
                data=request.body,
                allow_redirects=False,
                ssl=chain.context if chain else True,
            )
        except (aiohttp.ClientError, TimeoutError) as error:
            raise _translate(error, url) from error
        async with reply:
            yield Reply(reply.status, reply.headers, _chunks(reply, url))

    async def aclose(self) -> None:
        await self._session.close()


class _ResetAwareResponse(aiohttp.ClientResponse):
    """aiohttp takes a reset for the proper end of a body that has no stated length."""

    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        self._handler = connection.protocol
        return await super().start(connection)

    @property
    def was_reset(self) -> bool:
        delimited = "content-length" in self.headers or "transfer-encoding" in self.headers
        return not delimited and self._handler is not None and isinstance(self._handler.exception(), OSError)


async def _chunks(reply: aiohttp.ClientResponse, url: URL) -> AsyncIterator[bytes]:
    try:
        async for chunk in reply.content.iter_any():
            yield chunk
    except TimeoutError as error:
        raise transport.silence_error(url) from error
    except aiohttp.ClientError as error:
        raise transport.broken_body_error(url) from error
    if isinstance(reply, _ResetAwareResponse) and reply.was_reset:
        raise transport.broken_body_error(url)


def _translate(error: Exception, url: URL) -> CrawlError:
    if isinstance(error, aiohttp.InvalidURL):
        return CrawlError(ErrorCode.INVALID_URL, f"{url.host} is not a valid host. Check the URL.")
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        cause = error.certificate_error
        rejected = transport.certificate_error(url, getattr(cause, "verify_message", "not trusted"))
        is_missing = isinstance(cause, ssl.SSLCertVerificationError) and cause.verify_code in _MISSING_ISSUER
        return MissingIssuerError(rejected.code, rejected.message) if is_missing else rejected
    if isinstance(error, aiohttp.ClientSSLError):
        return transport.handshake_error(url)
    if isinstance(error, aiohttp.ClientConnectorError) and isinstance(error.os_error, ConnectionResetError):
        return transport.no_reply_error(url)
    if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
        return connect_error(url.host or "", url.port)
    return transport.silence_error(url) if isinstance(error, TimeoutError) else transport.no_reply_error(url)
