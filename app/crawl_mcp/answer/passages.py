"""Splits pages into passages, and scores them for a query by their words."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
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
    placed = [(number, found) for number, page in enumerate(pages) for found in page.passages]
    sections = {id(found.section): (number, found.section) for number, found in placed}
    names = {
        (pages[number].language, name)
        for number, section in sections.values()
        for name in (pages[number].title, *section.path, section.name)
    }
    vocabulary: set[str] = set()
    for text in (*(name for _, name in names), *(found.text for _, found in placed)):
        vocabulary.update(words_in(text))
    terms = {
        language: QueryTerms(query, vocabulary, language)
        for language in sorted({page.language for page in pages})
    }

    def count(language: str, text: str) -> dict[str, int]:
        return terms[language].by_spelling(terms[language].count_in(text))

    in_name = {key: count(*key) for key in names}
    in_passages = [count(pages[number].language, found.text) for number, found in placed]
    lengths = [length_of(found.text) for _, found in placed]
    weights = {
        term: weight for each in terms.values() for term, weight in each.by_spelling(each.weights).items()
    }
    holding = texts_holding([*in_passages, *in_name.values()])
    idfs = idf(weights, dict.fromkeys(weights, 0) | holding, len(in_passages) + len(in_name))

    in_headings = {
        key: in_name[pages[number].language, section.name] for key, (number, section) in sections.items()
    }
    in_sections = {key: Counter(counts) for key, counts in in_headings.items()}
    section_lengths = dict.fromkeys(sections, 0.0)
    for (_, found), counts, length in zip(placed, in_passages, lengths, strict=True):
        if counts:
            in_sections[id(found.section)].update(counts)
        section_lengths[id(found.section)] += length
    section_scores = bm25(list(in_sections.values()), list(section_lengths.values()), idfs, 0.75)
    heading_lengths = [length_of(section.name) for _, section in sections.values()]
    heading_scores = bm25(list(in_headings.values()), heading_lengths, idfs, 0.3)

    shared: dict[int, tuple[float, set[str]]] = {}
    for (key, (number, section)), whole, heading in zip(
        sections.items(), section_scores, heading_scores, strict=True
    ):
        page = pages[number]
        above = {
            term
            for name in (page.title, *section.path, section.name)
            for term in in_name[page.language, name]
        }
        context = sum(idfs[term] for term in sorted(above - in_sections[key].keys()))
        heading_weight = _TERM_WEIGHT if section.term else _HEADING_WEIGHT
        shared[key] = heading_weight * heading + _SECTION_WEIGHT * whole + _CONTEXT_WEIGHT * context, above

    asked = {language: {word: idfs[word] for word in each.units} for language, each in terms.items()}
    hits = []
    for (number, found), counts, own in zip(
        placed, in_passages, bm25(in_passages, lengths, idfs, 0.5), strict=True
    ):
        from_section, above = shared[id(found.section)]
        score = coverage = 0.0
        if counts or above:
            score = (own + from_section) * (1 - LINK_PENALTY * found.link_share**2)
            score *= _OPENING_BONUS if found.opens_section else 1
            units = asked[pages[number].language]
            coverage = sum(value for unit, value in units.items() if unit in counts or unit in above)
            coverage /= sum(units.values()) or 1
        hits.append(Hit(number, found, score, coverage))
    # Among passages with no word of the query, those that open a section are the likeliest to match in meaning.
    hits.sort(key=lambda hit: (-hit.score, not hit.found.opens_section))

    best = terms[pages[hits[0].page].language] if hits else QueryTerms(query)
    absent = [word for word in best.words.values() if word not in holding]
    return WordRanking(hits, absent, len(absent) / max(len(best.units), 1))
