"""Blocking HTTP to the public engines, which tells a refusal from an empty answer."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import primp
from yarl import URL

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.search.engine import BlockedError, check_status, timed_out, unreachable, unreadable
from crawl_mcp.urls import registrable_domain

T = TypeVar("T")

_MAX_REDIRECTS = 5
_CHALLENGE_URL = re.compile(r"captcha|consent|guce\.", re.IGNORECASE)
_CHALLENGE_MARKUP = re.compile(
    r"""\b(?:id|class|action)=["'][^"'<>]{0,200}(?:captcha|anomaly|challenge-form|anubis_challenge)"""
)


def build_client(build: Callable[[], T]) -> T:
    """Calls `build`, and reports a failure as the bad proxy or certificate setting that it must be."""
    try:
        return build()
    except primp.BuilderError:
        message = "could not be asked (DDGS_PROXY or SSL_CERT_FILE is not valid)"
        raise CrawlError(ErrorCode.CONNECT_FAILED, message) from None


class EngineClient:
    """Replaces the HTTP client of a ddgs engine. Each search has its own."""

    def __init__(self, client: primp.Client) -> None:
        # primp refuses a change of settings while another thread has a request in flight.
        if client.follow_redirects:
            client.follow_redirects = False
        self._client = client
        self._last_body = ""

    def request(self, method: str, url: str, **options: Any) -> primp.Response:
        home = registrable_domain(URL(url).raw_host or "")
        for _ in range(_MAX_REDIRECTS):
            reply = self._send(method, url, options)
            if reply.status_code // 100 != 3 or "location" not in reply.headers:
                check_status(reply.status_code, reply.headers)
                return reply
            target = URL(url).join(URL(reply.headers["location"]))
            # This client is not guarded, so it never leaves the engine's own domain.
            if target.scheme != "https" or registrable_domain(target.raw_host or "") != home:
                raise BlockedError("a redirect to another site")
            if _CHALLENGE_URL.search(f"{target.host}{target.path}"):
                raise BlockedError("a bot check or consent page")
            url = str(target)
            options.pop("params", None)
            if reply.status_code not in (307, 308):
                method, options = "GET", {}
        raise unreadable()

    def check_not_challenged(self) -> None:
        """For a reply in which nothing was found: a bot check can come with status 200."""
        if _CHALLENGE_MARKUP.search(self._last_body):
            raise BlockedError("a bot check")

    def _send(self, method: str, url: str, options: dict[str, Any]) -> primp.Response:
        # The library's own messages are dropped, as they can quote the query and the proxy's password.
        try:
            reply = self._client.request(method, url, **options)
            self._last_body = reply.text
        except primp.TimeoutError:
            raise timed_out() from None
        except (primp.BodyError, primp.DecodeError):
            raise unreadable() from None
        except primp.PrimpError:
            raise unreachable() from None
        return reply
