"""The passages worth a closer look for a query, chosen in a worker and ready to be shown."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from crawl_mcp.answer.blocks import Block
from crawl_mcp.answer.definitions import brief_of, name_words
from crawl_mcp.answer.duplicates import without_duplicates
from crawl_mcp.answer.entry import Entry, new_entries, skip_boilerplate
from crawl_mcp.answer.fragments import Citations
from crawl_mcp.answer.language import detect_language
from crawl_mcp.answer.outline import sampled_headings
from crawl_mcp.answer.passages import Hit, PassageText, rank_by_words, split_page
from crawl_mcp.answer.ranking import in_turns
from crawl_mcp.answer.sections import Passage
from crawl_mcp.answer.signals import Signals, signals_of
from crawl_mcp.answer.terms import separate_words
from crawl_mcp.answer.view import View
from crawl_mcp.models import Page

# Passages are kept until they would fill an answer this many times over.
_SPARE = 3
_LEAST_CANDIDATES = 360
_MEANING_CHARS = 400
_OPENING_CHARS, _OPENING_NAME_WORDS = 200, 8
USUAL_BEST_SIMILARITY = 0.5


class KnownSimilarity(NamedTuple):
    """How close a passage is to the query, by a vector that an index keeps."""

    start: int
    end: int
    similarity: float


class KnownPage(NamedTuple):
    topic: float = 0  # how close the page's summary is to the query
    passages: Sequence[KnownSimilarity] = ()  # in the order of its text


Known = Sequence[KnownPage]
"""For each of the first pages."""


@dataclass(frozen=True, slots=True)
class Candidate:
    page: int  # its position among the pages that were given
    passage: Passage
    path: tuple[str, ...]
    under_title: bool  # the path starts with the heading of the whole page
    section_start: int
    offset: int  # where to read from, to see it in its place
    url: str  # cites its section
    lead: Passage | None  # in a definition, the passage that holds the term
    brief: Passage | None  # a shorter form of the section's first passage, if that starts a definition
    opening: str  # its first words, to embed
    meaning: str  # more of it, to embed if it is among the best
    signals: Signals
    coverage: float
    link_share: float
    similarity: float | None = None  # of `meaning`, if it is known without embedding


@dataclass(frozen=True, slots=True)
class Shortlist:
    candidates: list[Candidate]  # in the order that they deserve a closer look
    languages: dict[int, str]  # of each page that has text
    absent: list[str]  # words of the query that no page has
    absent_share: float
    pages_searched: int  # by an index as well
    headings: dict[int, list[Block]] = field(default_factory=dict)  # for the outline of a page with no answer


class _Source(NamedTuple):
    """The page that a candidate is from."""

    position: int
    title: str  # empty unless pages compete
    markdown: str
    citations: Citations


def find_candidates(pages: Sequence[Page], view: View, known: Known = ()) -> Shortlist:
    assert view.query
    numbers = [number for number, page in enumerate(pages) if page.document]
    entries = new_entries([pages[number] for number in numbers])
    if view.one_site:
        skip_boilerplate(entries)
    sizes = view.passage_sizes(len(entries))
    split = [split_page(entry.page, sizes, entry.blocks, entry.skip) for entry in entries]
    ranking = rank_by_words(split, view.query)

    indexed = [known[number] if number < len(known) else KnownPage() for number in numbers]
    signals = signals_of(ranking.hits, [page.topic for page in indexed], view.one_site)
    signals_by_hit = dict(zip(map(id, ranking.hits), signals, strict=True))
    best_similarity = max((each.similarity for page in known for each in page.passages), default=None)

    def promise(hit: Hit) -> float:
        stored = _known_at(hit, indexed)
        return expected_score(signals_by_hit[id(hit)], stored and stored.similarity, best_similarity)

    ranking.hits.sort(key=promise, reverse=True)

    room = _SPARE * (view.site_bytes if view.one_site else view.page_chars(len(entries)) * len(entries))
    hits: Iterable[Hit]
    if view.one_site:
        urls = [entry.page.final_url or entry.page.url for entry in entries]
        hits = without_duplicates(ranking.hits, urls, split, detect_language(view.query))
    else:
        hits = in_turns(ranking.hits, lambda hit: hit.page)
    citations: dict[int, Citations] = {}
    candidates: list[Candidate] = []
    for hit in hits:
        if len(candidates) >= _LEAST_CANDIDATES and room < 0:
            break
        if len(candidates) >= _LEAST_CANDIDATES and not hit.score:
            continue
        entry, title = entries[hit.page], split[hit.page].title if view.one_site else ""
        if hit.page not in citations:
            citations[hit.page] = _citations(entry)
        source = _Source(numbers[hit.page], title, entry.markdown, citations[hit.page])
        candidates.append(_candidate(hit, source, signals_by_hit[id(hit)], _known_at(hit, indexed)))
        room -= len(hit.found.text)
    languages = {number: page.language for number, page in zip(numbers, split, strict=True)}
    outlined = () if view.one_site else zip(numbers, entries, strict=True)
    headings = {number: sampled_headings(entry.blocks) for number, entry in outlined}
    searched = max(len(entries), view.chosen_from)
    return Shortlist(candidates, languages, ranking.absent, ranking.absent_share, searched, headings)


def meaning_of(found: PassageText, title: str = "") -> str:
    """The text to embed for a passage: its start, after what it is about."""
    section = found.section
    name = "" if section.term and found.opens_section else section.name
    parts = dict.fromkeys(part for part in (title[:80], name[:80], found.text[:_MEANING_CHARS]) if part)
    return " ".join(": ".join(parts).split())


def opening_of(found: PassageText) -> str:
    """The words of its term or heading, then its first words. Punctuation would take up the model's time."""
    section, text = found.section, " ".join(found.text[: len(found.section.term) + _OPENING_CHARS].split())
    words = separate_words(text.removeprefix(section.term))
    return f"{' '.join(name_words(section)[:_OPENING_NAME_WORDS])}: {' '.join(words)}"


