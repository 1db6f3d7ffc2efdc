"""F1 of Markdown against a page's label."""

import re
from collections import Counter

from bench.quality.corpus import LabelledPage

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_CJK}]|[^\W{_CJK}]+")
_TARGET = r"\((?:[^()\n]|\([^()\n]*\))*\)"
_IMAGE = re.compile(rf"!\[(?:\\.|[^\]\\])*\]{_TARGET}")
_LINK_TARGET = re.compile(rf"\]{_TARGET}")


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def _written_words(markdown: str) -> list[str]:
    return words(_LINK_TARGET.sub("]", _IMAGE.sub("", markdown)))


def loses_text(page: LabelledPage, markdown: str) -> bool:
    """Whether over a fifth of the label's words are missing."""
    wanted = Counter(words(page.text))
    return (wanted - Counter(_written_words(markdown))).total() * 5 > wanted.total()


def score(page: LabelledPage, markdown: str) -> float:
    found = _written_words(markdown)
    if page.wanted or page.unwanted:
        joined = "".join(found)
        hits, strays = (
            sum("".join(words(snippet)) in joined for snippet in snippets)
            for snippets in (page.wanted, page.unwanted)
        )
        return 2 * hits / max(hits + strays + len(page.wanted), 1)
    return overlap(found, words(page.text), 2 if page.corpus.startswith("magic-html") else 1)


def overlap(found: list[str], expected: list[str], run: int) -> float:
    """F1 over the bags of runs of that many words."""
    ours, theirs = (
        Counter(zip(*(text[skip:] for skip in range(run)), strict=False)) for text in (found, expected)
    )
    total = ours.total() + theirs.total()
    return 2 * (ours & theirs).total() / total if total else 1.0
