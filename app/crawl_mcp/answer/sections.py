"""A Markdown document as sections, and each section as passages that can be read alone."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from crawl_mcp.answer.blocks import Block, plain_text
from crawl_mcp.extract.text_breaks import break_before

PASSAGE_CHARS = 600
_MAX_TERM_CHARS = 200
_MAX_TERM_LINES = 8
# A command's option, or its positional <argument>.
_OPTION = re.compile(r"[*`\\]*--?[^\s*-]|\*\*[*`\\]*<")
ENDPOINT = re.compile(r"[*`]*(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)[*`]* +[*`]*(?:/|https?://)\S*")
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})[^\n]{0,40}\n")
_SENTENCE_ENDS = (".", "!", "?", "。", "！", "？")


@dataclass(frozen=True, slots=True)
class Passage:
    start: int
    end: int
    # What a part of a table or of a code block needs around it, to be read by itself.
    opening: str = ""
    closing: str = ""

    def text_in(self, markdown: str) -> str:
        return self.opening + markdown[self.start : self.end].rstrip() + self.closing


@dataclass(slots=True)
class Section:
    """The text under a heading, a term's definition, or a part of a data file."""

    path: tuple[str, ...]  # the headings above the text, outermost first
    start: int
    heading_starts: tuple[int, ...] = ()
    term: str = ""  # what is defined. The first passage starts with it, and is shown with any later one.
    passages: list[Passage] = field(default_factory=list)
    body_start: int = 0  # where a term ends and its definition starts

    @property
    def name(self) -> str:
        return self.term or "".join(self.path[-1:])


@dataclass(frozen=True, slots=True)
class Sizes:
    usual: int = PASSAGE_CHARS  # blocks are gathered up to this, and longer prose is split
    longest: int = 6000  # code stays whole up to this, and no passage is longer


def split_sections(
    markdown: str, blocks: Sequence[Block], sizes: Sizes, skip: Container[Block] = ()
) -> list[Section]:
    blocks = [block for block in blocks if block.level or block not in skip]
    terms = term_groups(markdown, blocks)
    sections = [Section((), 0)]
    bodies: list[list[Block]] = [[]]
    above: list[Block] = []
    for index, block in enumerate(blocks):
        if block.level:
            above = [heading for heading in above if heading.level < block.level] + [block]
            path, starts = zip(*((heading.title, heading.start) for heading in above), strict=True)
            sections.append(Section(path, block.start, starts))
            # A heading with nothing under it, as in a list of headlines, is its own text.
            is_bare = all(0 < following.level <= block.level for following in blocks[index + 1 : index + 2])
            bodies.append([block] if is_bare else [])
            continue
        if index in terms:
            end = blocks[terms[index]].start
            term = " ".join(plain_text(markdown[block.start : end]).split())
            sections.append(replace(sections[-1], start=block.start, term=term, passages=[], body_start=end))
            bodies.append([])
        if not markdown[block.start : block.end].isspace():
            bodies[-1].append(block)
    for section, body in zip(sections, bodies, strict=True):
        section.passages = _gather(markdown, body, sizes)
    return sections


def term_groups(markdown: str, blocks: Sequence[Block]) -> dict[int, int]:
    """For each run of terms that share a definition: the index of its first block, and of the definition's.

    Markdown has no definition lists, so a term is a short line that is bold, an option or an endpoint.
    In a list of options, any other term is a value that belongs to the option above it.
    """
    groups: dict[int, int] = {}
    values: dict[int, int] = {}
    in_options = False
    first = None
    for index, block in enumerate([*blocks, Block(0, 0, "heading", 1)]):
        if _is_term(markdown, block):
            first = index if first is None else max(first, index - _MAX_TERM_LINES)
            continue
        if block.level:
            groups |= values
            values, in_options = {}, False
        elif first is not None:
            if any(_OPTION.match(markdown, line.start) for line in blocks[first:index]):
                groups[first] = index
                values, in_options = {}, True
            else:
                (values if in_options else groups)[first] = index
        first = None
    return groups


def _is_term(markdown: str, block: Block) -> bool:
    line = _short_text(markdown, block)
    if not line or (line.endswith(".") and not line.endswith("...")):
        return False
    is_option = _OPTION.match(line) and len(line.split()) <= 6
    return bool(block.kind == "bold" or is_option or ENDPOINT.fullmatch(line))


def _short_text(markdown: str, block: Block) -> str:
    """The text of a paragraph that is one short line, or a few bold ones."""
    if block.kind not in ("paragraph", "bold") or block.end - block.start > 4 * _MAX_TERM_CHARS:
        return ""
    line = markdown[block.start : block.end].strip()
    lines = line.split("\n") if block.kind == "bold" else [line]
    return (
        line if all("\n" not in each and _visible_length(each) <= _MAX_TERM_CHARS for each in lines) else ""
    )


def _visible_length(text: str) -> int:
    return len(plain_text(text) if "](" in text else text)


def _introduces(markdown: str, block: Block) -> bool:
    """A term, a caption or a sentence that ends in a colon is no use without what follows it."""
    if markdown[max(block.end - 8, block.start) : block.end].rstrip().endswith((":", "：")):
        return True
    line = _short_text(markdown, block)
    return bool(line) and (
        _is_term(markdown, block) or (len(line) < 60 and not line.endswith(_SENTENCE_ENDS))
    )


def _gather(markdown: str, blocks: Sequence[Block], sizes: Sizes) -> list[Passage]:
    passages: list[Passage] = []
    gathered, introduced = 0, False
    for block in blocks:
        # What introduces the block must fit in one passage with the block's first part.
        taken = passages[-1].end - passages[-1].start if introduced else 0
        longest = sizes.longest - taken if taken < sizes.longest * 0.75 else sizes.longest
        for part in _parts(markdown, block, min(sizes.usual, longest), longest):
            size = _visible_length(markdown[part.start : part.end])
            last = passages[-1] if passages and passages[-1].end == part.start else None
            joins = (introduced and gathered <= 1.5 * sizes.usual) or gathered + size <= sizes.usual
            joined = last and Passage(last.start, part.end, last.opening, part.closing)
            if (
                joined
                and joins
                and joined.end - joined.start + len(joined.opening + joined.closing) <= sizes.longest
            ):
                passages[-1] = joined
                gathered += size
            else:
                passages.append(part)
                gathered = size
            introduced = False
        introduced = _introduces(markdown, block)
    return passages


def _parts(markdown: str, block: Block, usual: int, longest: int) -> Iterator[Passage]:
    """A block whole, or cut between its rows, items, lines or sentences."""
    fence = _FENCE.match(markdown, block.start) if block.kind == "code" else None
    whole = longest if fence else min(2 * usual if block.parts else 1.3 * usual, longest)
    if block.end - block.start <= whole:
        yield Passage(block.start, block.end)
        return
    head_end = fence.end() if fence else block.parts[0] if block.parts else block.start
    opening = markdown[block.start : head_end] if head_end - block.start < longest / 2 else ""
    closing = f"\n{fence[1]}" if fence and opening else ""
    room = max(longest - len(opening) - len(closing), 1)
    prose = block.kind in ("paragraph", "list")
    for start, end in pairwise([block.start, *block.parts[1:], block.end]):
        # A row is kept whole where it can be, as its cells mean nothing without the first.
        size = room if block.kind == "table" else min(2 * usual if fence else usual, room)
        while start < end:
            stop = (
                end
                if end - start <= min(1.3 * size, room)
                else break_before(markdown, start, start + size, prose)
            )
            yield Passage(
                start, stop, opening if start > block.start else "", closing if stop < block.end else ""
            )
            start = stop
