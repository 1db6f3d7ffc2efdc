"""Separates the columns of a page that was written from the top down, straight across them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from crawl_mcp.extract.formats.pdf.lines import UNSPACED_SCRIPT, Box, Line

_PUNCTUATION = re.compile(r"[.,;](?: |$)|[，。]")
_MIN_CHARS = 22
_MIN_LINES = 8
_MIN_TWIN_LINES = 4  # enough where there is running text on both sides
_FRAMED_FACTOR = 2.5  # between two rules, a short column is more likely a cell
_MAX_PIECES = 1500
_MAX_DEPTH = 8


class _Piece(NamedTuple):
    """The words of a line between two wide gaps."""

    text: str
    left: float
    right: float
    line: Line
    order: int


class _Column(NamedTuple):
    pieces: list[_Piece]  # from the top down
    left: float
    right: float


def page_areas(lines: list[Line], rules: list[Box], depth: int = 0) -> list[list[Line]]:
    """In reading order. A page that was written column by column is one area."""
    cells = [(cell, line) for line in lines for cell in line.cells]
    sideways = sum(
        a[2] < b[1] and max(len(a[0]), len(b[0])) >= _MIN_CHARS for (a, _), (b, _) in pairwise(cells)
    )
    if sideways < _MIN_TWIN_LINES or len(cells) > _MAX_PIECES or depth == _MAX_DEPTH:
        return [lines]
    pieces = [_Piece(*cell, line, order) for order, (cell, line) in enumerate(cells)]
    columns = sorted(filter(_is_interleaved_prose, _columns(pieces)), key=lambda each: -len(each.pieces))
    for column in columns:
        margin = column.pieces[0].line.size / 2
        for x in (column.left - margin, column.right + margin):
            low, high = _clear_stretch(x, column, pieces, rules)
            is_framed = {low, high} <= {bottom for _, bottom, _, _ in rules}
            if _is_gutter(
                x, [each for each in pieces if low < each.line.y < high], column, columns, is_framed
            ):
                within = [line for line in lines if low < line.y < high]
                parts = (
                    [line for line in lines if line.y >= high],
                    [part for line in within if (part := _part(line, x, is_left=True))],
                    [part for line in within if (part := _part(line, x, is_left=False))],
                    [line for line in lines if line.y <= low],
                )
                return [area for part in parts if part for area in page_areas(part, rules, depth + 1)]
    return [lines]


def _columns(pieces: list[_Piece]) -> Iterator[_Column]:
    """Runs of long pieces, each below the last, that begin at one edge but for indents."""
    runs: list[list[_Piece]] = []
    open_runs: list[list[_Piece]] = []
    for piece in sorted(pieces, key=lambda piece: -piece.line.y):
        size = piece.line.size
        open_runs = [run for run in open_runs if run[-1].line.y - piece.line.y < 2.6 * run[-1].line.size]
        for run in open_runs:
            last = run[-1]
            is_below = abs(last.left - piece.left) < 2.6 * size and last.line.y - piece.line.y > size / 2
            if is_below and abs(size - last.line.size) < size / 10 and piece.right < _right(run) + 6 * size:
                run.append(piece)
                break
        else:
            if len(piece.text) >= _MIN_CHARS and not piece.line.mono:
                runs.append([piece])
                open_runs.append(runs[-1])
    return (
        _Column(run, min(each.left for each in run), _right(run))
        for run in runs
        if len(run) >= _MIN_TWIN_LINES
    )


def _right(run: list[_Piece]) -> float:
    return max(piece.right for piece in run)


def _is_interleaved_prose(column: _Column) -> bool:
    """Unlike the cells of a table, its lines end in mid-sentence where the next word would not fit."""
    if median(len(piece.text) for piece in column.pieces) < _MIN_CHARS:
        return False
    pairs = list(pairwise(column.pieces))
    open_ended = [(above, below) for above, below in pairs if not above.text.endswith((".", ":", "?", "。"))]
    if (
        sum(below.order != above.order + 1 and _flows(below) for above, below in open_ended)
        < _MIN_TWIN_LINES - 1
    ):
        return False
    wrapped = sum(
        above.right + (len(below.text.split()[0]) / 2 + 2) * above.line.size > column.right
        for above, below in open_ended
    )
    flowing = sum(_flows(below) for _, below in pairs)
    return wrapped >= max(0.8 * len(open_ended), 0.55 * len(pairs)) and flowing >= 0.4 * len(pairs)


def _flows(piece: _Piece) -> bool:
    return piece.text[0].islower() or bool(UNSPACED_SCRIPT.match(piece.text))


def _clear_stretch(x: float, column: _Column, pieces: list[_Piece], rules: list[Box]) -> tuple[float, float]:
    """The heights between which no text and no rule crosses `x`, beside the most of the column."""
    crossings = [piece.line.y for piece in pieces if piece.left < x < piece.right]
    crossings += [bottom for left, bottom, right, _ in rules if left < x - 3 and x + 3 < right]
    stretches = pairwise([float("-inf"), *sorted(crossings), float("inf")])
    return max(stretches, key=lambda ends: sum(ends[0] < each.line.y < ends[1] for each in column.pieces))


def _is_gutter(
    x: float, pieces: list[_Piece], column: _Column, columns: list[_Column], is_framed: bool
) -> bool:
    """What stands beyond it must be about as wide as the column, and no list of its terms."""
    beyond = [piece for piece in pieces if (piece.left < x) != (column.left < x)]
    width = _right(beyond) - min(piece.left for piece in beyond) if beyond else 0
    orders = {piece.order for piece in pieces}
    counts = {id(each): sum(piece.order in orders for piece in each.pieces) for each in columns}
    has_twin = any(
        (each.left < x) != (column.left < x) and counts[id(each)] >= _MIN_TWIN_LINES for each in columns
    )
    # Beside anything but more running text, it could be a table's column of descriptions.
    has_sentences = 4 * sum(bool(_PUNCTUATION.search(each.text)) for each in column.pieces) >= len(
        column.pieces
    )
    least = (_MIN_TWIN_LINES if has_twin else _MIN_LINES) * (_FRAMED_FACTOR if is_framed else 1)
    return (
        width > 0.7 * (column.right - column.left)
        and counts[id(column)] >= least
        and (has_twin or has_sentences)
    )


def _part(line: Line, x: float, is_left: bool) -> Line | None:
    words = [word for word in line.words if (word[1] < x) == is_left]
    links = tuple(anchor for anchor in line.links if (anchor.centre < x) == is_left)
    return replace(line, words=words, links=links) if words else None
