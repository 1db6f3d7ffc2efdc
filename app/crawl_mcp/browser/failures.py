"""Translates Chromium's failures into our errors."""

import re

from yarl import URL

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.net.guard_proxy import MAX_RELAYED_BYTES, GuardProxy


class BrowserStoppedError(CrawlError):
    """The browser died through no fault of the page, so the read can be retried."""


def browser_stopped() -> CrawlError:
    return BrowserStoppedError(
        ErrorCode.BROWSER_FAILED, "The browser stopped while reading the page. Try again."
    )


def page_crashed() -> CrawlError:
    return CrawlError(
        ErrorCode.BROWSER_FAILED,
        "The page crashed in the browser, most likely by running out of memory. Try it without the browser.",
    )


def page_frozen() -> CrawlError:
    return CrawlError(
        ErrorCode.TIMEOUT,
        "The page's scripts kept the browser too busy to read it. Try it without the browser.",
    )


def page_unreadable() -> CrawlError:
    return CrawlError(
        ErrorCode.BROWSER_FAILED, "The page's scripts kept it from being read. Try it without the browser."
    )


def broke_off() -> CrawlError:
    return CrawlError(
        ErrorCode.INCOMPLETE_BODY, "The page broke off or was wrongly encoded. Try again later."
    )


def still_arriving() -> CrawlError:
    return CrawlError(
        ErrorCode.INCOMPLETE_BODY, "The site was still sending the page when time ran out. Try again later."
    )


def too_many_redirects() -> CrawlError:
    return CrawlError(
        ErrorCode.TOO_MANY_REDIRECTS, "The page keeps redirecting. It may need a sign-in; check the URL."
    )


def navigation_error(url: str, failure: str, proxy: GuardProxy) -> CrawlError:
    """Why a document did not load, from Chromium's `net::ERR_...` text and what the proxy saw."""
    target = URL(url, encoded=True)
    host = target.raw_host or "The site"
    reason = found[0] if (found := re.search(r"ERR_\w+", failure)) else "no reason given"
    if proxy.exhausted:
        return CrawlError(
            ErrorCode.TOO_LARGE, f"The page loads more than the limit of {MAX_RELAYED_BYTES // 10**6} MB."
        )
    if refusal := proxy.failures.get((host, target.port or 0)):
        return refusal
    if "CERT" in reason or "SSL" in reason:
        return CrawlError(
            ErrorCode.TLS_FAILED,
            f"No secure connection to {host} could be made ({reason}). Check the URL and its certificate.",
        )
    if reason == "ERR_TOO_MANY_REDIRECTS":
        return too_many_redirects()
    if reason in ("ERR_UNSAFE_REDIRECT", "ERR_UNKNOWN_URL_SCHEME", "ERR_INVALID_REDIRECT"):
        return CrawlError(ErrorCode.INVALID_URL, "The page redirects to something other than an http(s) URL.")
    if reason == "ERR_UNSAFE_PORT":
        return CrawlError(
            ErrorCode.CONNECT_FAILED, f"Browsers refuse port {target.port}. Try it without the browser."
        )
    if "TIMED_OUT" in reason:
        return CrawlError(ErrorCode.TIMEOUT, f"{host} did not answer in time. Try again later.")
    return CrawlError(
        ErrorCode.BROKEN_RESPONSE, f"{host} sent no answer that the browser could read ({reason}). Try again."
    )
