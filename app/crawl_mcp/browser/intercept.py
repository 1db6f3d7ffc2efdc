"""Edits a page's requests: skips what holds no text, and adds the caller's headers for one origin.

This uses the DevTools protocol because Playwright's routes carry added headers along redirects.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from playwright.async_api import CDPSession, Error
from yarl import URL

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.sessions.cookies import merge_cookie_headers
from crawl_mcp.urls import is_same_origin

_WITHOUT_TEXT = ("Image", "Media", "Font")
# A blank GIF. Pages answer a failed image by removing it or by trying again without end.
# It may be cached, so that the next page of a crawl need not ask us for the same logo.
_BLANK_IMAGE = {
    "responseCode": 200,
    "responseHeaders": [
        {"name": "Content-Type", "value": "image/gif"},
        {"name": "Cache-Control", "value": "max-age=600"},
    ],
    "body": "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7",
}


class Interceptor:
    def __init__(self, session: CDPSession) -> None:
        self.refusal: CrawlError | None = None
        self._session = session
        self._skipped: tuple[str, ...] = _WITHOUT_TEXT
        self._home = URL()
        self._headers: Mapping[str, str] = {}
        session.on("Fetch.requestPaused", self._on_paused)

    async def enable(self) -> None:
        patterns = [{"resourceType": kind} for kind in self._skipped]
        if self._headers:
            patterns.append({"urlPattern": f"*://{self._home.host_subcomponent}*"})
        await self._session.send("Fetch.enable", {"patterns": patterns})

    async def configure(self, url: str, headers: Mapping[str, str], load_images: bool) -> None:
        if headers or load_images:
            self._home = URL(url, encoded=True)
            self._headers = headers
            self._skipped = ("Media",) if load_images else _WITHOUT_TEXT
            await self.enable()

    async def _on_paused(self, event: dict[str, Any]) -> None:
        # The page, or the whole browser, may be gone by now.
        with suppress(Error):
            if event["resourceType"] not in self._skipped:
                await self._continue(event)
            elif event["resourceType"] == "Image":
                await self._answer("fulfillRequest", event, **_BLANK_IMAGE)
            else:
                await self._answer("failRequest", event, errorReason="BlockedByClient")

    async def _continue(self, event: dict[str, Any]) -> None:
        request = event["request"]
        is_home = self._headers and is_same_origin(self._home, URL(request["url"], encoded=True))
        added = self._headers if is_home else {}
        try:
            await self._answer("continueRequest", event, headers=_merge(request["headers"], added))
        except Error as error:
            if "header" in error.message.lower():
                self.refusal = CrawlError(
                    ErrorCode.INVALID_ARGUMENT,
                    "The browser will not send one of the `headers`. Leave out those that it sets itself, "
                    "such as Host and Content-Length.",
                )
            await self._answer("failRequest", event, errorReason="BlockedByClient")

    async def _answer(self, command: str, event: dict[str, Any], **details: object) -> None:
        await self._session.send(f"Fetch.{command}", {"requestId": event["requestId"], **details})


def _merge(own: Mapping[str, str], added: Mapping[str, str]) -> list[dict[str, str]]:
    """Added headers replace the browser's own, except that cookies the site has set since are kept."""
    merged = {name.lower(): {"name": name, "value": value} for name, value in own.items()}
    for name, value in added.items():
        if name.lower() == "cookie" and "cookie" in merged:
            value = merge_cookie_headers(value, merged["cookie"]["value"])
        merged[name.lower()] = {"name": name, "value": value}
    return list(merged.values())
