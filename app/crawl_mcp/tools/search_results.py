"""Searches as callers see them, within the budget."""

from bisect import bisect_left
from collections.abc import Callable

from crawl_mcp.answer.budget import CONTEXT_BUDGET, text_bytes
from crawl_mcp.answer.page_object import Json
from crawl_mcp.errors import CrawlError
from crawl_mcp.search.query import Findings, SearchRequest

_PROSE = frozenset({"title", "body", "description", "info", "author", "analysis"})
# Cut shorter, a snippet no longer says what its page is about.
_SHORTEST_CHARS = 120


def failure_object(query: SearchRequest, error: CrawlError) -> Json:
    shown: Json = {
        "success": False,
        "query": query.text,
        "error": error.message,
        "error_code": error.code.value,
    }
    return shown if query.kind == "images" else shown | {"results": []}


def search_object(query: SearchRequest, findings: Findings) -> Json:
    shown: Json = {"success": True, "query": query.text, "engines": findings.engines}
    if findings.shortfall:
        shown |= {"partial": True, "warning": findings.shortfall}
    if findings.cached:
        shown["cached"] = True
    # Copies, as joined searches share their findings.
    listing = {"count": len(findings.hits), "results": [dict(hit) for hit in findings.hits]}
    return shown | ({"search_results": listing} if query.kind == "images" else listing)


def within_budget(shown: Json, limit: int = CONTEXT_BUDGET.limit) -> Json:
    """Long texts are shortened first. Entries go, from the end, only if that is not enough."""
    if text_bytes(shown) <= limit:
        return shown

    def largest(low: int, high: int, build: Callable[[int], Json]) -> int:
        too_large = bisect_left(range(low + 1, high + 1), True, key=lambda n: text_bytes(build(n)) > limit)
        return low + too_large

    most = len(shown.get("search_results", shown)["results"])
    # A download's entry is the only way to its file, so the hits go before those entries do.
    entries = largest(0, most, lambda n: _cut(shown, _SHORTEST_CHARS, min(n, 10), n))
    hits = largest(min(entries, 10), entries, lambda n: _cut(shown, _SHORTEST_CHARS, n, entries))
    chars = largest(_SHORTEST_CHARS, limit, lambda n: _cut(shown, n, hits, entries))
    return _cut(shown, chars, hits, entries)


def _cut(shown: Json, chars: int, hits: int, entries: int) -> Json:
    shortened = dropped = 0

    def shorten(name: str, value: object) -> object:
        nonlocal shortened
        if name in _PROSE and isinstance(value, str) and len(value) > chars:
            shortened += 1
            return value[: chars - 1] + "…"
        return value

    def listing(whole: Json, keep: int) -> Json:
        nonlocal dropped
        kept = [
            {name: shorten(name, value) for name, value in entry.items()} for entry in whole["results"][:keep]
        ]
        dropped += len(whole["results"]) - len(kept)
        return whole | {"results": kept} | ({"count": len(kept)} if "count" in whole else {})

    limits = {"search_results": hits, "download_results": entries, "analysis_results": entries}
    if "results" in shown:
        cut = listing(shown, hits)
    else:
        cut = shown | {name: listing(shown[name], keep) for name, keep in limits.items() if name in shown}
    losses = [
        *([f"{shortened} texts were cut to {chars} characters"] if shortened else []),
        *([f"{dropped} entries were left off the end"] if dropped else []),
    ]
    return cut | {
        "trimmed": f"To fit a model's context, {' and '.join(losses)}. Ask for fewer, or narrow the query."
    }
