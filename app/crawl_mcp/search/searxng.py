"""The operator's SearXNG instance. Its address is trusted, so it is asked directly and unguarded."""

import re
from datetime import timedelta
from functools import partial
from typing import Any

import aiohttp
from cachetools import TTLCache
from pydantic_core import from_json
from yarl import URL

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.net.client import split_credentials
from crawl_mcp.search.engine import Engine, ResultPage, check_status, unreachable
from crawl_mcp.search.hits import book_info
from crawl_mcp.search.query import PERIODS, Hit, Kind, SearchRequest

_SAFESEARCH = {"off": "0", "moderate": "1", "on": "2"}
# SearXNG takes `!word` for an engine, `:not` for a language and `<3` for a timeout.
_COMMAND = re.compile(r'(?<!\S)(?:[!:]|<(?=\d))[^\s"]+')
_REFUSAL = re.compile(r"captcha|too many|denied", re.IGNORECASE)


class Searxng(Engine):
    name = "searxng"
    timeout_s = 15

    def __init__(self, url: str, session: aiohttp.ClientSession) -> None:
        self._url, credentials = split_credentials(URL(url))
        # Error names come in the language that is asked for.
        self._headers = {"Accept-Language": "en", **dict(credentials)}
        self._session = session
        self._config: TTLCache[str, Any] = TTLCache(maxsize=1, ttl=300)

    def supports(self, query: SearchRequest) -> bool:
        return not query.image_filters

    async def fetch(self, query: SearchRequest, page: int = 1) -> ResultPage:
        params = {
            "q": _COMMAND.sub(r'"\g<0>"', query.text),
            "format": "json",
            "pageno": str(page),
            "safesearch": _SAFESEARCH[query.safesearch],
            "language": query.region.locale if query.region else "all",
            **await self._sources(query),
        }
        if query.timelimit:
            params["time_range"] = PERIODS[query.timelimit]
        reply = await self._get("search", params)
        failed = dict(reply.get("unresponsive_engines") or ())
        reasons = ", ".join(f"{name}: {reason}" for name, reason in failed.items())[:300]
        warning = f"got no answer from its engines ({reasons})" if failed else None
        if warning and not reply["results"] and not await self._any_answered(query, failed):
            code = ErrorCode.SEARCH_BLOCKED if _REFUSAL.search(reasons) else ErrorCode.HTTP_ERROR
            raise CrawlError(code, warning)
        hits = [_hit(query.kind, result) for result in reply["results"]]
        return ResultPage(hits, partial(self.fetch, query, page + 1), warning)

    async def _sources(self, query: SearchRequest) -> dict[str, str]:
        """SearXNG also asks engines that ignore a filter, unless it is told which ones to ask."""
        # An instance with no books category would answer from its default one.
        if not (_needs_safesearch(query) or query.region or query.timelimit or query.kind == "books"):
            return {"categories": _category(query.kind)}
        if engines := await self._engines_for(query):
            return {"engines": ",".join(engine["name"] for engine in engines)}
        able = "that is enabled" if query.kind == "books" else "that applies these filters"
        raise CrawlError(ErrorCode.NO_ENGINE, f"has no {query.kind} engine {able}")

    async def _any_answered(self, query: SearchRequest, failed: dict[str, str]) -> bool:
        # The general category also has dictionaries and converters. Unlike web engines, they have no pages.
        return any(
            engine["name"] not in failed and (query.kind != "text" or engine.get("paging"))
            for engine in await self._engines_for(query)
        )

    async def _engines_for(self, query: SearchRequest) -> list[dict[str, Any]]:
        if (engines := self._config.get("engines")) is None:
            engines = self._config["engines"] = (await self._get("config", {}))["engines"]
        return [engine for engine in engines if engine["enabled"] and _applies(engine, query)]

    async def _get(self, path: str, params: dict[str, str]) -> Any:
        try:
            async with self._session.get(self._url / path, params=params, headers=self._headers) as reply:
                if reply.status == 403:
                    advice = "answered HTTP 403 (add `json` to `search.formats` in its settings.yml)"
                    raise CrawlError(ErrorCode.HTTP_ERROR, advice)
                check_status(reply.status, reply.headers)
                return from_json(await reply.read())
        except aiohttp.ClientError:
            raise unreachable() from None


def _category(kind: Kind) -> str:
    return "general" if kind == "text" else kind


def _needs_safesearch(query: SearchRequest) -> bool:
    return query.safesearch == "on" or (query.kind in ("images", "videos") and query.safesearch == "moderate")


def _applies(engine: dict[str, Any], query: SearchRequest) -> bool:
    """Whether an engine of the instance's `/config` serves the query's kind with all of its filters."""
    # Bing News claims every period, but takes a day for an hour and a year for a month.
    wrong_period = engine["name"] == "bing news" and query.timelimit in ("d", "y")
    # For books a region is only a preference.
    needs_region = query.region and query.kind != "books"
    return bool(
        _category(query.kind) in engine["categories"]
        and (engine.get("safesearch") or not _needs_safesearch(query))
        and ((engine.get("time_range_support") and not wrong_period) or not query.timelimit)
        and (engine.get("regions") or engine.get("languages") or not needs_region)
    )


def _news_facts(result: dict[str, Any]) -> tuple[str, str]:
    """The date and the source, for the engines that have no field for them."""
    if result.get("engine") == "google news":
        source, found, date = str(result.get("content")).rpartition(" / ")
        return (date, source) if found else ("", "")
    # Bing News gives "date | source" and leaves out what it lacks. Other engines put a topic here.
    date, found, source = str(result.get("metadata") or "").partition(" | ")
    return (date, source) if found or date[:1].isdecimal() else ("", "")


def _hit(kind: Kind, result: dict[str, Any]) -> Hit:
    """The fields of every kind, under their names here. Those of the other kinds are dropped later."""
    url, content, published = result.get("url"), result.get("content"), result.get("publishedDate")
    metadata = str(result.get("metadata") or "")
    date, source = _news_facts(result) if kind == "news" else ("", "")
    if kind == "books":
        # SearXNG doubles this slash, which would keep its hits from merging with Open Library's own.
        url = url and url.replace("openlibrary.org//", "openlibrary.org/")
        facts = {"first published": (published or "")[:4], "ISBN": next(iter(result.get("isbn") or ()), None)}
        content = ". ".join(filter(None, (book_info(facts), content)))
    thumbnail = result.get("thumbnail_src") or result.get("thumbnail")
    host = next(iter((result.get("parsed_url") or ())[1:2]), None)
    size = re.search(r"(\d+)\s*[x×]\s*(\d+)", str(result.get("resolution")))
    length = result.get("length")
    return {
        "title": result.get("title"),
        "href": url,
        "url": url,
        "content": url,
        "body": content,
        "description": content,
        "info": content,
        "date": published or date,
        "published": published,
        "image": result.get("img_src") if kind == "images" else thumbnail or result.get("img_src"),
        "thumbnail": thumbnail,
        "images": {"medium": thumbnail} if thumbnail else {},
        "width": size and size[1],
        "height": size and size[2],
        "source": result.get("source") or source or host,
        "duration": timedelta(seconds=round(length)) if isinstance(length, int | float) else length,
        "embed_url": result.get("iframe_src"),
        "provider": result.get("engine"),
        "publisher": result.get("publisher") or (host if kind == "videos" else None),
        "uploader": result.get("author") or metadata.partition(" | ")[0],
        "author": ", ".join(result.get("authors") or ()),
    }
