"""Finds the pages of a job that are most likely to answer a query, in one pass over their indexes."""

from collections.abc import Iterable, Sequence

import numpy as np

from crawl_mcp.answer.ranking import bm25, idf
from crawl_mcp.index.terms import COUNT_BITS, weighted_hashes

_MAX_TERMS = 64
_LENGTH_EFFECT = 0.5
_SCORED_AT_ONCE = 5000
_BUCKET_MASK = 0xFFFF


class Shortlist:
    """Keeps a byte for each page and term, whatever the size of the pages."""

    def __init__(self, query: str, languages: Iterable[str]) -> None:
        weights: dict[int, float] = {}
        for language in sorted(languages, key=lambda language: language != "en"):
            weights |= weighted_hashes(query, language)
        terms = sorted(sorted(weights, key=lambda term: -weights[term])[:_MAX_TERMS])
        self._weights = {str(column): weights[term] for column, term in enumerate(terms)}
        self._terms = np.array(terms, np.uint32)
        self._buckets = np.zeros(_BUCKET_MASK + 1, bool)
        self._buckets[self._terms & _BUCKET_MASK] = True
        self._counts = [np.zeros((0, len(terms)), np.uint8)]
        self._lengths: list[int] = []

    def add(self, indexes: Sequence[bytes]) -> None:
        """The next pages' indexes, in order."""
        lengths = [len(index) // 4 for index in indexes]
        entries = np.frombuffer(b"".join(indexes), "<u4")
        hashes = entries >> COUNT_BITS
        found = np.flatnonzero(self._buckets[hashes & _BUCKET_MASK])
        found = found[np.isin(hashes[found], self._terms)]
        counts = np.zeros((len(indexes), len(self._terms)), np.uint8)
        rows = np.searchsorted(np.cumsum(lengths), found, side="right")
        counts[rows, np.searchsorted(self._terms, hashes[found])] = entries[found] % 2**COUNT_BITS
        self._counts.append(counts)
        self._lengths += lengths

    def best(self, most: int) -> list[int]:
        """Page numbers, best first."""
        counts = np.concatenate(self._counts)
        holding = dict(zip(self._weights, np.count_nonzero(counts, axis=0).tolist(), strict=True))
        rarities = idf(self._weights, holding, len(counts))
        # Only the pages that hold the most telling terms are worth scoring in full.
        promise = np.zeros(len(counts))
        for column, value in enumerate(rarities.values()):
            promise += value * (counts[:, column] > 0) + 0.01 * value * counts[:, column]
        pages = [
            page for page in np.argsort(-promise, kind="stable")[:_SCORED_AT_ONCE].tolist() if promise[page]
        ]
        times = [
            {str(column): 2 ** (bits - 1) for column, bits in enumerate(counts[page].tolist()) if bits}
            for page in pages
        ]
        scores = bm25(times, [self._lengths[page] for page in pages], rarities, _LENGTH_EFFECT)
        return [page for _, page in sorted(zip(scores, pages, strict=True), key=lambda pair: -pair[0])[:most]]
