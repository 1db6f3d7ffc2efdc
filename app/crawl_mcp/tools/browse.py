"""browse_page."""

import math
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
from crawl_mcp.tools.tool import Call, Reply, Tool
from crawl_mcp.tools.viewing import Content, Headers, Links, MaxChars, Query, Selector, Url, show_page
from crawl_mcp.urls import as_asked, parse_url

# The names that models know from other browser tools.
_SYNONYMS = {"type": "action", "selector": "target", "key": "value", "seconds": "value", "direction": "value"}
_SCREENS = {"": MAX_SCREENS, "bottom": MAX_SCREENS, "down": 1, "up": -1, "top": -math.inf}


class Action(Arguments):
    action: Verb = Field(description="What to do.")
    target: str | None = Field(
        None, max_length=500, description="Visible text, field label or CSS selector. First match is used."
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
        if verb in ("click", "fill") and not target:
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


async def browse_page(args: BrowseArguments, call: Call) -> Reply:
    services = call.services
    # From the top whatever the URL's #fragment, because the steps may have led elsewhere.
    view = View(max_chars=args.max_chars, query=args.query, offset=0, resumable=False)
    asked = as_asked(args.url)
    try:
        async with call.deadline.enforce():
            request, outing = await _go(args, call)
            page = _verdict(await services.reader.page_from(request, outing.response, "browser"), outing)
            images: tuple[Image, ...] = ()
            if outing.screenshot:
                images = (await services.workers.run(bounded_image, outing.screenshot),)
        notes = _notes(outing)
        if args.screenshot and not images:
            notes["screenshot_error"] = "The page could no longer be drawn, or time ran out."
    except CrawlError as error:
        page, notes, images = Page(asked, method="browser", error=error), {"steps_done": 0}, ()
    services.meter.page_read(page)
    return await show_page(call, replace(page, url=asked), view, notes, images)


async def _go(args: BrowseArguments, call: Call) -> tuple[ReadRequest, BrowseResult]:
    url, credentials = split_credentials(parse_url(args.url))
    options = ExtractOptions(content=args.content, selector=args.selector, links=args.links)
    request = ReadRequest(str(url), options, headers=credentials + tuple((args.headers or {}).items()))
    steps = [action.as_step() for action in args.actions]
    try:
        async with call.services.hosts.slot(url):
            return request, await call.services.renderer.browse(
                request, steps, args.screenshot, call.deadline
            )
    except NotAWebPageError:
        raise CrawlError(
            ErrorCode.UNSUPPORTED_CONTENT, "The URL is a file, not a web page. Read it with crawl_single."
        ) from None


def _verdict(page: Page, outing: BrowseResult) -> Page:
    """A login form, or a page of nothing but controls, is what this tool is for."""
    code = page.error and page.error.code
    usable = (code is ErrorCode.LOGIN_WALL and outing.controls) or (
        code is ErrorCode.EMPTY_PAGE and (outing.controls or outing.screenshot)
    )
    return replace(page, error=outing.failure or (None if usable else page.error))


def _notes(outing: BrowseResult) -> Json:
    optional = {"controls": outing.controls, "dialogs": outing.dialogs, "file_url": outing.file_url}
    return {"steps_done": outing.steps_done} | {name: value for name, value in optional.items() if value}


BROWSE_TOOL = Tool(
    "browse_page",
    "Act on a page",
    "Open a URL in a browser, take steps, and read the resulting page. For forms, logins, tabs, "
    "'load more' and screenshots; just to read, use crawl_single. Steps really act on the site, and "
    "confirm dialogs are accepted. Each call starts afresh, so give all steps. `controls` lists fields and "
    "buttons. A failed step returns the page as it stood.",
    BrowseArguments,
    browse_page,
    read_only=False,
    destructive=True,
)
