"""The operator's SearXNG instance. Its address is trusted, so it is asked directly and unguarded."""

import re
from datetime import timedelta
from typing import Any

import aiohttp
from cachetools import TTLCache
from pydantic_core import from_json
from yarl import URL

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.net.client import split_credentials
from crawl_mcp.search.engine import Engine, ResultPage, check_status, unreachable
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

    async def fetch(self, query: SearchRequest, page: int) -> ResultPage:
        region = query.region
        params = {
            "q": _COMMAND.sub(r'"\g<0>"', query.text),
            "format": "json",
            "pageno": str(page),
            "safesearch": _SAFESEARCH[query.safesearch],
            "language": f"{region.language}-{region.country.upper()}" if region else "all",
            **await self._sources(query),
        }
        if query.timelimit:
            params["time_range"] = PERIODS[query.timelimit]
        reply = await self._get("search", params)
        silent = ", ".join(f"{name}: {reason}" for name, reason in reply.get("unresponsive_engines") or ())[
            :300
        ]
        warning = f"got no answer from its engines ({silent})" if silent else None
        if warning and not reply["results"]:
            raise CrawlError(
                ErrorCode.SEARCH_BLOCKED if _REFUSAL.search(silent) else ErrorCode.HTTP_ERROR, warning
            )
        return ResultPage([_hit(query.kind, result) for result in reply["results"]], warning=warning)

    async def _sources(self, query: SearchRequest) -> dict[str, str]:
        """SearXNG also asks engines that ignore a filter, unless it is told which ones to ask."""
        category = "general" if query.kind == "text" else query.kind
        pictorial = query.kind in ("images", "videos")
        safe = query.safesearch == "on" or (pictorial and query.safesearch == "moderate")
        # An instance with no books category would answer from its default one.
        if not (safe or query.region or query.timelimit or query.kind == "books"):
            return {"categories": category}
        if (engines := self._config.get("engines")) is None:
            engines = self._config["engines"] = (await self._get("config", {}))["engines"]
        names = [
            engine["name"]
            for engine in engines
            if engine["enabled"]
            and category in engine["categories"]
            and (engine.get("safesearch") or not safe)
            and (engine.get("time_range_support") or not query.timelimit)
            and (engine.get("regions") or engine.get("languages") or not query.region)
        ]
        if not names:
            raise CrawlError(ErrorCode.NO_ENGINE, f"has no {query.kind} engine that applies these filters")
        return {"engines": ",".join(names)}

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


def _hit(kind: Kind, result: dict[str, Any]) -> Hit:
    """The fields of every kind, under their names here. Those of the other kinds are dropped later."""
    url, content, published = result.get("url"), result.get("content"), result.get("publishedDate")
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
        "date": published,
        "published": published,
        "image": result.get("img_src") if kind == "images" else thumbnail or result.get("img_src"),
        "thumbnail": thumbnail,
        "images": {"medium": thumbnail} if thumbnail else {},
        "width": size and size[1],
        "height": size and size[2],
        "source": result.get("source") or host,
        "duration": timedelta(seconds=round(length)) if isinstance(length, int | float) else length,
        "embed_url": result.get("iframe_src"),
        "provider": result.get("engine"),
        "publisher": result.get("publisher") or (host if kind == "videos" else None),
        "uploader": result.get("author"),
        "author": ", ".join(result.get("authors") or ()),
    }
