"""Reads the files in which a site publishes its own text or search index. Pure, and called in a worker."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import Stemmer

from crawl_mcp.answer.language import detect_language
from crawl_mcp.answer.ranker import score_texts
from crawl_mcp.answer.ranking import bm25, idf, texts_holding
from crawl_mcp.answer.terms import QueryTerms
from crawl_mcp.models import HTML_TYPES, Link, Response
from crawl_mcp.urls import resolve_link

SPHINX, MKDOCS, FULL_TEXT = "searchindex.js", "search/search_index.json", "llms-full.txt"

# Before version 5, Sphinx wrote keys without quotes.
_STRING_OR_BARE_KEY = re.compile(r'"(?:[^"\\]|\\.)*+"|(?<=[{,])([A-Za-z_]\w*)(?=:)')
_TAG = re.compile(r"<[^<>]*>")
_TITLE_COUNT = 3
_SOURCE_LINE = re.compile(
    r"^(?:source(?:_url)?|url): *['\"<]?((?:https?://|/)[^\s'\">]+)", re.I | re.MULTILINE
)
_TITLE_LINE = re.compile(r"^(?:# |title: )(.+)", re.MULTILINE)
_TITLE_WITHIN_CHARS = 300
# A file that names no pages is read as one page, which every later question has to rank again.
_ONE_PAGE_CHARS = 2_000_000
# Ranking takes about a second for this much text.
_RANKED_CHARS = 5_000_000


class Listed(NamedTuple):
    link: Link
    match: float  # how well the page's text matches the query, from 0 to 1 for the file's best


class _Entry(NamedTuple):
    reference: str
    title: str
    score: float


def listed_pages(
    name: str, base: str, response: Response, query: str, page_suffix: str = ".html"
) -> list[Listed]:
    """The pages in the file of this name under `base`. None, if the response is something else."""
    if response.status != 200 or response.media_type in HTML_TYPES:
        return []
    readers: dict[str, Callable[[str], list[_Entry]]] = {
        SPHINX: lambda text: _sphinx(text, query, page_suffix),
        MKDOCS: lambda text: _mkdocs(text, query),
        FULL_TEXT: lambda text: _full_text(text, query),
    }
    try:
        entries = readers[name](response.body.decode("utf-8-sig", errors="replace"))
        best = max((entry.score for entry in entries), default=0) or 1
        return [
            Listed(Link(url, _TAG.sub("", entry.title)[:200]), entry.score / best)
            for entry in entries
            if (url := resolve_link(base, entry.reference or "."))
        ]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []


def _sphinx(text: str, query: str, page_suffix: str) -> list[_Entry]:
    """The index lists the pages that have each stemmed word, in their text or in a title."""
    body = text[text.index("{") : text.rindex("}") + 1]
    if not body.startswith('{"'):
        body = _STRING_OR_BARE_KEY.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], body)
    index = json.loads(body)
    counts: list[Counter[str]] = [Counter() for _ in index["docnames"]]
    stems = QueryTerms(query, language=detect_language(query)).words
    for stem, word in stems.items():
        spellings = {word, stem, Stemmer.Stemmer("porter").stemWord(word)}
        for table, times in (("terms", 1), ("titleterms", _TITLE_COUNT)):
            for page in {page for each in spellings for page in _pages(index[table].get(each, []))}:
                counts[page][stem] += times
    lengths = Counter(page for pages in index["terms"].values() for page in _pages(pages))
    idfs = idf(dict.fromkeys(stems, 1), texts_holding(counts), len(counts))
    scores = bm25(counts, [lengths[page] for page in range(len(counts))], idfs, 0.3)
    return [
        _Entry(re.sub(r"(^|/)index/$", r"\1", f"./{name}{page_suffix}"), title, score)
        for name, title, score in zip(index["docnames"], index["titles"], scores, strict=True)
    ]


def _pages(listed: int | list[int]) -> list[int]:
    return [listed] if isinstance(listed, int) else listed


def _mkdocs(text: str, query: str) -> list[_Entry]:
    sections: Sequence[Mapping[str, Any]] = json.loads(text)["docs"]
    return _scored(
        [
            (each["location"], each.get("title") or "", _TAG.sub(" ", each.get("text") or ""))
            for each in sections
        ],
        query,
    )


def _full_text(text: str, query: str) -> list[_Entry]:
    if len(pages := list(_full_text_pages(text))) > 1:
        return _scored(pages, query)
    return [_Entry(FULL_TEXT, "", 1)] if 0 < len(text.strip()) <= _ONE_PAGE_CHARS else []


def _full_text_pages(text: str) -> Iterator[tuple[str, str, str]]:
    """Generators put each page's address on a line near its title."""
    sources = list(_SOURCE_LINE.finditer(text))
    for source, following in pairwise([*sources, None]):
        assert source
        around = max(source.start() - _TITLE_WITHIN_CHARS, 0), source.end() + _TITLE_WITHIN_CHARS
        title = min(
            _TITLE_LINE.finditer(text, *around),
            key=lambda line: abs(line.end() - source.start()),
            default=None,
        )
        yield (
            source[1],
            title[1] if title else "",
            text[source.end() : following.start() if following else None],
        )


def _scored(sections: Sequence[tuple[str, str, str]], query: str) -> list[_Entry]:
    """Each section is a reference, a title and a text. A very large file is ranked by the start of each."""
    is_large = sum(len(text) for _, _, text in sections) > _RANKED_CHARS
    end = _RANKED_CHARS // len(sections) if is_large else None
    scores = score_texts(
        query, [f"{title} {title} {text[:end]}" for _, title, text in sections], detect_language(query)
    )
    return [
        _Entry(reference, title, score) for (reference, title, _), score in zip(sections, scores, strict=True)
    ]
