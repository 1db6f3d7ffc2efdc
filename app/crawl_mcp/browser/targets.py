"""Finding the element that a step names, in any of a page's frames."""

import asyncio
import time
from contextlib import suppress
from importlib.resources import files

from playwright.async_api import ElementHandle, Error, Frame

from crawl_mcp.browser.snapshot import FRAME_TIMEOUT_S, MAX_FRAMES, is_readable
from crawl_mcp.browser.steps import Step
from crawl_mcp.browser.tab import Tab

MAX_CONTROLS = 30
MAX_LINKS = 15

_CONTROLS = f"({files(__package__).joinpath('controls.js').read_text('utf-8')})"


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


async def list_controls(tab: Tab, with_links: bool) -> list[str]:
    """Fields and buttons, which Markdown does not show. Links, which it does, can follow."""
    found = dict.fromkeys(line for lines in await _in_each_frame(tab, "list") for line in lines or ())
    links = [line for line in found if line.startswith("link:")]
    others = [line for line in found if not line.startswith("link:")]
    return others[:MAX_CONTROLS] + (links[:MAX_LINKS] if with_links else [])


async def _find_once(tab: Tab, step: Step) -> ElementHandle | None:
    script = f"([step, exactly]) => {_CONTROLS}(step).find(exactly)"
    for exactly in (True, False):
        for frame in _frames(tab):
            # A frame may be between documents, or frozen.
            with suppress(Error, TimeoutError):
                async with asyncio.timeout(None if frame is tab.page.main_frame else FRAME_TIMEOUT_S):
                    arguments = [{"verb": step.verb, "target": step.target}, exactly]
                    found = await tab.unless_failed(frame.evaluate_handle(script, arguments), may_freeze=True)
                    if element := found.as_element():
                        return element
                    if await found.json_value():
                        raise StepError("Several things have that text in part. Give the whole of one.")
    return None


async def _in_each_frame(tab: Tab, method: str) -> list[list[str] | None]:
    async def ask(frame: Frame) -> list[str] | None:
        lines = None
        with suppress(Error, TimeoutError):
            lines = await asyncio.wait_for(frame.evaluate(f"{_CONTROLS}({{}}).{method}()"), FRAME_TIMEOUT_S)
        return lines

    return await asyncio.gather(*map(ask, _frames(tab)))


def _frames(tab: Tab) -> list[Frame]:
    return [frame for frame in tab.page.frames if is_readable(frame)][: MAX_FRAMES + 1]
