"""A page's rules, joined into whole lines and into grids."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from crawl_mcp.extract.formats.pdf.lines import Box

# Programs draw a rule cell by cell, with small gaps and overlaps, or as two strokes.
_SAME_PLACE = 2.0
_MAX_BREAK = 2.5
_MIN_LENGTH = 5.0
_MAX_RULES_FOR_GRIDS = 600


class Rule(NamedTuple):
    at: float  # the y of a horizontal rule, or the x of a vertical one
    start: float
    end: float

    def reaches(self, place: float, slack: float = 0.0) -> bool:
        return self.start - slack <= place <= self.end + slack


@dataclass(frozen=True, eq=False)
class Grid:
    """Rules that touch each other."""

    box: Box
    heights: list[float]  # of its horizontal rules, rising
    inner: list[Rule]  # its vertical rules, without the frame


class Rules:
    def __init__(self, boxes: list[Box]) -> None:
        level = [box for box in boxes if box[2] - box[0] >= box[3] - box[1]]
        upright = [box for box in boxes if box[2] - box[0] <= box[3] - box[1]]
        self.horizontal = _joined(Rule((bottom + top) / 2, left, right) for left, bottom, right, top in level)
        self.vertical = _joined(Rule((left + right) / 2, bottom, top) for left, bottom, right, top in upright)

    def horizontal_between(self, low: float, high: float) -> list[Rule]:
        return _between(self.horizontal, low, high)

    def vertical_between(self, left: float, right: float, y: float) -> list[Rule]:
        return [rule for rule in _between(self.vertical, left, right) if rule.reaches(y)]

    def separates(self, low: float, high: float, x: float) -> bool:
        return any(rule.reaches(x) for rule in self.horizontal_between(low, high))

    def grids(self) -> list[Grid]:
        if len(self.horizontal) + len(self.vertical) > _MAX_RULES_FOR_GRIDS:
            return []
        groups: list[tuple[set[Rule], list[Rule]]] = []
        for upright in self.vertical:
            near = self.horizontal_between(upright.start - _MAX_BREAK, upright.end + _MAX_BREAK)
            level, members = {rule for rule in near if rule.reaches(upright.at, _MAX_BREAK)}, [upright]
            for group in [group for group in groups if not level.isdisjoint(group[0])]:
                groups.remove(group)
                level, members = level | group[0], members + group[1]
            if level:
                groups.append((level, members))
        return [grid for group in groups if (grid := _grid(*group)).inner]


def _grid(level: set[Rule], upright: list[Rule]) -> Grid:
    left, right = min(rule.start for rule in level), max(rule.end for rule in level)
    bottom, top = min(rule.start for rule in upright), max(rule.end for rule in upright)
    heights = sorted(rule.at for rule in level)
    inner = [rule for rule in upright if left + _MIN_LENGTH < rule.at < right - _MIN_LENGTH]
    return Grid((left, min(bottom, heights[0]), right, max(top, heights[-1])), heights, inner)


def _between(rules: list[Rule], low: float, high: float) -> list[Rule]:
    return rules[bisect_left(rules, low, key=_place) : bisect_right(rules, high, key=_place)]


def _place(rule: Rule) -> float:
    return rule.at


def _joined(pieces: Iterable[Rule]) -> list[Rule]:
    tracks: list[list[Rule]] = []
    for piece in sorted(pieces):
        if not tracks or piece.at - tracks[-1][0].at > _SAME_PLACE:
            tracks.append([])
        tracks[-1].append(piece)
    rules: list[Rule] = []
    for track in tracks:
        at = (track[0].at + track[-1].at) / 2
        for _, start, end in sorted(track, key=lambda piece: piece.start):
            if rules and rules[-1].at == at and start <= rules[-1].end + _MAX_BREAK:
                rules[-1] = Rule(at, rules[-1].start, max(end, rules[-1].end))
            else:
                rules.append(Rule(at, start, end))
    return [rule for rule in rules if rule.end - rule.start >= _MIN_LENGTH]
