"""Splits pages into passages, and scores them for a query by their words."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from urllib.parse import urlsplit

from crawl_mcp.answer.blocks import Block, split_blocks, visible_text
from crawl_mcp.answer.data_sections import csv_sections, json_sections
from crawl_mcp.answer.language import language_of
from crawl_mcp.answer.ranking import bm25, idf, texts_holding
from crawl_mcp.answer.sections import Passage, Section, Sizes, split_sections
from crawl_mcp.answer.terms import QueryTerms, length_of, words_in
from crawl_mcp.models import Page

# What each kind of evidence adds to the score of a passage's own words.
_HEADING_WEIGHT = 0.8
_TERM_WEIGHT = 0.4
_SECTION_WEIGHT = 0.5
_CONTEXT_WEIGHT = 0.3  # terms that only the title and the headings above supply
# A list of links names the answer without giving it.
LINK_PENALTY = 0.75
# Later passages of a section lean on the first, which says what the section is about.
_OPENING_BONUS = 1.1
_CSV_TYPES = frozenset({"text/csv", "text/tab-separated-values", "application/csv"})


@dataclass(frozen=True, slots=True)
class PassageText:
    """A passage with the words that it is ranked by."""

    section: Section
    passage: Passage
    text: str  # without markup
    link_share: float = 0

    @property
    def opens_section(self) -> bool:
        return self.passage is self.section.passages[0]


@dataclass(frozen=True, slots=True)
class SplitPage:
    title: str
    language: str
    passages: list[PassageText]


@dataclass(frozen=True, slots=True)
class Hit:
    page: int
    found: PassageText
    score: float  # 0 if it has none of the query's words
    coverage: float  # the share of the query's words that it or its headings have, rare words counting most


@dataclass(frozen=True, slots=True)
class WordRanking:
    hits: list[Hit]  # every passage, best first
    absent: list[str]  # words of the query that no page has
    absent_share: float


def split_page(
    page: Page, sizes: Sizes | None = None, blocks: Sequence[Block] = (), skip: Container[Block] = ()
) -> SplitPage:
    """`blocks` are the page's, if the caller already has them."""
    assert page.document
    markdown, sizes = page.document.markdown, sizes or Sizes()
    data = json_sections(markdown, sizes) or (csv_sections(markdown, sizes) if _is_csv(page) else None)
    passages = [
        PassageText(section, passage, *((text,) if data else visible_text(text)))
        for section in data or split_sections(markdown, blocks or split_blocks(markdown), sizes, skip)
        for passage in section.passages
        if (text := passage.text_in(markdown))
    ]
    return SplitPage(page.document.title, language_of(page.document), passages)


def _is_csv(page: Page) -> bool:
    """A file that was turned into a Markdown table is split as one."""
    assert page.document
    path = urlsplit(page.final_url or page.url).path.lower()
    named = page.content_type in _CSV_TYPES or path.endswith((".csv", ".tsv"))
    return (
        named and not page.document.signals and "\n|-" not in page.document.markdown[:5000].replace(" ", "")
    )


def rank_by_words(pages: Sequence[SplitPage], query: str) -> WordRanking:
    """Pages are ranked together, so that scores compare between them. Each is stemmed in its own language."""
    terms = _terms_by_language(pages, query)
    sections = [
        section
        for number, page in enumerate(pages)
        for section in _count_terms(number, page, terms[page.language])
    ]
    in_passages = [counts for section in sections for counts in section.in_passages]
    in_names = [section.in_name for section in sections]
    weights = {term: n for each in terms.values() for term, n in each.by_spelling(each.weights).items()}
    holding = texts_holding([*in_passages, *in_names])
    idfs = idf(weights, dict.fromkeys(weights, 0) | holding, len(in_passages) + len(in_names))

    lengths = [[length_of(found.text) for found in section.passages] for section in sections]
    own_scores = iter(bm25(in_passages, [length for own in lengths for length in own], idfs, 0.5))
    section_scores = bm25([section.in_whole for section in sections], list(map(sum, lengths)), idfs, 0.75)
    name_scores = bm25(in_names, [length_of(each.section.name) for each in sections], idfs, 0.3)

    hits = []
    for counted, section_score, name_score in zip(sections, section_scores, name_scores, strict=True):
        shared = (
            (_TERM_WEIGHT if counted.section.term else _HEADING_WEIGHT) * name_score
            + _SECTION_WEIGHT * section_score
            + _CONTEXT_WEIGHT * sum(idfs[term] for term in sorted(counted.above - counted.in_whole.keys()))
        )
        units = terms[pages[counted.page].language].units
        whole_query = sum(idfs[unit] for unit in units) or 1
        for found, counts in zip(counted.passages, counted.in_passages, strict=True):
            score = (next(own_scores) + shared) * (1 - LINK_PENALTY * found.link_share**2)
            score *= _OPENING_BONUS if found.opens_section else 1
            covered = sum(idfs[unit] for unit in units if unit in counts or unit in counted.above)
            hits.append(
                Hit(counted.page, found, score if counts or counted.above else 0, covered / whole_query)
            )
    # Among passages with no word of the query, those that open a section are the likeliest to match in meaning.
    hits.sort(key=lambda hit: (-hit.score, not hit.found.opens_section))

    best = terms[pages[hits[0].page].language] if hits else QueryTerms(query)
    present = set(holding).union(*(section.above for section in sections))
    absent = [word for word in best.words.values() if word not in present]
    return WordRanking(hits, absent, len(absent) / max(len(best.units), 1))


@dataclass(frozen=True, slots=True)
class _CountedSection:
    """How often each part of a section has the query's terms."""

    page: int
    section: Section
    passages: list[PassageText]
    in_passages: list[dict[str, int]]
    in_name: dict[str, int]  # its heading or term
    in_whole: Counter[str]
    above: set[str]  # the terms in its name, the headings above it and the page's title


def _terms_by_language(pages: Sequence[SplitPage], query: str) -> dict[str, QueryTerms]:
    vocabulary: set[str] = set()
    for page in pages:
        headings = {heading for found in page.passages for heading in found.section.path}
        vocabulary.update(
            words_in(" ".join([page.title, *headings, *(found.text for found in page.passages)]))
        )
    languages = sorted({page.language for page in pages})
    return {language: QueryTerms(query, vocabulary, language) for language in languages}


def _count_terms(number: int, page: SplitPage, terms: QueryTerms) -> Iterator[_CountedSection]:
    def count(text: str) -> dict[str, int]:
        return terms.by_spelling(terms.count_in(text))

    count_heading = cache(count)
    for _, group in groupby(page.passages, key=lambda found: id(found.section)):
        passages = list(group)
        section = passages[0].section
        in_passages = [count(found.text) for found in passages]
        in_name = count_heading(section.name)
        in_whole = Counter(in_name)
        for counts in filter(None, in_passages):
            in_whole.update(counts)
        above = set(in_name).union(*map(count_heading, (page.title, *section.path)))
        yield _CountedSection(number, section, passages, in_passages, in_name, in_whole, above)
