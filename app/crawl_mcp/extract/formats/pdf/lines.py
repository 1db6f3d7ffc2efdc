"""A line of a page, with its place, size and kind of font."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

# PDFium puts this for a hyphen that ends a line, and leaves the line break out.
SOFT_HYPHEN = "\ufffe"
CELL_GAP_EM = 0.97
LEADER = re.compile(r" ?(?:\. ?){5,}")  # the dots in a table of contents
UNSPACED_SCRIPT = re.compile("[\u2e80-\u9fff\uff00-\uffef]")

_BROKEN_URL = re.compile(r"://\S*[./_-]\n[a-z0-9]\S*[./]\w")

Word = tuple[str, float, float]  # text, left, right
Box = tuple[float, float, float, float]  # left, bottom, right, top


class Direction(NamedTuple):
    """How text runs on the page. Measured along it, turned and right-to-left text reads like any other."""

    quarter_turns: int = 0  # anticlockwise
    mirrored: bool = False

    def from_page(self, box: Box) -> Box:
        if self == UPRIGHT:
            return box
        left, bottom, right, top = box
        for _ in range(self.quarter_turns):
            left, bottom, right, top = bottom, -right, top, -left
        return (-right, bottom, -left, top) if self.mirrored else (left, bottom, right, top)

    def to_page(self, box: Box) -> Box:
        if self == UPRIGHT:
            return box
        unmirrored = Direction(0, self.mirrored).from_page(box)
        return Direction(-self.quarter_turns % 4).from_page(unmirrored)


UPRIGHT = Direction()


class Anchor(NamedTuple):
    """The words of a line that are a link."""

    text: str
    url: str
    centre: float


@dataclass
class Line:
    words: list[Word]
    y: float  # of the baseline, growing upwards
    size: float
    mono: bool = False
    bold: bool = False
    direction: Direction = UPRIGHT
    links: tuple[Anchor, ...] = ()

    def __post_init__(self) -> None:
        self.text = " ".join([word[0] for word in self.words])
        self.left, self.right = self.words[0][1], self.words[-1][2]
        self.cells = self._cells()

    @property
    def box(self) -> Box:
        return self.left, self.y - self.size * 0.2, self.right, self.y + self.size * 0.8

    def _cells(self) -> list[Word]:
        """The runs of words between gaps too wide to be spaces."""
        words, widest = self.words, self.size * CELL_GAP_EM
        starts = [at for at in range(1, len(words)) if words[at][1] - words[at - 1][2] > widest]
        if not starts:
            return [(self.text, self.left, self.right)]
        runs = (words[start:end] for start, end in pairwise([0, *starts, len(words)]))
        return [(" ".join([word[0] for word in run]), run[0][1], run[-1][2]) for run in runs]


def by_direction(lines: list[Line]) -> list[list[Line]]:
    """The lines that run each way, in the order in which the directions first appear."""
    groups: dict[Direction, list[Line]] = {}
    for line in lines:
        groups.setdefault(line.direction, []).append(line)
    return list(groups.values())


def linked(text: str, anchors: Iterable[Anchor]) -> str:
    pieces = []
    for label, url, _ in sorted(anchors, key=lambda anchor: anchor.centre):
        before, found, after = text.partition(label)
        if found:
            pieces += [before, f"[{label}]({url})"]
            text = after
    return "".join([*pieces, text])


def joined(texts: list[str]) -> str:
    """Wrapped lines as one, with a space only where the wrap took one away."""
    pieces = texts[:1]
    for above, text in pairwise(texts):
        unspaced = UNSPACED_SCRIPT.match(above[-1]) and UNSPACED_SCRIPT.match(text)
        broken = above.endswith(SOFT_HYPHEN) or ("://" in above and _BROKEN_URL.search(f"{above}\n{text}"))
        pieces += ["" if unspaced or broken else " ", text]
    return "".join(pieces)
