"""Finds the pages whose passages match a query by words or by meaning, and chooses the best of them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from sqlite3 import Connection

from crawl_mcp.answer.candidates import KnownPage, KnownSimilarity, expected_score
from crawl_mcp.answer.embedder import Vector
from crawl_mcp.answer.signals import Signals
from crawl_mcp.index import tables
from crawl_mcp.index.terms import query_terms

# How many passages are looked up in each way, and of how many of their pages.
_PASSAGES = 1000
_PAGES = 80
# While up to this many pages have no vectors, a query embeds their summaries itself, at 3 ms each and once.
MOST_SUMMARIES = 400
# A page that has no word of the query must have a passage that is this similar.
_RELATED = 0.25
# Ranking the chosen pages' passages takes about 0.4 s for a million characters.
_MOST_CHOSEN = 16
_CHOSEN_CHARS = 600_000
# The best pages are chosen however long they are, and count as at most this long.
_ALWAYS_CHOSEN, _ALWAYS_CHOSEN_CHARS = 3, 100_000
_BEST_BY_WORDS = 3


@dataclass(frozen=True, slots=True)
class Lookup:
    query: str
    vector: Vector | None
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()


@dataclass(slots=True)
class PageMatch:
    job_id: str
    number: int
    chars: int
    words: dict[int, float]  # by the passage's position in the page
    summary: str | None  # while the page has no vectors
    topic: float = 0  # the summary's similarity
    passages: dict[int, KnownSimilarity] = field(default_factory=dict)

    @property
    def known(self) -> KnownPage:
        return KnownPage(self.topic, list(self.passages.values()))

    @property
    def best_words(self) -> float:
        return max(self.words.values(), default=0)

    @property
    def best_similarity(self) -> float | None:
        return max((each.similarity for each in self.passages.values()), default=None)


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
            PageMatch(job_id, row.number, row.chars, words[row.id], None)
            for row in tables.page_rows(database, pages)
        ]

    from crawl_mcp.index import vectors  # NumPy loads slowly.

    pages += vectors.nearest_pages(lookup.vector, tables.all_signs(database, allowed), _PASSAGES)[:_PAGES]
    pages += [
        page
        for page in tables.few_pages_to_embed(database, MOST_SUMMARIES)
        if allowed is None or page in allowed
    ]
    matches = []
    for row in tables.page_rows(database, list(dict.fromkeys(pages))):
        matches.append(match := PageMatch(job_id, row.number, row.chars, words[row.id], row.summary))
        if row.record and len(rows := vectors.rows_of(row.record)):
            match.topic, *similarities = vectors.similarities(lookup.vector, rows)
            places = rows[["position", "start", "end"]][1:].tolist()
            match.passages = {
                at: KnownSimilarity(start, end, similarity)
                for (at, start, end), similarity in zip(places, similarities, strict=True)
            }
    return matches


def best_pages(matches: Sequence[PageMatch]) -> list[PageMatch]:
    """By their best passage, as many as there is time to rank in full."""
    best_words = max((match.best_words for match in matches), default=0) or 1
    best_similarity = max(filter(None, (match.best_similarity for match in matches)), default=None)

    def score(match: PageMatch) -> float:
        passages = [(0.0, match.best_similarity or match.topic)] + [
            (words / best_words, match.passages[at].similarity if at in match.passages else None)
            for at, words in match.words.items()
        ]
        page = Signals(page_words=match.best_words / best_words, topic=match.topic)
        return max(
            expected_score(page._replace(words=words), similarity, best_similarity)
            for words, similarity in passages
        )

    related = (each for each in matches if each.words or (each.best_similarity or each.topic) >= _RELATED)
    chosen: list[PageMatch] = []
    room = _CHOSEN_CHARS
    ranked = sorted(related, key=score, reverse=True)
    # A name or a code means nothing to the model, so among like pages only words find the one that has it.
    by_words = [
        each for each in sorted(ranked, key=lambda each: -each.best_words)[:_BEST_BY_WORDS] if each.words
    ]
    first = {id(each): each for each in (*ranked[:_ALWAYS_CHOSEN], *by_words, *ranked)}
    for match in list(first.values())[:_MOST_CHOSEN]:
        chars = min(match.chars, _ALWAYS_CHOSEN_CHARS) if len(chosen) < _ALWAYS_CHOSEN else match.chars
        if chars <= room:
            chosen.append(match)
            room -= chars
    return chosen
