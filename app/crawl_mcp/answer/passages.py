"""Ranks the passages of one or many documents for a query."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from crawl_mcp.answer.blocks import link_share, without_link_targets
from crawl_mcp.answer.ranking import bm25, idf, texts_holding
from crawl_mcp.answer.sections import Passage, Section
from crawl_mcp.answer.terms import QueryTerms, length_of, words_in

# What each kind of evidence adds to the score of a passage's own words.
_HEADING_WEIGHT = 0.8
_SECTION_WEIGHT = 0.5
_CONTEXT_WEIGHT = 0.3  # terms that only the headings above supply
# A list of links names the answer without giving it.
_LINK_PENALTY = 0.75
# Later passages of a section lean on the first, which says what the section is about.
_OPENING_BONUS = 1.1


@dataclass(frozen=True, slots=True)
class Hit:
    score: float
    page: int
    section: Section
    passage: Passage


@dataclass(frozen=True, slots=True)
class Ranking:
    hits: list[Hit]  # best first
    absent: list[str]  # words of the query that no document has


def rank_passages(
    markdowns: Sequence[str], sections: Sequence[Sequence[Section]], query_text: str, language: str = ""
) -> Ranking:
    """Documents are ranked together, so that scores compare between them."""
    placed = [(page, section) for page, own in enumerate(sections) for section in own if section.passages]
    texts = [
        [without_link_targets(markdowns[page][passage.start : passage.end]) for passage in section.passages]
        for page, section in placed
    ]
    titles = {title for own in sections for section in own for title in section.path[-1:]}
    vocabulary: set[str] = set()
    for text in (*titles, *map(" ".join, texts)):
        vocabulary.update(words_in(text))
    query = QueryTerms(query_text, vocabulary, language)

    in_title = {title: query.count_in(title) for title in titles} | {"": Counter[str]()}
    headings = ["".join(section.path[-1:]) for _, section in placed]
    in_passages = [[query.count_in(text) for text in own] for own in texts]
    in_sections = [
        _total([in_title[heading], *own]) for heading, own in zip(headings, in_passages, strict=True)
    ]
    every_passage = [counts for own in in_passages for counts in own]
    lengths = [[length_of(text) for text in own] for own in texts]

    holding = texts_holding([*every_passage, *in_title.values()])
    rarities = idf(query.weights, holding, len(every_passage) + len(in_title))
    own_scores = iter(bm25(every_passage, [length for own in lengths for length in own], rarities, 0.5))
    section_scores = bm25(in_sections, [sum(own) for own in lengths], rarities, 0.75)
    heading_scores = bm25(
        [in_title[heading] for heading in headings], list(map(length_of, headings)), rarities, 0.3
    )

    hits = []
    for index, (page, section) in enumerate(placed):
        context = {term for title in section.path[:-1] for term in in_title[title]} - in_sections[
            index
        ].keys()
        shared = (
            _HEADING_WEIGHT * heading_scores[index]
            + _SECTION_WEIGHT * section_scores[index]
            + _CONTEXT_WEIGHT * sum(rarities[term] for term in sorted(context))
        )
        for position, passage in enumerate(section.passages):
            own = next(own_scores)
            if own or heading_scores[index] or context:
                links = link_share(markdowns[page][passage.start : passage.end])
                score = (own + shared) * (1 - _LINK_PENALTY * links**2) * (1 if position else _OPENING_BONUS)
                hits.append(Hit(score, page, section, passage))
    hits.sort(key=lambda hit: -hit.score)
    return Ranking(hits, [word for stem, word in query.words.items() if stem not in holding])


def _total(counts: Sequence[Counter[str]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for part in counts:
        total.update(part)
    return total
