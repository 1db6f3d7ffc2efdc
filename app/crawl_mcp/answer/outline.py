"""A document's headings with their offsets, as many as there is room for."""

from collections.abc import Sequence

from crawl_mcp.answer.blocks import Block
from crawl_mcp.answer.budget import Budget
from crawl_mcp.answer.page_object import Json

_MOST_A_LEVEL = 400


def outline(blocks: Sequence[Block], budget: Budget) -> list[Json]:
    """Whole levels from the top. The first level that does not fit is thinned evenly."""
    chosen: list[Block] = []
    room = budget.limit - budget.cost({"outline": []})
    every = sampled_headings(blocks)
    for level in range(1, 7):
        headings = [block for block in every if block.level == level]
        price = sum(budget.cost([_entry(block)]) for block in headings)
        if price <= room:
            chosen += headings
            room -= price
            continue
        for block in headings[:: price // max(room, 1) + 1]:
            room -= budget.cost([_entry(block)])
            if room >= 0:
                chosen.append(block)
        break
    return [_entry(block) for block in sorted(chosen)]


def sampled_headings(blocks: Sequence[Block]) -> list[Block]:
    """A few hundred of each level are more than ever fit, and measuring thousands would be slow."""
    every = [block for block in blocks if block.level]
    levels = ([block for block in every if block.level == level] for level in range(1, 7))
    return [block for headings in levels for block in headings[:: len(headings) // _MOST_A_LEVEL + 1]]


def _entry(heading: Block) -> Json:
    return {"heading": f"{'#' * heading.level} {heading.title}", "offset": heading.start}
