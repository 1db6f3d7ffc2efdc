"""Menus and footers that a site repeats on page after page."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from crawl_mcp.answer.blocks import Block, visible_text

_MIN_PAGES = 3


def repeated_blocks(markdowns: Sequence[str], blocks: Sequence[Sequence[Block]]) -> list[set[Block]]:
    """For each page, the blocks that an earlier page has shown and that are boilerplate, not content.

    Boilerplate is made of links, or stands at a page's top or bottom on most pages. A sentence or an
    example that recurs within the text means something each time, and stays.
    """
    texts = [
        {block: markdown[block.start : block.end].strip() for block in page}
        for markdown, page in zip(markdowns, blocks, strict=True)
    ]
    pages_with = Counter(text for page in texts for text in set(page.values()))
    most_pages = max(_MIN_PAGES, len(markdowns) / 2)
    shown: set[str] = set()
    repeats = []
    for page in texts:
        again = {
            block for block, text in page.items() if text in shown and block.kind not in ("code", "table")
        }
        menus = {
            block
            for block in again
            if page[block].count("](") > 2 and visible_text(page[block]).link_share > 0.7
        }
        common = menus | {block for block in again if pages_with[page[block]] >= most_pages}
        edges = {*takewhile(common.__contains__, page), *takewhile(common.__contains__, reversed(page))}
        has_own_text = any(not block.level and block not in menus and block not in edges for block in page)
        repeats.append(menus | edges if has_own_text else menus if len(menus) < len(page) else set())
        shown.update(page.values())
    return repeats
