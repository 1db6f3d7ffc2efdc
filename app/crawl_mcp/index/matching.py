"""Finds the pages whose passages match a query by words or by meaning, and chooses the best of them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from sqlite3 import Connection

from crawl_mcp.answer.candidates import WORDS_WEIGHT
from crawl_mcp.answer.embedder import Vector
from crawl_mcp.index import tables
from crawl_mcp.index.terms import query_terms

# How many passages are looked up in each way, and of how many of their pages.
_PASSAGES = 1000
_PAGES = 80
# A passage with no vector is taken to be at most this similar, if no passage has one.
_USUAL_BEST_SIMILARITY = 0.5
# A page that has no word of the query must have a passage that is this similar.
_RELATED = 0.25
# Ranking the chosen pages' passages takes about 0.4 s for a million characters.
_MOST_CHOSEN, _LEAST_CHOSEN = 16, 3
_CHOSEN_CHARS = 600_000


@dataclass(frozen=True, slots=True)
class Lookup:
    query: str
    vector: Vector | None
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class PageMatch:
    job_id: str
    number: int
    chars: int
    # By the passage's position in the page.
    words: dict[int, float]
    similarity: dict[int, float] = field(default_factory=dict)
    spans: dict[int, tuple[int, int]] = field(default_factory=dict)


def matching_pages(database: Connection, job_id: str, lookup: Lookup) -> list[PageMatch]:
    narrowed = lookup.include or lookup.exclude
    allowed = tables.pages_matching(database, lookup.include, lookup.exclude) if narrowed else None
    terms = query_terms(lookup.query, tables.languages(database))
    words: defaultdict[int, dict[int, float]] = defaultdict(dict)
    for hit in tables.word_hits(database, terms, allowed, _PASSAGES):
        words[hit.page][hit.position] = hit.score
    pages = list(words)[:_PAGES]
    if not lookup.vector:
        return [
            PageMatch(job_id, number, chars, words[page])
            for page, number, chars, _ in tables.page_rows(database, pages)
        ]

    from crawl_mcp.index import vectors  # NumPy loads slowly.

    pages += vectors.nearest_pages(lookup.vector, tables.all_signs(database, allowed), _PASSAGES)[:_PAGES]
    matches = []
    for page, number, chars, record in tables.page_rows(database, list(dict.fromkeys(pages))):
        matches.append(match := PageMatch(job_id, number, chars, words[page]))
        if record and len(rows := vectors.rows_of(record)):
            positions = rows["position"].tolist()
            match.similarity.update(zip(positions, vectors.similarities(lookup.vector, rows), strict=True))
            match.spans.update(zip(positions, rows[["start", "end"]].tolist(), strict=True))
    return matches


def best_pages(matches: Sequence[PageMatch]) -> list[PageMatch]:
    """By their best passage, as many as there is time to rank in full."""
    best_words = max((score for match in matches for score in match.words.values()), default=0) or 1
    best_similarity = max(
        (max(match.similarity.values()) for match in matches if match.similarity),
        default=_USUAL_BEST_SIMILARITY,
    )

    def score(match: PageMatch) -> float:
        shares = {position: words / best_words for position, words in match.words.items()}
        blended = (
            WORDS_WEIGHT * share + match.similarity.get(position, share * best_similarity)
            for position, share in shares.items()
        )
        return max([0, *blended, *match.similarity.values()])

    chosen: list[PageMatch] = []
    room = _CHOSEN_CHARS
    related = (match for match in matches if match.words or score(match) >= _RELATED)
    for match in sorted(related, key=score, reverse=True)[:_MOST_CHOSEN]:
        if match.chars <= room or len(chosen) < _LEAST_CHOSEN:
            chosen.append(match)
            # A few very long pages must not keep all the others out.
            room -= (
                min(match.chars, _CHOSEN_CHARS // (_LEAST_CHOSEN + 1))
                if len(chosen) <= _LEAST_CHOSEN
                else match.chars
            )
    return chosen
