"""Ranks by words in a worker, then blends the best candidates' scores with their closeness in meaning."""

from collections.abc import Sequence
from typing import NamedTuple

from crawl_mcp.answer.candidates import Known, Shortlist, find_candidates
from crawl_mcp.answer.comparison import blended, further_openings, openings_to_embed, texts_to_embed
from crawl_mcp.answer.embedder import Embedder
from crawl_mcp.answer.language import detect_language
from crawl_mcp.answer.ranking import bm25, idf, texts_holding
from crawl_mcp.answer.terms import QueryTerms, length_of, words_in
from crawl_mcp.answer.view import View
from crawl_mcp.models import Page
from crawl_mcp.workers.pool import WorkerPool

# A short text costs about 2 ms to embed.
_EMBEDDED_TEXTS = 200
# A text that shares no word with the query matches only if it is this close in meaning.
_RELATED = 0.3
_WORDS_WEIGHT = 0.3
WORDS_ONLY = "Ranked by words only: the server's embedding model is not available yet."


class TextMatch(NamedTuple):
    position: int  # in the texts that were given
    score: float  # from 0 to about 1
    similarity: float | None  # None if the text was not embedded


class Ranker:
    def __init__(self, workers: WorkerPool, embedder: Embedder) -> None:
        self._workers = workers
        self.embedder = embedder

    async def rank_passages(
        self, pages: Sequence[Page], view: View, known: Known = ()
    ) -> tuple[Shortlist, dict[int, float], str]:
        """The candidates, the similarity of those that were embedded, and a note if the model is missing."""
        assert view.query
        self.embedder.warm_up()
        shortlist = await self._workers.run(find_candidates, pages, view, known)
        similarities = await self._compare(view.query, shortlist)
        return shortlist, similarities or {}, WORDS_ONLY if similarities is None else ""

    async def _compare(self, query: str, shortlist: Shortlist) -> dict[int, float] | None:
        """Many candidates by their first words, then the best of those by more. None if the model is missing."""
        if not self.embedder.understands(detect_language(query)):
            return {}
        openings = openings_to_embed(shortlist, self.embedder.understands)
        if (by_opening := await self._similarities(query, openings, openings=True)) is None:
            return None
        further = further_openings(shortlist, self.embedder.understands, by_opening)
        by_opening |= await self._similarities(query, further, openings=True) or {}
        by_text = await self._similarities(query, texts_to_embed(shortlist, by_opening), openings=False)
        return None if by_text is None else blended(shortlist, by_opening, by_text)

    async def _similarities(
        self, query: str, texts: dict[int, str], openings: bool
    ) -> dict[int, float] | None:
        closeness = await self.embedder.similarities(query, [*texts.values()], openings) if texts else []
        return None if closeness is None else dict(zip(texts, closeness, strict=True))

    async def rank_texts(
        self, query: str, texts: Sequence[str], language: str = "", most_embedded: int = _EMBEDDED_TEXTS
    ) -> list[TextMatch]:
        """The short texts, such as links' titles and URLs' words, that match the query, best first.

        The `most_embedded` best by words are also compared by meaning. Among equals, earlier texts go first.
        """
        scores = await self._workers.run(score_texts, query, texts, language)
        best = max(scores, default=0) or 1
        order = sorted(range(len(texts)), key=lambda position: -scores[position])
        closeness = None
        if texts and self.embedder.understands(language or detect_language(query)):
            closeness = await self.embedder.similarities(query, [texts[at] for at in order[:most_embedded]])
        similarity = dict(zip(order, closeness or (), strict=False))
        weight = _WORDS_WEIGHT if closeness else 1
        matches = [
            TextMatch(at, weight * scores[at] / best + max(similarity.get(at, 0), 0), similarity.get(at))
            for at in order
            if scores[at] or similarity.get(at, 0) >= _RELATED
        ]
        return sorted(matches, key=lambda match: -match.score)


def score_texts(query: str, texts: Sequence[str], language: str = "") -> list[float]:
    terms = QueryTerms(query, set(words_in(" ".join(texts))), language)
    counts = [terms.count_in(text) for text in texts]
    idfs = idf(terms.weights, texts_holding(counts), len(texts))
    return bm25(counts, list(map(length_of, texts)), idfs, 0.3)
