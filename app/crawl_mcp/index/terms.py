"""The terms that a passage is indexed under, and those that a query looks up."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

from crawl_mcp.answer.terms import QueryTerms

_TOKEN = re.compile(r"[0-9A-Za-z\x80-\U0010ffff]+")
_LONGEST_WORD = 40
_MOST_QUERY_TERMS = 64


def indexed_terms(text: str, language: str) -> str:
    """Stems and CJK character pairs, with spaces between them."""
    return " ".join(
        (_remembered if len(token) <= _LONGEST_WORD else _terms_of_token)(token, language)
        for token in _TOKEN.findall(text)
    )


def query_terms(query: str, languages: Iterable[str]) -> list[str]:
    """As pages in any of these languages would have them."""
    terms: list[str] = []
    for language in sorted(languages, key=lambda language: language != "en"):
        words = list(QueryTerms(query, language=language).words.values())
        # So that "remove a prefix" finds `removeprefix`.
        joined = [first + second for first, second in pairwise(words)]
        terms += [*_terms(query, language), *_terms(" ".join(joined), language)]
    return list(dict.fromkeys(terms))[:_MOST_QUERY_TERMS]


def _terms(text: str, language: str) -> list[str]:
    """Without pairs of words and exact spellings, which count only when the best pages' passages are ranked."""
    # In lower case as well, so that `removePrefix` and `removeprefix` find each other.
    spellings = dict.fromkeys((text, text.lower()))
    weights = {
        term: n for each in spellings for term, n in QueryTerms(each, language=language).weights.items()
    }
    return [
        term for term in sorted(weights, key=lambda term: -weights[term]) if not {" ", "=", "~"} & set(term)
    ]


def _terms_of_token(token: str, language: str) -> str:
    return " ".join(_terms(token, language))


_remembered = lru_cache(maxsize=100_000)(_terms_of_token)
