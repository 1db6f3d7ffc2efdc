"""Ranks by words in a worker, then blends the best candidates' scores with their closeness in meaning."""

from collections.abc import Sequence
from typing import NamedTuple

from crawl_mcp.answer.embedder import Embedder
from crawl_mcp.answer.ranking import bm25, idf, texts_holding
from crawl_mcp.answer.terms import QueryTerms, length_of, words_in
from crawl_mcp.workers.pool import WorkerPool

# A short text costs about 2 ms to embed.
_EMBEDDED_TEXTS = 200
# A text that shares no word with the query matches only if it is this close in meaning.
_RELATED = 0.3
_WORDS_WEIGHT = 0.3


class TextMatch(NamedTuple):
    position: int  # in the texts that were given
    score: float  # from 0 to about 1
    similarity: float | None  # None if the text was not embedded


class Ranker:
    def __init__(self, workers: WorkerPool, embedder: Embedder) -> None:
        self._workers = workers
        self.embedder = embedder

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
        if texts and self.embedder.understands(language or "en"):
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
