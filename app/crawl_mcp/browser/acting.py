"""Taking one step on a page, with real input events."""

import asyncio
import re
from contextlib import suppress

from playwright.async_api import ElementHandle, Error

from crawl_mcp.browser.steps import MAX_WAIT_S, Step
from crawl_mcp.browser.tab import DocumentGoneError, Tab
from crawl_mcp.browser.targets import StepError, find_target, keep_in_tab
from crawl_mcp.errors import CrawlError
from crawl_mcp.urls import parse_url, resolve_link

FIND_TIMEOUT_S = 3
ACT_TIMEOUT_S = 4

_KEYS = {
    name.lower(): name
    for name in (
        *("Enter", "Tab", "Escape", "Space", "Backspace", "Delete", "Home", "End", "PageUp", "PageDown"),
        *("ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "Control", "Shift", "Alt", "Meta"),
    )
} | {"return": "Enter", "esc": "Escape", "ctrl": "Control", "cmd": "Meta"}
_STARTS_WITH_HOST = re.compile(
    r"(?:www\.[\w.-]+|[\w.-]+:\d+|\w[\w.-]*\.\w+(?=/)|[\w.-]+\.(?:com|org|net|io))(?:/|$)"
)
_OFF = ("", "false", "off", "no", "0")
# These fields silently drop a value in any other form.
_FORMS = {
    "date": "YYYY-MM-DD",
    "time": "HH:MM",
    "datetime-local": "YYYY-MM-DDTHH:MM",
    "month": "YYYY-MM",
    "week": "YYYY-Www",
}
_CHOOSE_OPTION = """(select, wanted) => {
    const fold = (text) => text.replace(/\\s+/g, " ").trim().toLowerCase();
    const by = (part) => [...select.options].find((option) => fold(option[part]) === fold(wanted));
    return (by("label") ?? by("value"))?.index;
}"""
# Keyed by a phrase of Playwright's error. Its messages are never passed on, as they quote the filled value.
_CAUSES = {
    "Unknown key": "That is not a key. Give one such as Enter, Tab or Control+a, and type text with fill.",
    "intercepts pointer events": "Something covers it. Close the banner or dialog first; see `controls`.",
    "not enabled": "It is disabled. An earlier field may need filling.",
    "not editable": "It is read-only.",
    "Cannot type text": "The field takes only a number.",
    "cannot be filled": "A field of that type cannot be filled.",
    "not an <input>": "It is not a field. See `controls`.",
}


async def locate(tab: Tab, step: Step) -> ElementHandle | None:
    """The step's target, if it has one. Nothing is done to the site yet."""
    tab.raise_if_failed()
    element = None
    if step.target and step.verb != "goto":
        timeout_s = (step.amount or MAX_WAIT_S) if step.verb == "wait" else FIND_TIMEOUT_S
        element = await find_target(tab, step, timeout_s)
    if step.verb in ("click", "press", "fill"):
        await keep_in_tab(tab)
    return element


async def perform(tab: Tab, step: Step, element: ElementHandle | None) -> None:
    """Raises StepError if the step did not act, or else what the tab has failed with."""
    for last_try in (False, True):
        try:
            await _perform(tab, step, element)
            return
        except Error as error:
            said = error.message
        tab.raise_if_failed()
        if _has_clicked(said):
            return
        # A page that redraws itself may replace the element between finding and using it.
        if last_try or "not attached" not in said:
            causes = (cause for words, cause in _CAUSES.items() if words in said)
            raise StepError(next(causes, "It is hidden, moving or gone. Try a wait step before it."))
        element = await locate(tab, step)


def _has_clicked(said: str) -> bool:
    """Whether Playwright's log ends in a click that was sent, after which the page was too busy to answer."""
    _, clicking, afterwards = said.rpartition("performing click action")
    return bool(clicking) and not any(
        words in afterwards for words in ("intercepts", "retrying", "did not change")
    )


async def _perform(tab: Tab, step: Step, element: ElementHandle | None) -> None:
    if element:
        await tab.unless_failed(_use(element, step), may_freeze=True)
    elif step.verb == "goto":
        await tab.go_to(_destination(tab.page.url, step.target or ""))
    elif step.verb == "press":
        await tab.unless_failed(tab.page.keyboard.press(_key(step.text)), may_freeze=True)
    elif step.verb == "scroll":
        with suppress(DocumentGoneError):
            await tab.ask(tab.page.main_frame, "scrollScreens", step.amount)
    else:
        await asyncio.sleep(step.amount)


def _destination(current_url: str, typed: str) -> str:
    """As in an address bar, "example.com/a" names a site. Anything else without a scheme is a link."""
    is_link = not _STARTS_WITH_HOST.match(typed)
    try:
        url = parse_url((resolve_link(current_url, typed) or typed) if is_link else typed)
    except CrawlError as error:
        raise StepError(error.message) from None
    if url.raw_user is not None or url.raw_password is not None:
        raise StepError("Give a user name and password in the call's own `url`, or in `headers`.")
    return str(url)


async def _use(element: ElementHandle, step: Step) -> None:
    timeout_ms = ACT_TIMEOUT_S * 1000
    if step.verb == "click":
        await element.click(timeout=timeout_ms, no_wait_after=True)
    elif step.verb == "press":
        await element.press(_key(step.text), timeout=timeout_ms, no_wait_after=True)
    elif step.verb == "scroll":
        await element.evaluate("element => element.scrollIntoView({block: 'center', behavior: 'instant'})")
    elif step.verb == "fill":
        await _fill(element, step.text, timeout_ms)


async def _fill(element: ElementHandle, text: str, timeout_ms: float) -> None:
    kind = await element.evaluate("element => (element.control ?? element).type ?? ''")
    if kind in ("checkbox", "radio"):
        await element.set_checked(text.strip().lower() not in _OFF, timeout=timeout_ms)
    elif kind.startswith("select"):
        if (index := await element.evaluate(_CHOOSE_OPTION, text)) is None:
            raise StepError("It has no such option. See `controls`.")
        await element.select_option(index=index, force=True, timeout=timeout_ms)
    else:
        await element.fill(text, timeout=timeout_ms)
        if kind in _FORMS and text.strip() and not await element.input_value():
            raise StepError(f"The field takes a value in the form {_FORMS[kind]}.")
        # Many search boxes listen for keys alone, and filling presses none.
        with suppress(Error):
            await element.dispatch_event("keyup")


def _key(chord: str) -> str:
    keys = (key.strip() for key in chord.split("+"))
    return chord if len(chord) == 1 else "+".join(_KEYS.get(key.lower(), key) for key in keys)
