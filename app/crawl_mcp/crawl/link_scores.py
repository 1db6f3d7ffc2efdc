"""Scores links by how likely they are to lead to the answer to a query. Pure."""

from collections.abc import Sequence

from crawl_mcp.answer.ranking import idf, texts_holding
from crawl_mcp.answer.terms import QueryTerms, words_in
from crawl_mcp.crawl.links import is_index_link, key_in, url_words
from crawl_mcp.crawl.scope import SiteScope
from crawl_mcp.models import Link

# A score is the part of the query that a link's words cover, from 0 to 1. This is on the same scale.
_INDEX_SCORE = 0.3


def score_links(scope: SiteScope, links: Sequence[Link], query: str) -> dict[str, float]:
    """The best score of each page that the links lead to, by its key."""
    texts = [f"{link.text} . . . {url_words(link.url)}" for link in links]
    terms = QueryTerms(query, set(words_in(" ".join(texts))))
    counts = [terms.count_in(text) for text in texts]
    holding = texts_holding(counts)
    weights = idf(terms.weights, {term: max(holding[term], 1) for term in terms.weights}, len(texts) + 1)
    total = sum(weights.values()) or 1
    scores: dict[str, float] = {}
    for link, found in zip(links, counts, strict=True):
        score = max(sum(weights[term] for term in found) / total, _INDEX_SCORE * is_index_link(link))
        if score and (key := key_in(scope, link.url)):
            scores[key] = max(score, scores.get(key, 0))
    return scores
