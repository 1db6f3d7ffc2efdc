"""Scores links by how likely they are to lead to the answer to a query: by their words, and by their meaning."""

import re
import time
from collections import Counter
from collections.abc import Sequence

from crawl_mcp.answer.embedder import Embedder
from crawl_mcp.answer.language import detect_language
from crawl_mcp.answer.ranking import idf
from crawl_mcp.answer.terms import QueryTerms, words_in
from crawl_mcp.crawl.links import CrawlLink, key_in, url_words
from crawl_mcp.crawl.scope import SiteScope
from crawl_mcp.models import Link
from crawl_mcp.workers.pool import WorkerPool

# A score is a label's similarity to the query, plus this much for having all of the query's words.
_WORDS_WEIGHT = 0.5
# The similarity that is assumed for a label that was not embedded.
_USUAL_SIMILARITY = 0.1
# A table of contents matches no query, but describes many pages.
_CONTENTS_SCORE = 0.5
_CONTENTS = re.compile(
    r"(?:(?:the|complete|full|general|global|main|module|command|directives?|site|detailed|table of) )*"
    r"(?:contents|toc|site ?map|index|a[ -]z|all (?:pages|articles|posts|topics)|inhalt\w*|sommaire|índice"
    r"|目录|目錄|目次|索引)(?: |$)(?:\(|$)",
    re.IGNORECASE,
)
# Embedding gets this long, and this share of the time since the crawl began. A label takes about 2 ms.
_EMBEDDING_S = 1.5
_EMBEDDING_SHARE = 0.2
_MOST_EMBEDDED = 3000
_EMBEDDED_AT_ONCE = 48
_INLINE_LABELS = 150
_REMEMBERED_LABELS = 100_000
_PATH_CHARS = 80
_PATH_NOISE = re.compile(r"(?:\bindex)?\.\w{2,5}$|[\W_]+")


class LinkScorer:
    """For one crawl. A site's menus repeat their labels, and each is scored once."""

    def __init__(self, query: str, embedder: Embedder, workers: WorkerPool) -> None:
        self._query = query
        self._embedder = embedder
        self._workers = workers
        self._scores: dict[str, float] = {}
        self._holding: Counter[str] = Counter()
        self._labels = 0
        self._started_at = time.monotonic()
        self._embedding_s = 0.0

    async def score(self, links: Sequence[CrawlLink]) -> None:
        """Gives each link the score of its label, from 0 to about 1."""
        if len(self._scores) > _REMEMBERED_LABELS:
            self._scores = {}
        scores = self._scores
        wanted = [link for link in sorted(links, key=lambda link: not link.near) if not link.skip]
        if labels := [label for label in dict.fromkeys(link.label for link in wanted) if label not in scores]:
            coverage = await self._coverage(labels)
            similarity = await self._similarity(sorted(labels, key=lambda label: -coverage[label]))
            for label in labels:
                score = _WORDS_WEIGHT * coverage[label] + max(similarity.get(label, _USUAL_SIMILARITY), 0)
                scores[label] = max(score, _CONTENTS_SCORE) if _CONTENTS.match(label) else score
        for link in wanted:
            link.score = scores[link.label]

    async def _coverage(self, labels: Sequence[str]) -> dict[str, float]:
        """The share of the query that each label has. Words that few of the site's labels have count most."""
        if len(labels) <= _INLINE_LABELS:
            weights, found = terms_in(labels, self._query)
        else:
            weights, found = await self._workers.run(terms_in, labels, self._query)
        self._labels += len(labels)
        self._holding.update(term for terms in found for term in terms)
        idfs = idf(weights, {term: max(self._holding[term], 1) for term in weights}, self._labels + 1)
        total = sum(idfs.values()) or 1
        return {
            label: sum(idfs[term] for term in terms) / total
            for label, terms in zip(labels, found, strict=True)
        }

    async def _similarity(self, labels: Sequence[str]) -> dict[str, float]:
        """Of the first labels, as many as there is time for."""
        similarity: dict[str, float] = {}
        if (
            not self._embedder.understands(detect_language(self._query))
            or not await self._embedder.available()
        ):
            return similarity
        for start in range(0, min(len(labels), _MOST_EMBEDDED), _EMBEDDED_AT_ONCE):
            began, part = time.monotonic(), labels[start : start + _EMBEDDED_AT_ONCE]
            if self._embedding_s > _EMBEDDING_S + _EMBEDDING_SHARE * (began - self._started_at):
                break
            similarity.update(
                zip(part, await self._embedder.similarities(self._query, part) or (), strict=False)
            )
            self._embedding_s += time.monotonic() - began
        return similarity


def terms_in(texts: Sequence[str], query: str) -> tuple[dict[str, float], list[list[str]]]:
    """The query's terms with their weights, and those that each text has."""
    terms = QueryTerms(query, set(words_in(" ".join(texts))), detect_language(query))
    return terms.weights, [list(terms.count_in(text)) for text in texts]


def best_labels(scope: SiteScope, links: Sequence[Link], query: str) -> dict[str, str]:
    """A label for each page that the links lead to, by its key: of several, the one most like the query."""
    terms = QueryTerms(query, language=detect_language(query))
    best: dict[str, tuple[tuple[float, bool], Link]] = {}
    for link in links:
        if key := key_in(scope, link.url):
            found = terms.count_in(f"{link.text} {link.context}")
            rank = sum(terms.weights[term] for term in found), "#" not in link.url
            if key not in best or rank > best[key][0]:
                best[key] = rank, link
    return {key: label_of(link) for key, (_, link) in best.items()}


def label_of(link: Link) -> str:
    """The link's text, the text beside it, and the words of its path that those lack."""
    said = ": ".join(filter(None, (link.text, link.context)))
    known = set(words_in(said.lower()))
    path = _PATH_NOISE.sub(" ", url_words(link.url.partition("#")[0])[-_PATH_CHARS:]).split()
    more = " ".join(word for word in dict.fromkeys(path) if word.lower() not in known)
    return f"{said} ({more})" if said and more else said or more
