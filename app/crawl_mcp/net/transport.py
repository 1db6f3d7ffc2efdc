"""One HTTP exchange, as either client library makes it, and the errors that both report."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from crawl_mcp.errors import CrawlError, ErrorCode

SILENCE_LIMIT_S = 25


@dataclass(frozen=True, slots=True)
class Request:
    url: URL
    headers: CIMultiDict[str]
    body: bytes | None = None  # makes it a POST


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: CIMultiDictProxy[str]
    chunks: AsyncIterator[bytes]  # the body as sent, still compressed


class Transport(Protocol):
    def send(self, request: Request) -> AbstractAsyncContextManager[Reply]:
        """Follows no redirect and keeps no cookie. Every failure, in the body too, is a CrawlError."""


def certificate_error(url: URL, reason: str) -> CrawlError:
    return CrawlError(
        ErrorCode.TLS_FAILED, f"The TLS certificate of {url.host} was rejected: {reason.rstrip('.')}."
    )


class HandshakeError(CrawlError):
    """TLS failed for a reason other than the certificate. Some sites end the handshake of unwanted clients."""


def handshake_error(url: URL) -> CrawlError:
    return HandshakeError(
        ErrorCode.TLS_FAILED, f"The TLS handshake with {url.host} failed. It may speak only http://."
    )


def silence_error(url: URL) -> CrawlError:
    return CrawlError(ErrorCode.TIMEOUT, f"{url.host} sent nothing for {SILENCE_LIMIT_S} s. Try again later.")


def no_reply_error(url: URL) -> CrawlError:
    return CrawlError(
        ErrorCode.BROKEN_RESPONSE, f"{url.host} closed the connection without a valid HTTP reply."
    )


def broken_body_error(url: URL) -> CrawlError:
    return CrawlError(
        ErrorCode.INCOMPLETE_BODY,
        f"The reply from {url.host} broke off or was wrongly encoded. Try again later.",
    )
