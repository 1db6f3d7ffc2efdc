"""browse_page."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

from pydantic import Field, model_validator

from crawl_mcp.answer.page_object import Json
from crawl_mcp.answer.view import View
from crawl_mcp.browser.steps import MAX_SCREENS, MAX_STEPS, MAX_WAIT_S, BrowseResult, Step, Verb
from crawl_mcp.errors import CrawlError, ErrorCode, NotAWebPageError
from crawl_mcp.extract.images import bounded_image
from crawl_mcp.models import ExtractOptions, Image, Page, ReadRequest
from crawl_mcp.net.client import split_credentials
from crawl_mcp.tools.arguments import Arguments
from crawl_mcp.tools.page_reply import show_page
from crawl_mcp.tools.parameters import Content, Headers, Links, MaxChars, Query, Selector, Session, Url
from crawl_mcp.tools.tool import Call, Reply, Tool
from crawl_mcp.urls import as_asked, parse_url

# The names that models know from other browser tools.
_SYNONYMS = {
    "type": "action",
    "selector": "target",
    "key": "value",
    "seconds": "value",
    "direction": "value",
    "url": "target",
}
_TO_ACT_ON = (ErrorCode.LOGIN_WALL, ErrorCode.CONSENT_WALL, ErrorCode.EMPTY_PAGE)
_SCREENS = {"": MAX_SCREENS, "bottom": MAX_SCREENS, "down": 1, "up": -1, "top": -math.inf}


class Action(Arguments):
    action: Verb = Field(description="What to do.")
    target: str | None = Field(
        None,
        max_length=2000,
        description="Visible text, field label or CSS selector; first match. goto: a URL.",
    )
    value: str | None = Field(
        None,
        max_length=20_000,
        description="fill: text or option. press: key, e.g. Enter. scroll: bottom (default), top, down, up. "
        f"wait: seconds, at most {MAX_WAIT_S}.",
    )

    @model_validator(mode="before")
    @classmethod
    def _accept_synonyms(cls, sent: Any) -> Any:
        if not isinstance(sent, dict):
            return sent
        named = {_SYNONYMS.get(name, name): value for name, value in sent.items()}
        named["action"] = verb = str(named.get("action", "")).strip().lower()
        if "text" in named:
            named["value" if verb == "fill" else "target"] = named.pop("text")
        if verb == "goto" and not named.get("target"):
            named["target"] = named.pop("value", None)
        if isinstance(named.get("value"), bool):
            named["value"] = str(named["value"])
        return named

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.as_step()
        return self

    def as_step(self) -> Step:
        verb, target, word = (
            self.action,
            (self.target or "").strip() or None,
            (self.value or "").strip().lower(),
        )
        if verb in ("click", "fill", "goto") and not target:
            raise ValueError(f"{verb} needs a `target`")
        if (verb == "fill" and self.value is None) or (verb == "press" and not self.value):
            raise ValueError(f"{verb} needs a `value`")
        if verb == "scroll":
            if word not in _SCREENS:
                raise ValueError("the `value` of scroll is bottom, top, down or up")
            return Step(verb, target, amount=_SCREENS[word])
        if verb == "wait":
            seconds = word.removesuffix("s").strip() or ("0" if target else "1")
            if not seconds.replace(".", "", 1).isdecimal() or float(seconds) > MAX_WAIT_S:
                raise ValueError(f"the `value` of wait is seconds, at most {MAX_WAIT_S}")
            return Step(verb, target, amount=float(seconds))
        return Step(verb, target, self.value or "")


class BrowseArguments(Arguments):
    url: Url
    actions: list[Action] = Field([], max_length=MAX_STEPS, description="Steps, in order.")
    screenshot: bool = Field(False, description="Also return a picture of the window.")
    query: Query = None
    max_chars: MaxChars = None
    content: Content = "full"
    selector: Selector = None
    links: Links = True
    headers: Headers = None
    keep_session: bool = Field(False, description="Return a `session` that keeps the login for later calls.")
    session: Session = None


async def browse_page(args: BrowseArguments, call: Call) -> Reply:
    # From the top whatever the URL's #fragment, because the steps may have led elsewhere.
    view = View(max_chars=args.max_chars, query=args.query, offset=0, resumable=False)
    asked = as_asked(args.url)
    images: tuple[Image, ...]
    try:
        async with call.deadline.enforce():
            request, result = await _take_steps(args, call)
    except CrawlError as error:
        page, notes, images = Page(asked, method="browser", error=error), {"steps_done": 0}, ()
    else:
        # The steps have acted by now, so nothing that fails from here on may hide them or the session.
        page, images = await _read_result(request, result, call)
        notes = _notes(args, request, result, page, images)
        page = _verdict(page, result)
    call.services.meter.page_read(page)
    return await show_page(call, replace(page, url=asked), view, notes, images)


async def _take_steps(args: BrowseArguments, call: Call) -> tuple[ReadRequest, BrowseResult]:
    services = call.services
    url, credentials = split_credentials(parse_url(args.url))
    request = ReadRequest(
        str(url),
        ExtractOptions(content=args.content, selector=args.selector, links=args.links),
        headers=credentials + tuple((args.headers or {}).items()),
        session=args.session or (await services.sessions.create() if args.keep_session else None),
    )
    steps = [action.as_step() for action in args.actions]
    try:
        async with services.hosts.slot(url):
            return request, await services.renderer.browse(request, steps, args.screenshot, call.deadline)
    except NotAWebPageError:
        raise CrawlError(
            ErrorCode.UNSUPPORTED_CONTENT, "The URL is a file, not a web page. Read it with crawl_single."
        ) from None


async def _read_result(
    request: ReadRequest, result: BrowseResult, call: Call
) -> tuple[Page, tuple[Image, ...]]:
    try:
        async with call.deadline.enforce():
            page = await call.services.reader.page_from(request, result.response, "browser")
    except CrawlError as error:
        return Page(request.url, method="browser", error=error), ()
    if result.screenshot:
        with suppress(CrawlError):
            async with call.deadline.enforce():
                return page, (await call.services.workers.run(bounded_image, result.screenshot),)
    return page, ()


def _verdict(page: Page, result: BrowseResult) -> Page:
    """A login form, or a page of nothing but controls, is what this tool is for."""
    if result.failure or not (error := page.error):
        return replace(page, error=result.failure)
    has_controls = result.controls or (error.code is ErrorCode.EMPTY_PAGE and result.screenshot)
    if has_controls and error.code in _TO_ACT_ON and not result.response.unfinished:
        return replace(page, error=None)
    if result.steps_done:
        error = CrawlError(error.code, f"Every step was done, so do not repeat them. {error}")
    return replace(page, error=error)


def _notes(
    args: BrowseArguments, request: ReadRequest, result: BrowseResult, page: Page, images: tuple[Image, ...]
) -> Json:
    asks_for_login = request.session and page.error and page.error.code is ErrorCode.LOGIN_WALL
    optional = {
        "session": request.session,
        "session_error": result.session_error
        and f"The session lacks this call's changes. {result.session_error}",
        "note": asks_for_login and "The page asks for a login: the session is not signed in, or no longer.",
        "controls": result.controls,
        "dialogs": result.dialogs,
        "file_url": result.file_url,
        "screenshot_error": args.screenshot
        and not images
        and "The page could no longer be drawn, or time ran out.",
    }
    return {"steps_done": result.steps_done} | {name: value for name, value in optional.items() if value}


BROWSE_TOOL = Tool(
    "browse_page",
    "Act on a page",
    "Open a URL in a browser, take steps, and read the resulting page. For forms, logins, tabs, "
    "'load more' and screenshots; just to read, use crawl_single. Steps really act on the site, and "
    "confirm dialogs are accepted. Each call opens `url` afresh. `controls` lists fields and "
    "buttons. Never repeat the `steps_done`.",
    BrowseArguments,
    browse_page,
    read_only=False,
    destructive=True,
)
