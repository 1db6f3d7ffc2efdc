"""URL fragments: the section that one names, and the one that cites a section."""

import re
from collections import Counter
from collections.abc import Sequence
from urllib.parse import quote, unquote

from crawl_mcp.answer.blocks import Block
from crawl_mcp.answer.sections import Section, term_groups
from crawl_mcp.models import Document
from crawl_mcp.urls import is_route, without_section

_NOT_IN_SLUG = re.compile(r"[\W_]+")
_NUMBERED_PART = re.compile(r"(?:page|slide)=\d+$")
# GitHub prefixes the ids in users' Markdown, and leaves the prefix out of links.
_GITHUB_PREFIX = "user-content-"
_MAX_FRAGMENT_CHARS = 200


def section_fragment(url: str) -> str:
    """Empty if the URL has none, or one that an app's router reads."""
    fragment = url.partition("#")[2].partition(":~:")[0]
    return "" if is_route(fragment) else fragment


def fragment_range(document: Document, blocks: Sequence[Block], fragment: str) -> tuple[int, int] | None:
    """Where the named section, definition, page or slide starts and ends, with all that is nested in it."""
    name, markdown = unquote(fragment), document.markdown
    known = (document.anchors.get(anchor) for anchor in (name, fragment, _GITHUB_PREFIX + name))
    slug = _bare(name)
    titled = (block.start for block in blocks if block.level and slug and _bare(block.title) == slug)
    start = next((offset for offset in known if offset is not None), None)
    if start is None and (start := next(titled, None)) is None:
        return None
    if _NUMBERED_PART.match(name):
        return start, min((at for at, _ in _numbered_parts(document) if at > start), default=len(markdown))

    first = next((index for index, block in enumerate(blocks) if block.end > start), len(blocks))
    level = next((block.level for block in reversed(blocks[: first + 1]) if block.level), 0)
    terms = term_groups(markdown, blocks)
    group = next((term for term, definition in terms.items() if term <= first < definition), None)
    has_text = False
    for index in range(first, len(blocks)):
        block = blocks[index]
        ends_definition = group is not None and (block.level or index in terms)
        if has_text and (ends_definition or 0 < block.level <= level):
            return start, block.start
        has_text = has_text or not block.level
    return start, len(markdown)


class Citations:
    """The URLs that lead to a document's sections."""

    def __init__(self, url: str, document: Document, blocks: Sequence[Block]) -> None:
        self._url = without_section(url)
        self._numbered = _numbered_parts(document)
        # Where several anchors mark one place, the one with the fewest digits is the least likely to be generated.
        names = sorted(document.anchors, key=lambda name: -sum(map(str.isdigit, name)))
        self._anchors = {
            document.anchors[name]: name.removeprefix(_GITHUB_PREFIX)
            for name in names
            if len(name) <= _MAX_FRAGMENT_CHARS
        }
        titles = {block.start: block.title for block in blocks if block.level}
        top = [block.start for block in blocks if block.level == 1]
        self.title_start = top[0] if len(top) == 1 else None
        repeats = Counter(map(_bare, titles.values()))
        self._slugs = {at: _slug(title) for at, title in titles.items() if repeats[_bare(title)] == 1}

    def url_of(self, section: Section, offset: int) -> str:
        """The page of a PDF, else the nearest anchor around the text, else its heading as GitHub spells it."""
        pages = [name for at, name in self._numbered if at <= offset][-1:]
        around = [section.start, *reversed(section.heading_starts)]
        anchors = [self._anchors[at] for at in around if at in self._anchors]
        slugs = [self._slugs[at] for at in around if self._slugs.get(at)]
        names = pages or anchors or slugs
        if not names or "#" in self._url or is_route(names[0]):
            return self._url
        return f"{self._url}#{quote(names[0], safe='=:/@,+$')}"


def _numbered_parts(document: Document) -> list[tuple[int, str]]:
    parts = [(at, name) for name, at in document.anchors.items() if _NUMBERED_PART.match(name)]
    return sorted(parts, key=lambda part: part[0])


def _bare(name: str) -> str:
    return _NOT_IN_SLUG.sub("", name.casefold())


def _slug(title: str) -> str:
    return re.sub(r"[^\w -]", "", title.lower()).strip().replace(" ", "-")
