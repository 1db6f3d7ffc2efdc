"""Copies a session's cookies and storage into a tab, and back out of it."""

import asyncio
import json
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from playwright.async_api import Error

from crawl_mcp.browser.tab import DocumentGoneError, Tab
from crawl_mcp.errors import CrawlError, ErrorCode, NotAWebPageError
from crawl_mcp.sessions.cookies import Cookie
from crawl_mcp.sessions.session import Session, StorageKey

# Every read with a session loads all of it. What is larger than this is a cache, not a login.
MAX_STORAGE_CHARS = 2_000_000
_TIMEOUT_S = 5

_READ_SESSION_STORAGE = "origin == 'null' ? null : [origin, Object.entries(sessionStorage)]"
_WRITE_SESSION_STORAGE = (
    "for (const [site, name, value] of %s) if (site === origin) sessionStorage.setItem(name, value)"
)


@asynccontextmanager
async def using_session(tab: Tab, session: Session) -> AsyncIterator[None]:
    """The tab holds the session within the block, and the session then gets what the site has changed."""
    if not session.id:
        yield
        return
    await _restore(tab, session)
    try:
        yield
    finally:
        # After a failure too: the site may have replaced a cookie by then.
        await _save_cookies(tab, session)
    await _save_storage(tab, session)


async def _save_cookies(tab: Tab, session: Session) -> None:
    try:
        cookies = await asyncio.wait_for(tab.page.context.cookies(), _TIMEOUT_S)
    except (Error, TimeoutError):
        session.save_error = _not_saved("cookies")
    else:
        session.cookies.replace_all(map(_from_browser, cookies))


async def _restore(tab: Tab, session: Session) -> None:
    context = tab.page.context
    origins: defaultdict[str, dict[str, Any]] = defaultdict(lambda: {"localStorage": [], "indexedDB": []})
    session_items = []
    for (origin, area, name), value in session.storage.items():
        if area == "local":
            origins[origin]["localStorage"].append({"name": name, "value": value})
        elif area == "indexeddb":
            origins[origin]["indexedDB"].append(json.loads(value))
        else:
            session_items.append((origin, name, value))
    try:
        if origins:
            state: Any = {"origins": [{"origin": origin, **areas} for origin, areas in origins.items()]}
            await tab.unless_failed(context.set_storage_state(state))
        if session_items:
            await tab.run_before_first_page(_WRITE_SESSION_STORAGE % json.dumps(session_items))
    except Error:
        # Playwright's own message may quote the stored values.
        raise CrawlError(
            ErrorCode.BROWSER_FAILED, "The browser could not load the session's storage. Try again."
        ) from None
    # One by one, so that a cookie that Chromium refuses does not cost the others.
    adding = (context.add_cookies([_for_browser(cookie)]) for cookie in session.cookies)
    await tab.unless_failed(asyncio.gather(*adding, return_exceptions=True))


async def _save_storage(tab: Tab, session: Session) -> None:
    # Session storage belongs to a document, and a tab that has failed shows none.
    with suppress(CrawlError, NotAWebPageError, DocumentGoneError, TimeoutError):
        if not tab.navigation and (
            found := await asyncio.wait_for(tab.call(_READ_SESSION_STORAGE), _TIMEOUT_S)
        ):
            origin, items = found
            kept = {key: value for key, value in session.storage.items() if key[:2] != (origin, "session")}
            session.storage = kept | {StorageKey(origin, "session", name): value for name, value in items}
    # A large IndexedDB can take too long to copy, which must not cost the local storage.
    attempts = [("local",)] if tab.has_failed else [("local", "indexeddb"), ("local",)]
    for areas in attempts:
        with suppress(Error, TimeoutError):
            reading = tab.page.context.storage_state(indexed_db="indexeddb" in areas)
            state: Any = await asyncio.wait_for(reading, _TIMEOUT_S)
            kept = {key: value for key, value in session.storage.items() if key.area not in areas}
            session.storage = _within_limit(kept | _items_of(state["origins"]))
            return
    session.save_error = _not_saved("local storage")


def _items_of(origins: list[dict[str, Any]]) -> dict[StorageKey, str]:
    items = {}
    for stored in origins:
        for item in stored["localStorage"]:
            items[StorageKey(stored["origin"], "local", item["name"])] = item["value"]
        for database in stored.get("indexedDB", ()):
            items[StorageKey(stored["origin"], "indexeddb", database["name"])] = json.dumps(database)
    return items


def _within_limit(storage: dict[StorageKey, str]) -> dict[StorageKey, str]:
    """The smallest items, as many as fit."""
    kept, room = {}, MAX_STORAGE_CHARS
    for key, value in sorted(storage.items(), key=lambda item: len(item[1])):
        room -= len(key.name) + len(value)
        if room >= 0:
            kept[key] = value
    return kept


def _for_browser(cookie: Cookie) -> Any:
    return {
        "name": cookie.name,
        "value": cookie.value,
        "domain": cookie.domain,
        "path": cookie.path,
        "expires": cookie.expires_at or -1,
        "secure": cookie.secure,
        "httpOnly": cookie.http_only,
        "sameSite": cookie.same_site,
    }


def _from_browser(cookie: Any) -> Cookie:
    return Cookie(
        cookie["name"],
        cookie["value"],
        cookie["domain"],
        cookie["path"],
        expires_at=int(cookie["expires"]) if cookie["expires"] > 0 else None,
        secure=cookie["secure"],
        http_only=cookie["httpOnly"],
        same_site=cookie["sameSite"],
    )


def _not_saved(what: str) -> CrawlError:
    return CrawlError(ErrorCode.BROWSER_FAILED, f"The browser stopped before the {what} could be saved.")
