"""Text that a site repeats: on several pages, in several versions of a manual, or in translation."""

import re
from collections import defaultdict
from collections.abc import Sequence

from crawl_mcp.answer.passages import Hit, SplitPage

_VERSION = re.compile(r"(?<=/)(?:v?\d+(?:\.(?:\d+|x))*|latest|stable|current|devel|dev|next|main|master)/")
# As a folder (/de/), a suffix (.de.html, .html.de), a subdomain or a parameter.
_LANGUAGE = re.compile(r"(?:(?<=//)[a-z]{2}\.|[/.=][a-z]{2}(?:[-_][a-z]{2,4})?(?=[/.&]|$))", re.IGNORECASE)
# Two versions of a passage are the same text if they share this part of their words.
_SAME_WORDS = 0.8


class Duplicates:
    """Is given hits best first, so that the best copy is the one that stays."""

    def __init__(self, urls: Sequence[str], pages: Sequence[SplitPage]) -> None:
        self._pages = pages
        # What the versions and translations of one page have in common.
        self._families = [_LANGUAGE.sub("", _VERSION.sub("", url)) for url in urls]
        self._language_of_family: dict[str, str] = {}
        self._kept_in_family: defaultdict[str, list[tuple[int, set[str]]]] = defaultdict(list)
        self._page_with_text: dict[tuple[str, str], int] = {}

    def repeats(self, hit: Hit) -> bool:
        family, language = self._families[hit.page], self._pages[hit.page].language
        if self._language_of_family.setdefault(family, language) != language:
            return True
        words = hit.found.text.casefold().split()
        if self._page_with_text.setdefault((hit.found.section.name, " ".join(words)), hit.page) != hit.page:
            return True
        own, kept = set(words), self._kept_in_family[family]
        if any(
            page != hit.page and len(own & other) >= _SAME_WORDS * len(own | other) for page, other in kept
        ):
            return True
        kept.append((hit.page, own))
        return False
