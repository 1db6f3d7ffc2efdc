"""BM25 over the terms of one query, and a fair order for the results of several pages."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

T = TypeVar("T")

# How soon further mentions of a term stop adding to the score.
_K1 = 1.2


def idf(weights: Mapping[str, float], holding: Mapping[str, int], texts: int) -> dict[str, float]:
    """Each term's weight, raised the fewer texts hold it."""
    return {
        term: weights[term] * math.log(1 + (texts - count + 0.5) / (count + 0.5))
        for term, count in holding.items()
    }


def texts_holding(counts: Iterable[Iterable[str]]) -> Counter[str]:
    return Counter(term for terms in counts for term in terms)


def bm25(
    counts: Sequence[Mapping[str, int]],
    lengths: Sequence[float],
    idfs: Mapping[str, float],
    length_weight: float,
) -> list[float]:
    """`length_weight` is BM25's b: from 0, length does not matter, to 1, scores are per word."""
    usual = sum(lengths) / len(lengths) if any(lengths) else 1.0
    scores = []
    for terms, length in zip(counts, lengths, strict=True):
        damping = _K1 * (1 - length_weight + length_weight * length / usual)
        scores.append(sum(idfs[term] * n * (_K1 + 1) / (n + damping) for term, n in terms.items()))
    return scores


def in_turns(ranked: Iterable[T], page_of: Callable[[T], int]) -> list[T]:
    """Each page's best, then each page's second best, and so on."""
    taken: Counter[int] = Counter()

    def turn(item: T) -> int:
        taken[page_of(item)] += 1
        return taken[page_of(item)]

    return sorted(ranked, key=turn)
