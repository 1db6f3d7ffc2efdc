"""Places a table's cells on a grid, by their row and column spans."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

MAX_SLOTS_PER_CELL = 12


class Spanning(Protocol):
    @property
    def columns(self) -> int: ...
    @property
    def rows(self) -> int: ...


C = TypeVar("C", bound=Spanning)


def place_cells(rows: Sequence[Sequence[C]]) -> list[list[C | None]]:
    """Each cell in every slot that it covers, and None in a gap.

    Spans are ignored if they would make the grid far larger than its source.
    """
    room = 1000 + MAX_SLOTS_PER_CELL * sum(map(len, rows))
    grid: list[list[C | None]] = []
    hanging: dict[int, tuple[C, int]] = {}  # by column: a cell from above, and the last row that it covers
    for number, row in enumerate(rows):
        line: list[C | None] = []
        for cell in row:
            while above := hanging.get(len(line)):
                line.append(above[0])
            if len(line) + cell.columns > room:
                return [list(row) for row in rows]
            if cell.rows > 1:
                covered = range(len(line), len(line) + cell.columns)
                hanging |= dict.fromkeys(covered, (cell, number + cell.rows - 1))
            line += [cell] * cell.columns
        if hanging:
            rest = range(len(line), max(hanging) + 1)
            line += [hanging[column][0] if column in hanging else None for column in rest]
            hanging = {column: above for column, above in hanging.items() if above[1] > number}
        if (room := room - len(line)) < 0:
            return [list(row) for row in rows]
        grid.append(line)
    return grid
