"""Runs one ddgs engine, correcting its requests and skipping its lossy clean-up of results.

This reaches below the public API of ddgs, which cannot tell blocked from empty, so its version is pinned.
"""

import html
import re
from typing import Any
from urllib.parse import unquote

from ddgs.engines import ENGINES
from ddgs.engines.yahoo_news import extract_image
from ddgs.results import BaseResult

from crawl_mcp.errors import CrawlError
from crawl_mcp.search.engine import unreadable
from crawl_mcp.search.engine_client import EngineClient, build_client
from crawl_mcp.search.hits import LINK_FIELD
from crawl_mcp.search.query import PERIODS, Hit, Kind, SearchRequest
from crawl_mcp.search.regions import NO_REGION

# ddgs's normalisers percent-decode URLs and delete any text in angle brackets.
BaseResult._normalizers = {}

_DUCKDUCKGO_SAFESEARCH = {"on": "1", "moderate": "-1", "off": "-2"}
# DuckDuckGo takes `!word` and a leading backslash as orders to go to another site.
_DUCKDUCKGO_COMMAND = re.compile(r'(?<!\S)![^\s"]+|^\\[^\s"]+')
_CLICK_TRACKER = re.compile(
    r"(?:https?:)?//(?:duckduckgo\.com/l/\?(?:.*&)?uddg=([^&]+)|[\w.]+\.yahoo\.com/.*?/RU=(.+?)(?:/R[KS]=|$))"
)
_ADVERT = re.compile(
    r"https://(?:duckduckgo\.com/y\.js|www\.bing\.com/aclick|www\.google(?:adservices)?\.com/(?:pagead/)?aclk)"
)
_HIGHLIGHT = re.compile(r"<b>([^<]*)</b>")
_ENTITY = re.compile(r"&#?\w{1,32};")


class Scraper:
    def __init__(self, kind: Kind, name: str, proxy: str | None, timeout_s: int) -> None:
        self._name = name
        engine_class: Any = ENGINES[kind][name]
        self._engine = build_client(lambda: engine_class(proxy=proxy, timeout=timeout_s))
        self._client = EngineClient(self._engine.http_client.client)
        self._engine.http_client = self._client

    def search(self, query: SearchRequest, page: int) -> list[Hit]:
        try:
            found = self._ask(query, page)
        except CrawlError:
            raise
        except Exception as error:  # ddgs's parsers raise all kinds of errors on an unexpected page.
            self._client.check_not_challenged()
            raise unreadable() from error
        link = LINK_FIELD[query.kind]
        hits = [self._clean(query.kind, vars(result)) for result in found]
        hits = [hit for hit in hits if hit[link] and not _ADVERT.match(hit[link])]
        if not hits:
            self._client.check_not_challenged()
        return hits

    def _ask(self, query: SearchRequest, page: int) -> list[BaseResult]:
        engine = self._engine
        payload = self._payload(query, page)
        carrier = "params" if engine.search_method == "GET" else "data"
        body = engine.request(engine.search_method, engine.search_url, **{carrier: payload})
        # Bing's endpoints send a fragment of a page, which is empty when there is nothing to show.
        return [] if self._name == "bing" and not body.strip() else list(engine.extract_results(body))

    def _payload(self, query: SearchRequest, page: int) -> dict[str, str]:
        region = query.region
        arguments: dict[str, Any] = {
            "query": query.text,
            "region": f"{region.country}-{region.language}" if region else "us-en",
            "safesearch": query.safesearch,
            "timelimit": query.timelimit,
            "page": page,
            **dict(query.image_filters),
        }
        match self._name, query.kind:
            case "duckduckgo", _:
                arguments["region"] = region.code if region else NO_REGION
                arguments["query"] = _DUCKDUCKGO_COMMAND.sub(r'"\g<0>"', query.text)
            case "bing", "news":
                arguments["page"] = page - 1  # ddgs counts Bing's pages from 0.
            case "bing", "images":
                arguments["timelimit"] = query.timelimit and PERIODS[query.timelimit]
        payload: dict[str, str] = self._engine.build_payload(**arguments)
        if (self._name, query.kind) == ("duckduckgo", "text"):
            payload |= {"kl": arguments["region"], "kp": _DUCKDUCKGO_SAFESEARCH[query.safesearch]}
        # ddgs requires a locale, so the placeholder is removed again when no region was asked for.
        locale = () if region else ("qsr", "cc", "setlang")
        return {name: value for name, value in payload.items() if name not in locale}

    def _clean(self, kind: Kind, hit: Hit) -> Hit:
        link = str(hit[LINK_FIELD[kind]] or "")
        tracked = _CLICK_TRACKER.match(link)
        hit[LINK_FIELD[kind]] = unquote(tracked[1] or tracked[2]) if tracked else link
        match self._name, kind:
            case "duckduckgo", "news":
                hit |= {field: _from_markup(str(hit[field] or "")) for field in ("title", "body")}
            case "bing", "news" if hit["image"].startswith("/th"):
                hit["image"] = f"https://www.bing.com{hit['image'].partition('&')[0]}"
            case "yahoo", "news":
                hit["image"] = extract_image(hit["image"])
                hit["source"] = hit["source"].partition("·")[0]
        return hit


def _from_markup(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), _HIGHLIGHT.sub(r"\1", text))
