"""The order in which a slide's boxes are read. The file keeps them in the order in which they were drawn."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

_MAX_SHAPES = 400
# Text boxes are drawn larger than their text, and often overlap a little.
_INSET = 0.08


class Place(NamedTuple):
    left: float
    top: float
    width: float
    height: float


def reading_order(places: Sequence[Place]) -> list[int]:
    """Cuts the slide at its widest clear gap, across or down, and then each part in turn."""
    order: list[int] = []
    waiting = [list(range(len(places)))]
    while waiting:
        group = waiting.pop()
        cuts = [
            cut for axis in (1, 0) if len(places) <= _MAX_SHAPES and (cut := _widest_gap(group, places, axis))
        ]
        if cuts:
            _, before, after = max(cuts, key=lambda cut: cut[0])
            waiting += [after, before]
        else:
            order += sorted(group, key=lambda at: (places[at].top, places[at].left))
    return order


def _widest_gap(
    group: list[int], places: Sequence[Place], axis: int
) -> tuple[float, list[int], list[int]] | None:
    members = sorted(group, key=lambda at: places[at][axis])
    starts = [places[at][axis] for at in members]
    ends = list(accumulate((places[at][axis] + places[at][axis + 2] for at in members), max))
    gaps = [
        (starts[at] - ends[at - 1], -at)
        for at in range(1, len(members))
        if starts[at] - ends[at - 1] >= -_INSET * places[members[at]][axis + 2]
    ]
    if not gaps:
        return None
    width, at = max(gaps)
    return width, members[:-at], members[-at:]
