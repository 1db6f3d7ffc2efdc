"""A line of a page, with its place, size and kind of font."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

# PDFium puts this for a hyphen that ends a line, and leaves the line break out.
SOFT_HYPHEN = "\ufffe"
CELL_GAP_EM = 1.05
LEADER = re.compile(r" ?(?:\. ?){5,}")  # the dots in a table of contents
UNSPACED_SCRIPT = re.compile("[\u2e80-\u9fff\uff00-\uffef]")

_BROKEN_URL = re.compile(r"://\S*[./_-]\n[a-z0-9]\S*[./]\w")

Word = tuple[str, float, float]  # text, left, right
Box = tuple[float, float, float, float]  # left, bottom, right, top


@dataclass(frozen=True, slots=True)
class Direction:
    """How text runs on the page. Measured along it, turned and right-to-left text reads like any other."""

    quarter_turns: int = 0  # anticlockwise
    mirrored: bool = False

    def from_page(self, box: Box) -> Box:
        left, bottom, right, top = box
        for _ in range(self.quarter_turns):
            left, bottom, right, top = bottom, -right, top, -left
        return (-right, bottom, -left, top) if self.mirrored else (left, bottom, right, top)

    def to_page(self, box: Box) -> Box:
        unmirrored = Direction(0, self.mirrored).from_page(box)
        return Direction(-self.quarter_turns % 4).from_page(unmirrored)


UPRIGHT = Direction()


@dataclass
class Line:
    words: list[Word]
    y: float  # of the baseline, growing upwards
    size: float
    mono: bool = False
    bold: bool = False
    direction: Direction = UPRIGHT
    links: tuple[tuple[str, str], ...] = ()  # text, URL

    @cached_property
    def text(self) -> str:
        return " ".join(word[0] for word in self.words)

    @property
    def left(self) -> float:
        return self.words[0][1]

    @property
    def right(self) -> float:
        return self.words[-1][2]

    @property
    def box(self) -> Box:
        return self.left, self.y - self.size * 0.2, self.right, self.y + self.size * 0.8

    @cached_property
    def cells(self) -> list[Word]:
        """The runs of words between gaps too wide to be spaces."""
        cells = [self.words[0]]
        for text, left, right in self.words[1:]:
            before, start, end = cells[-1]
            if left - end > self.size * CELL_GAP_EM:
                cells.append((text, left, right))
            else:
                cells[-1] = (f"{before} {text}", start, right)
        return cells


def by_direction(lines: list[Line]) -> list[list[Line]]:
    """The lines that run each way, in the order in which the directions first appear."""
    groups: dict[Direction, list[Line]] = {}
    for line in lines:
        groups.setdefault(line.direction, []).append(line)
    return list(groups.values())


def joined(texts: list[str]) -> str:
    """Wrapped lines as one, with a space only where the wrap took one away."""
    pieces = texts[:1]
    for above, text in pairwise(texts):
        unspaced = UNSPACED_SCRIPT.match(above[-1]) and UNSPACED_SCRIPT.match(text)
        broken = above.endswith(SOFT_HYPHEN) or ("://" in above and _BROKEN_URL.search(f"{above}\n{text}"))
        pieces += ["" if unspaced or broken else " ", text]
    return "".join(pieces)
