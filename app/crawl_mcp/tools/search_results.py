"""Search results as callers see them, fitted to the budget."""

from copy import deepcopy

from crawl_mcp.answer.budget import CONTEXT_BUDGET, Budget, fair_shares
from crawl_mcp.answer.page_object import Json
from crawl_mcp.errors import CrawlError
from crawl_mcp.search.query import SearchRequest, SearchResults

_PROSE = frozenset({"title", "body", "description", "info", "author", "analysis"})
# A snippet shorter than this no longer says what its page is about.
_SHORTEST_CHARS = 120
# Hits after this many are dropped before the entries of downloads, which are the only way to their files.
_TOP_HITS = 10


def failure_object(query: SearchRequest, error: CrawlError) -> Json:
    shown: Json = {
        "success": False,
        "query": query.text,
        "error": error.message,
        "error_code": error.code.value,
    }
    return shown if query.kind == "images" else shown | {"results": []}


def search_object(query: SearchRequest, results: SearchResults) -> Json:
    shown: Json = {"success": True, "query": query.text, "engines": results.engines}
    if results.warning:
        shown |= {"partial": True, "warning": results.warning}
    if results.cached:
        shown["cached"] = True
    # The hits are copied because identical searches in flight share them.
    listing = {"count": len(results.hits), "results": [dict(hit) for hit in results.hits]}
    return shown | ({"search_results": listing} if query.kind == "images" else listing)


def within_budget(whole: Json, budget: Budget = CONTEXT_BUDGET) -> Json:
    """Shortens long texts, and drops entries from the end only if that is not enough."""
    if budget.cost(whole) <= budget.limit:
        return whole
    shown = deepcopy(whole)
    hits = shown.get("search_results", shown)
    listings = [hits, *(shown[name] for name in ("download_results", "analysis_results") if name in shown)]
    candidates = sorted(
        (
            ((listing is hits and position >= _TOP_HITS, position), listing, entry)
            for listing in listings
            for position, entry in enumerate(listing["results"])
        ),
        key=lambda candidate: candidate[0],
    )
    for listing in listings:
        listing["results"] = []
    room = budget.less(budget.cost(shown | {"trimmed": _trimmed_note(9999, 9999)}))

    kept = candidates[: room.count_fitting(_shortest(entry) for _, _, entry in candidates)]
    for _, listing, entry in kept:
        listing["results"].append(entry)
    for listing in listings:
        if "count" in listing:
            listing["count"] = len(listing["results"])
    shortened = _shorten_texts([entry for _, _, entry in kept], room)
    return shown | {"trimmed": _trimmed_note(shortened, len(candidates) - len(kept))}


def _long_texts(entry: Json) -> list[str]:
    return [name for name in entry if name in _PROSE and len(entry[name]) > _SHORTEST_CHARS]


def _shortest(entry: Json) -> Json:
    return entry | {name: entry[name][:_SHORTEST_CHARS] + "…" for name in _long_texts(entry)}


def _shorten_texts(entries: list[Json], room: Budget) -> int:
    """Shares the spare room among the long texts, in place. Returns how many had to be cut."""
    spare = room.limit - room.cost([_shortest(entry) for entry in entries])
    texts = [(entry, name) for entry in entries for name in _long_texts(entry)]
    tails = [entry[name][_SHORTEST_CHARS:] for entry, name in texts]
    shares = fair_shares([room.cost(tail) - room.cost("") for tail in tails], spare)
    shortened = 0
    for (entry, name), tail, share in zip(texts, tails, shares, strict=True):
        if (chars := room.chars_within(tail, share)) < len(tail):
            entry[name] = entry[name][: _SHORTEST_CHARS + chars] + "…"
            shortened += 1
    return shortened


def _trimmed_note(shortened: int, dropped: int) -> str:
    losses = [
        *([f"{shortened} texts were cut short"] if shortened else []),
        *([f"{dropped} entries were left off the end"] if dropped else []),
    ]
    return f"To fit a model's context, {' and '.join(losses)}. Ask for fewer, or narrow the query."
