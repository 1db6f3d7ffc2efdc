"""Runs one ddgs engine, correcting its requests and skipping its lossy clean-up of results.

This reaches below the public API of ddgs, which cannot tell blocked from empty, so its version is pinned.
"""

import html
import re
from copy import copy
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote

from ddgs.engines import ENGINES
from ddgs.engines.yahoo_news import extract_image
from ddgs.results import BaseResult

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.search.engine import unreadable
from crawl_mcp.search.engine_client import EngineClient, build_client
from crawl_mcp.search.hits import LINK_FIELD
from crawl_mcp.search.query import PERIODS, Hit, Kind, SearchRequest
from crawl_mcp.search.regions import NO_REGION

# ddgs's normalisers percent-decode URLs and delete any text in angle brackets.
BaseResult._normalizers = {}

# A full page has more hits than this on every engine, so a shorter page is the last.
_FULL_PAGE_HITS = 5
_DUCKDUCKGO_MAX_CHARS = 499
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


@dataclass(frozen=True, slots=True)
class PageRequest:
    query: SearchRequest
    number: int = 1
    form: dict[str, str] | None = None  # the fields of DuckDuckGo's "Next" button


@dataclass(frozen=True, slots=True)
class ScrapedPage:
    hits: list[Hit]
    next: PageRequest | None


class Scraper:
    """One engine with one browser identity. Several threads may search with it at once."""

    def __init__(self, kind: Kind, name: str, proxy: str | None, timeout_s: int) -> None:
        self._name = name
        self._pages_by_form = (name, kind) == ("duckduckgo", "text")
        engine_class: Any = ENGINES[kind][name]
        self._engine = build_client(lambda: engine_class(proxy=proxy, timeout=timeout_s))

    def search(self, request: PageRequest) -> ScrapedPage:
        kind = request.query.kind
        # Engines keep the state of a query on themselves, so each search works on a copy.
        engine = copy(self._engine)
        engine.http_client = client = EngineClient(self._engine.http_client.client)
        try:
            body = self._fetch(engine, request)
            # Bing's endpoints send a fragment of a page, which is empty when there is nothing to show.
            found = [] if self._name == "bing" and not body.strip() else engine.extract_results(body)
        except CrawlError:
            raise
        except Exception as error:  # ddgs's parsers raise all kinds of errors on an unexpected page.
            client.check_not_challenged()
            raise unreadable() from error
        link = LINK_FIELD[kind]
        hits = [self._clean(kind, vars(result)) for result in found]
        hits = [hit for hit in hits if hit[link] and not _ADVERT.match(hit[link])]
        if not hits:
            client.check_not_challenged()
        if self._pages_by_form:
            return ScrapedPage(hits, _next_by_form(request, engine.extract_tree(body)))
        is_full = len(hits) >= _FULL_PAGE_HITS
        return ScrapedPage(hits, replace(request, number=request.number + 1) if is_full else None)

    def _fetch(self, engine: Any, request: PageRequest) -> str:
        payload = self._payload(engine, request.query, request.number)
        options: dict[str, Any] = {"params" if engine.search_method == "GET" else "data": payload}
        if request.form:
            filters = {name: payload[name] for name in ("kl", "kp", "df") if name in payload}
            options = {"data": request.form | filters, "headers": {"Referer": engine.search_url}}
        body: str = engine.request("POST" if "data" in options else "GET", engine.search_url, **options)
        return body

    def _payload(self, engine: Any, query: SearchRequest, page: int) -> dict[str, str]:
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
                arguments["region"] = region.duckduckgo if region else NO_REGION
                arguments["query"] = _DUCKDUCKGO_COMMAND.sub(r'"\g<0>"', query.text)
                if len(arguments["query"]) > _DUCKDUCKGO_MAX_CHARS:
                    message = f"takes queries of at most {_DUCKDUCKGO_MAX_CHARS} characters"
                    raise CrawlError(ErrorCode.INVALID_ARGUMENT, message)
            case "bing", "news":
                arguments["page"] = page - 1  # ddgs counts Bing's pages from 0.
            case "bing", "images":
                arguments["timelimit"] = query.timelimit and PERIODS[query.timelimit]
        payload: dict[str, str] = engine.build_payload(**arguments)
        match self._name, query.kind:
            case "duckduckgo", "text":
                payload |= {"kl": arguments["region"], "kp": _DUCKDUCKGO_SAFESEARCH[query.safesearch]}
            case "startpage", _:
                # With no token, the home page may have been a bot check, and the query would get another.
                if not payload["sc"]:
                    engine.http_client.check_not_challenged()
                del payload["abp"]  # Startpage blocks any request that has it.
                payload["qsr"] = region.startpage if region else "all"
            case "bing", "news" if not region:
                # ddgs requires a locale, so it was given a placeholder.
                del payload["cc"], payload["setlang"]
        return payload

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


def _next_by_form(request: PageRequest, tree: Any) -> PageRequest | None:
    """DuckDuckGo blocks an address that asks for a later page without its form's token, or in Chinese."""
    if (region := request.query.region) and region.language == "zh":
        return None
    offset = int(request.form["s"]) if request.form else 0
    for form in tree.xpath("//form[.//input[@name='vqd']]"):
        fields = {field.get("name"): field.get("value", "") for field in form.xpath(".//input[@name]")}
        # The "Previous" button has such a form too, with a lower offset.
        if fields.get("s", "").isdecimal() and int(fields["s"]) > offset:
            return PageRequest(request.query, request.number + 1, fields)
    return None


def _from_markup(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), _HIGHLIGHT.sub(r"\1", text))
