"""Where on the page the model's choice lies. The rules add blocks only from there."""

from dataclasses import dataclass

import numpy as np

from crawl_mcp.extract.main_content.arrays import Flags, nearest, range_sums
from crawl_mcp.extract.main_content.features import Features
from crawl_mcp.extract.main_content.outline import Outline

_BODY_SHARE = 0.8


@dataclass(frozen=True, slots=True)
class Region:
    """Each array runs over blocks."""

    body: Flags  # in the smallest box that holds most of the kept text
    landmark: Flags  # in the <article> or <main> around that box, or else in the box itself
    amid: Flags  # between the first kept block and the last


def region_of(keep: Flags, page: Features, outline: Outline) -> Region:
    kept = range_sums(page.size * keep, page.start, page.stop)
    has_parts = page.stop - page.start > 1
    body = int(nearest(page.parent, has_parts)[(kept >= _BODY_SHARE * kept[0]).nonzero()[0][-1]])
    landmark = nearest(page.parent, outline.box_is_landmark)[body] or body
    place, chosen = np.arange(len(keep)), keep.nonzero()[0]
    return Region(
        body=(place >= page.start[body]) & (place < page.stop[body]),
        landmark=(place >= page.start[landmark]) & (place < page.stop[landmark]),
        amid=(place > chosen[0]) & (place < chosen[-1]),
    )
