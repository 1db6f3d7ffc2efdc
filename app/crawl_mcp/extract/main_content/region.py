"""Where on the page the model's choice lies. The rules add blocks only from there."""

from typing import NamedTuple

import numpy as np

from crawl_mcp.extract.main_content.arrays import Flags, range_sums
from crawl_mcp.extract.main_content.page import Page

_BODY_SHARE = 0.8


class Region(NamedTuple):
    """Each array runs over blocks."""

    body: Flags  # in the smallest group that holds most of the kept text
    landmark: Flags  # in the <article> or <main> around that group, or else in the group itself
    amid: Flags  # between the first kept block and the last


def region_of(keep: Flags, page: Page) -> Region:
    groups, blocks = page.groups, page.blocks
    kept = range_sums(page.size * keep, groups.start, groups.stop)
    group = (kept >= _BODY_SHARE * kept[0]).nonzero()[0][-1]
    start, stop = groups.start[group], groups.stop[group]
    body, landmark, amid = np.zeros((3, len(keep)), np.bool_)
    body[start:stop] = True
    around = (page.outline.box_is_landmark & (blocks.start <= start) & (blocks.stop >= stop)).nonzero()[0]
    if len(around) and around[-1]:
        start, stop = blocks.start[around[-1]], blocks.stop[around[-1]]
    landmark[start:stop] = True
    chosen = keep.nonzero()[0]
    amid[chosen[0] + 1 : chosen[-1]] = True
    return Region(body, landmark, amid)
