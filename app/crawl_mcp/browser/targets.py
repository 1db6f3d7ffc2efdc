"""Finding the element that a step names, in any of a page's frames."""

import asyncio
import time
from contextlib import suppress
from typing import Any

from playwright.async_api import ElementHandle, Error, Frame

from crawl_mcp.browser.controls import Control, choose_controls
from crawl_mcp.browser.page_scripts import EXPORTS
from crawl_mcp.browser.snapshot import FRAME_TIMEOUT_S, readable_frames
from crawl_mcp.browser.steps import Step
from crawl_mcp.browser.tab import DocumentGoneError, Tab


class StepError(Exception):
    """Why a step could not be taken, in words that follow its name."""


async def find_target(tab: Tab, step: Step, timeout_s: float) -> ElementHandle:
    give_up_at = time.monotonic() + timeout_s
    while not (element := await _find_once(tab, step)):
        if time.monotonic() > give_up_at:
            what = "No visible field" if step.verb == "fill" else "Nothing visible"
            raise StepError(f"{what} has that text or label, or matches it as CSS. See `controls`.")
        await asyncio.sleep(0.15)
    return element


async def keep_in_tab(tab: Tab) -> None:
    await _in_each_frame(tab, "stayInTab")


async def is_password_field(tab: Tab, element: ElementHandle) -> bool:
    script = f"(element) => {EXPORTS}.isPassword(element.control ?? element)"
    try:
        return bool(await tab.unless_failed(element.evaluate(script), may_freeze=True))
    except Error:
        return True


async def list_controls(tab: Tab, with_links: bool) -> list[str]:
    found = await _in_each_frame(tab, "listControls")
    return choose_controls([Control(**fields) for listed in found for fields in listed or ()], with_links)


async def _find_once(tab: Tab, step: Step) -> ElementHandle | None:
    script = f"(values) => {EXPORTS}.findTarget(...values)"
    for exactly in (True, False):
        for frame in readable_frames(tab):
            # A frame may be between documents, or frozen.
            with suppress(Error, TimeoutError):
                async with asyncio.timeout(None if frame is tab.page.main_frame else FRAME_TIMEOUT_S):
                    arguments = [step.verb, step.target, exactly]
                    found = await tab.unless_failed(frame.evaluate_handle(script, arguments), may_freeze=True)
                    if element := found.as_element():
                        return element
                    if await found.json_value():
                        raise StepError("Several things have that text in part. Give the whole of one.")
    return None


async def _in_each_frame(tab: Tab, method: str) -> list[Any]:
    async def ask(frame: Frame) -> Any:
        with suppress(DocumentGoneError, TimeoutError):
            return await asyncio.wait_for(tab.ask(frame, method), FRAME_TIMEOUT_S)

    return await asyncio.gather(*map(ask, readable_frames(tab)))
