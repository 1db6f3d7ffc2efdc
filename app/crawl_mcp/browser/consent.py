"""Gets past a consent wall by refusing."""

import asyncio
from contextlib import suppress

import structlog

from crawl_mcp.browser.settle import Settler
from crawl_mcp.browser.snapshot import FRAME_TIMEOUT_S, readable_frames
from crawl_mcp.browser.tab import DocumentGoneError, Tab
from crawl_mcp.urls import loggable

# With more text than this beside it, the notice is a banner, and the page can be read as it is.
MAX_PROSE_BESIDE_WALL = 1000

log = structlog.get_logger()


async def refuse_consent(tab: Tab, settler: Settler) -> None:
    if tab.bodiless or not settler.probe.mentions_consent:
        return
    with suppress(DocumentGoneError):
        if await tab.ask(tab.page.main_frame, "proseBesideConsent") > MAX_PROSE_BESIDE_WALL:
            return
    for frame in readable_frames(tab):
        with suppress(DocumentGoneError, TimeoutError):
            if await asyncio.wait_for(tab.ask(frame, "hasRefusal"), FRAME_TIMEOUT_S):
                break
    else:
        return
    log.debug("consent_refused", url=loggable(tab.page.url))
    await settler.expect_change()
    with suppress(DocumentGoneError):
        await tab.ask(frame, "refuseConsent")
    await settler.settle()
