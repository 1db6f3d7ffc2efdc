"""Books, from Open Library's search API."""

import re
from functools import partial
from typing import Any

from pydantic_core import from_json
from yarl import URL

from crawl_mcp.net.hosts import HostLimits
from crawl_mcp.net.identity import APP_USER_AGENT
from crawl_mcp.search.engine import Engine, ResultPage
from crawl_mcp.search.hits import book_info
from crawl_mcp.search.query import Hit, SearchRequest
from crawl_mcp.search.threads import DaemonThreads

_SITE = "https://openlibrary.org"
_FIELDS = (
    "key,title,subtitle,author_name,publisher,first_publish_year,edition_count,number_of_pages_median,cover_i,"
    "editions,editions.key,editions.title,editions.subtitle,editions.publisher,editions.cover_i,editions.isbn"
)
_THREADS = 8
# Open Library refuses a shorter `q` with HTTP 422, but takes any `title`.
_MIN_QUERY_CHARS = 3
# It allows one request a second, or three if the User-Agent has a contact address.
INTERVAL_S = 1.0
_CONTACT = re.compile(r"\w@\w")


class OpenLibrary(Engine):
    name = "openlibrary"
    timeout_s = 15

    def __init__(self, proxy: str | None, user_agent: str | None) -> None:
        self._proxy = proxy
        self._user_agent = user_agent or APP_USER_AGENT
        self._interval_s = INTERVAL_S / 3 if _CONTACT.search(self._user_agent) else INTERVAL_S
        self._pacing = HostLimits(1)
        self._threads = DaemonThreads(_THREADS)

    def supports(self, query: SearchRequest) -> bool:
        return query.filters <= {"region"}

    async def fetch(self, query: SearchRequest, page: int = 1) -> ResultPage:
        field = "q" if len(query.text) >= _MIN_QUERY_CHARS else "title"
        params = {field: query.text, "fields": _FIELDS, "limit": str(query.max_results), "page": str(page)}
        if query.region:
            params["lang"] = query.region.language
        await self._pacing.pace(URL(_SITE), self._interval_s)
        works = await self._threads.run(lambda: self._get(params))
        next_page = partial(self.fetch, query, page + 1) if len(works) >= query.max_results else None
        return ResultPage([_hit(work) for work in works], next_page)

    def _get(self, params: dict[str, str]) -> Any:
        # The client of the ddgs engines, so that one proxy and one set of certificates serve all search.
        import primp

        from crawl_mcp.search.engine_client import EngineClient, build_client

        headers = {"User-Agent": self._user_agent, "Accept": "application/json"}
        client = EngineClient(
            build_client(lambda: primp.Client(proxy=self._proxy, timeout=self.timeout_s, headers=headers))
        )
        return from_json(client.request("GET", f"{_SITE}/search.json", params=params).content)["docs"]


def _hit(work: dict[str, Any]) -> Hit:
    # The one edition that comes with a work is the best match for the query and the language.
    edition: dict[str, Any] = next(iter((work.get("editions") or {}).get("docs") or ()), {})
    named = edition if edition.get("title") else work
    facts = {
        "first published": work.get("first_publish_year"),
        "editions": work.get("edition_count"),
        "pages": work.get("number_of_pages_median"),
        "ISBN": next(iter(edition.get("isbn") or ()), None),
    }
    cover = edition.get("cover_i") or work.get("cover_i") or 0
    key = work.get("key")
    return {
        "title": ": ".join(filter(None, (named.get("title"), named.get("subtitle")))),
        "author": ", ".join((work.get("author_name") or ())[:10]),
        "publisher": next(iter(edition.get("publisher") or work.get("publisher") or ()), None),
        "info": book_info(facts),
        # The documentation shows keys both with and without the prefix.
        "url": key and f"{_SITE}/works/{key.removeprefix('/works/')}",
        "thumbnail": f"https://covers.openlibrary.org/b/id/{cover}-M.jpg" if cover > 0 else None,
    }
