"""Where a page's Markdown can be cut with the least harm."""

from bisect import bisect_right
from collections.abc import Sequence

from crawl_mcp.answer.blocks import Block
from crawl_mcp.extract.text_breaks import break_before


def cut_point(markdown: str, blocks: Sequence[Block], start: int, limit: int) -> int:
    """The best place in (start, limit] to stop: between blocks, unless that wastes most of the room."""
    if limit >= len(markdown):
        return len(markdown)
    index = bisect_right(blocks, limit, key=lambda block: block.start) - 1
    straddling = blocks[index]
    # A heading or a term stays with what it introduces.
    while index > 0 and blocks[index - 1].kind in ("heading", "bold"):
        index -= 1
    boundary, room = blocks[index].start, limit - start
    fits_next_time = straddling.end - boundary <= room
    if boundary > start and (fits_next_time or boundary - start >= room / 2):
        return boundary
    return break_before(markdown, start, limit)
