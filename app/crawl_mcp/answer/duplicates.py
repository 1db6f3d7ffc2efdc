"""Text that a site repeats: on several pages, in several versions of a manual, or in translation."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from crawl_mcp.answer.passages import Hit, SplitPage

_VERSION = re.compile(r"(?<=/)(?:v?\d+(?:\.(?:\d+|x))*|latest|stable|current|devel|dev|next|main|master)/")
# As a folder (/de/), a suffix (.de.html, .html.de), a subdomain or a parameter.
_LANGUAGE = re.compile(r"(?:(?<=//)[a-z]{2}\.|[/.=][a-z]{2}(?:[-_][a-z]{2,4})?(?=[/.&]|$))", re.IGNORECASE)
# Two versions of a passage are the same text if they share this part of their words.
_SAME_WORDS = 0.8
# Names and code read the same in every translation, so the one in the query's language gets a head start.
_OWN_LANGUAGE = 2
_MOST_COMPARED = 200


def without_duplicates(
    hits: Sequence[Hit], urls: Sequence[str], pages: Sequence[SplitPage], query_language: str
) -> Iterator[Hit]:
    """`hits` are best first, so the best copy is the one that stays."""
    # What the URLs of one page's versions and translations have in common.
    families = [_LANGUAGE.sub("", _VERSION.sub("", url)) for url in urls]
    best = {hit.page: hit.score for hit in reversed(hits)}

    def preference(page: int) -> tuple[float, bool]:
        own = pages[page].language == query_language
        return best[page] * (_OWN_LANGUAGE if own else 1), own

    language_of_family = {families[page]: pages[page].language for page in sorted(best, key=preference)}
    kept_in_family: defaultdict[str, list[tuple[int, set[str]]]] = defaultdict(list)
    page_with_text: dict[tuple[str, str], int] = {}
    for hit in hits:
        if pages[hit.page].language != language_of_family[families[hit.page]]:
            continue
        words = hit.found.text.casefold().split()
        if page_with_text.setdefault((hit.found.section.name, " ".join(words)), hit.page) != hit.page:
            continue
        own, kept = set(words), kept_in_family[families[hit.page]]
        others = (other for page, other in kept[:_MOST_COMPARED] if page != hit.page)
        if not any(len(own & other) >= _SAME_WORDS * len(own | other) for other in others):
            kept.append((hit.page, own))
            yield hit