def expected_score(signals: Signals, similarity: float | None, best_similarity: float | None) -> float:
    """The score by words stands in for a similarity that is not known yet."""
    if similarity is None:
        similarity = signals.words * (USUAL_BEST_SIMILARITY if best_similarity is None else best_similarity)
    return signals.score + similarity


def _known_at(hit: Hit, known: Known) -> KnownSimilarity | None:
    """The indexed passage in which this one starts. The two differ if `max_chars` changed their size."""
    own, start = known[hit.page].passages, hit.found.passage.start
    at = bisect_right(own, start, key=lambda each: each.start) - 1
    return own[at] if at >= 0 and start < own[at].end else None


def _citations(entry: Entry) -> Citations:
    assert entry.page.document
    return Citations(entry.page.final_url or entry.page.url, entry.page.document, entry.blocks)


def _candidate(hit: Hit, source: _Source, signals: Signals, known: KnownSimilarity | None) -> Candidate:
    found, section, citations = hit.found, hit.found.section, source.citations
    is_same = known and (known.start, known.end) == (found.passage.start, found.passage.end)
    return Candidate(
        page=source.position,
        passage=found.passage,
        path=section.path,
        under_title=section.heading_starts[:1] == (citations.title_start,),
        section_start=section.start,
        offset=section.start if found.opens_section or section.term else found.passage.start,
        url=citations.url_of(section, found.passage.start),
        lead=section.passages[0] if section.term else None,
        brief=brief_of(section, source.markdown) if section.term or signals.definition else None,
        opening=opening_of(found),
        meaning=meaning_of(found, source.title),
        signals=signals,
        coverage=hit.coverage,
        link_share=found.link_share,
        similarity=known.similarity if known and is_same else None,
    )
