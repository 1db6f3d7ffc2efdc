"""The ICDAR 2013 measure of table structure: F1 over pairs of neighbouring cells."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise, zip_longest

Grid = list[list[str]]  # a cell that spans rows or columns is repeated in each
Pair = tuple[str, str, str]  # "right" or "below", and the two cells

_TABLE = re.compile(r"(?:^\|.*\n?)+", re.MULTILINE)
_DELIMITER_ROW = re.compile(r"[|\s:-]*---[|\s:-]*")
_MARKUP = re.compile(r"</?(?:br|sup|sub|u|mark)>|\]\(http[^)]*\)")


def markdown_tables(markdown: str) -> list[Grid]:
    return [
        [
            re.split(r"(?<!\\)\|", _MARKUP.sub("", row))[1:-1]
            for row in table.splitlines()
            if not _DELIMITER_ROW.fullmatch(row)
        ]
        for table in _TABLE.findall(markdown)
    ]


def neighbours(tables: Iterable[Grid]) -> Counter[Pair]:
    """Each filled cell with the nearest filled one to its right and below it, by their letters and digits."""
    pairs: Counter[Pair] = Counter()
    for table in tables:
        rows = [[re.sub(r"[\W_]", "", cell).casefold() for cell in row] for row in table]
        for side, lines in (("right", rows), ("below", zip_longest(*rows))):
            for line in lines:
                pairs.update((side, a, b) for a, b in pairwise(filter(None, line)) if a != b)
    return pairs


def f1(found: Counter[Pair] | Counter[str], wanted: Counter[Pair] | Counter[str]) -> float:
    return (
        2
        * sum(min(count, wanted[key]) for key, count in found.items())
        / (found.total() + wanted.total() or 1)
    )
