"""Passages that define a name, such as an option, a setting or a function, and passages that mention one."""

import re
from collections import defaultdict
from collections.abc import Iterable

from crawl_mcp.answer.passages import Hit, PassageText
from crawl_mcp.answer.sections import ENDPOINT, Passage, Section
from crawl_mcp.answer.terms import separate_words

# An option, or a word that prose would not have: `work_mem`, `KeepAlive`, `exists()` or `\timing`.
_CODE_NAME = re.compile(
    r"(?<![\w-])--?[A-Za-z][\w-]*|\\[a-z]+|\b(?:[A-Za-z0-9]*_\w+|[A-Z]?[a-z]+[A-Z]\w*|[A-Z]{3,}[a-z]{2}\w*|\w+(?=\())",
    re.ASCII,
)
_PLACEHOLDER = re.compile(r"\{\w*\}")
_SHORT_OPTION = re.compile(r"(?:^|[ ,])-\w\b")
_SENTENCE_END = re.compile(r"(?<!\b[a-z]\.[a-z])[.!?]\s+|[。！？]\s*")
_CODE_OR_TABLE = re.compile(r"```|~~~|^\|", re.MULTILINE)
# A brief definition has this much after its term.
_LEAST_BRIEF_CHARS, _MOST_BRIEF_CHARS = 50, 320
_LEAST_SAVED_CHARS = 120


def defined_names(section: Section) -> list[str]:
    """The names in its term or heading, without a function's parameters."""
    name, bracket, _ = section.name.partition("(")
    return [] if ENDPOINT.match(name) else _CODE_NAME.findall(name + bracket)


def is_definition(found: PassageText) -> bool:
    """Whether it starts one. A heading with no text under it does not."""
    section = found.section
    has_text = found.passage.start != section.start
    return found.opens_section and bool(
        section.term or (has_text and (defined_names(section) or is_operation(section)))
    )


def is_operation(section: Section) -> bool:
    """An option or an endpoint: a thing to do, where other definitions name a type or a value."""
    return section.term.startswith("-") or bool(ENDPOINT.match(section.name))


def has_short_form(section: Section) -> bool:
    return section.term.startswith("-") and bool(_SHORT_OPTION.search(section.term))


def name_words(section: Section) -> list[str]:
    """What its term or heading says, without parameters. An endpoint's summary goes before its path."""
    name = section.name.partition("(")[0]
    if endpoint := ENDPOINT.match(name):
        name = f"{name[endpoint.end() :]} {_PLACEHOLDER.sub('', endpoint[0])}"
    return list(dict.fromkeys(word.lower() for word in separate_words(name) if len(word) > 1))


class Mentions:
    """Where passages that match the query mention a name. An example often has the query's words and the option."""

    def __init__(self, hits: Iterable[Hit]) -> None:
        """`hits` are best first."""
        self._hits: defaultdict[str, list[Hit]] = defaultdict(list)
        for hit in hits:
            for name in set(_CODE_NAME.findall(hit.found.text)):
                self._hits[name].append(hit)

    def best_score(self, definition: Hit) -> float:
        """Of a passage elsewhere on its page that mentions what it defines."""
        section = definition.found.section
        scores = (
            hit.score
            for name in defined_names(section)
            for hit in self._hits.get(name, ())
            if hit.page == definition.page and hit.found.section is not section
        )
        return max(scores, default=0)


def brief_of(section: Section, markdown: str) -> Passage | None:
    """The start of a definition: its term and its first sentence or so. None if that saves little."""
    whole = section.passages[0]
    body = max(section.body_start, whole.start)
    limit = min(body + _MOST_BRIEF_CHARS, whole.end - _LEAST_SAVED_CHARS)
    end = _SENTENCE_END.search(markdown, body + _LEAST_BRIEF_CHARS, limit)
    if not end or whole.opening or _CODE_OR_TABLE.search(markdown, whole.start, end.end()):
        return None
    return Passage(whole.start, end.end())
