"""The width and the gaps of a region that is being grown row by row."""

import math
from dataclasses import replace
from itertools import pairwise

from crawl_mcp.extract.formats.pdf.tables.columns import EXACT
from crawl_mcp.extract.formats.pdf.tables.phrases import Phrase, TextRow


class Extent:
    """The extent of the rows so far, and the row among them that shows the columns best."""

    def __init__(self, phrases: list[Phrase]) -> None:
        self.left, self.right, self.size = math.inf, -math.inf, 0.0
        self._fullest = self._latest = phrases
        self.add(phrases)

    @property
    def first_gap(self) -> float:
        return self._fullest[0].right

    @property
    def second_column(self) -> float:
        return min(phrases[:2][-1].left for phrases in (self._fullest, self._latest))

    def add(self, phrases: list[Phrase]) -> None:
        self.left, self.right = min(self.left, phrases[0].left), max(self.right, phrases[-1].right)
        self.size = max(self.size, *(phrase.line.size for phrase in phrases))
        self._latest = phrases
        if len(phrases) >= len(self._fullest):
            self._fullest = phrases

    def part_of(self, row: TextRow) -> TextRow | None:
        phrases = [
            phrase
            for phrase in row.phrases
            if phrase.overlaps(self.left, self.right)
            # The label of a group of rows may stand out to the left of the rest.
            or (not phrase.in_prose and phrase.overlaps(self.left - 2 * self.size, self.right + self.size))
        ]
        return TextRow(phrases) if phrases else None

    def split_at_edges(self, phrase: Phrase) -> list[Phrase]:
        """A full cell may end a mere space before the next, which still begins exactly at its column's edge."""
        edges = [
            each.left
            for each in (*self._fullest[1:], *self._latest[1:])
            if phrase.left < each.left < phrase.right
        ]
        words = phrase.words if edges and not (phrase.line.mono or phrase.in_prose) else []
        starts = [at for at, word in enumerate(words) if at and any(abs(word[1] - x) < EXACT for x in edges)]
        return [
            replace(phrase, words=words[start:end])
            for start, end in pairwise([0, *starts, len(words)])
            if starts
        ]

    def is_crossed_by(self, phrases: list[Phrase]) -> bool:
        gaps = _gaps(self._fullest)
        return any(phrase.left < left and right < phrase.right for phrase in phrases for left, right in gaps)

    def agrees_with(self, phrases: list[Phrase], strictly: bool) -> bool:
        """Whether most gaps of the row with fewer are open in the other."""
        if phrases[0].left > self.right or phrases[-1].right < self.left:
            return False
        for other in (self._fullest, self._latest):
            fewer, more = sorted((phrases, other), key=len)
            gaps = _gaps(fewer)
            closed = sum(
                any(each.left < left and right < each.right for each in more) for left, right in gaps
            )
            if closed <= len(gaps) * (0.2 if strictly else 0.5):
                return True
        return False


def _gaps(phrases: list[Phrase]) -> list[tuple[float, float]]:
    return [(before.right, after.left) for before, after in pairwise(phrases)]
