"""Tables and headings that are built from <div>s and ARIA roles become real ones."""

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.element_index import ElementIndex
from crawl_mcp.extract.markdown.nodes import (
    HEADINGS,
    ancestors,
    attribute,
    create,
    integer,
    matches_within,
    retag,
)

_GRID_ROLES = ("table", "grid", "treegrid")
_CELL_TAGS = {"cell": "td", "gridcell": "td", "columnheader": "th", "rowheader": "th"}
_MAX_SKIPPED_COLUMNS = 20
# Wrappers between a grid and its rows, or a row and its cells.
_MAX_WRAPPERS = 10


def normalise_headings(index: ElementIndex) -> None:
    for node in index.with_role("heading"):
        if node.tag in ("div", "span", "p") and not any(
            above.tag in HEADINGS for above in ancestors(node, 3)
        ):
            retag(node, f"h{min(max(integer(attribute(node, 'aria-level'), 2), 1), 6)}")


def normalise_grids(index: ElementIndex) -> str | None:
    """Returns a sentence on the rows that are missing, if a grid states that it has more than it shows."""
    cells = _by_owner(index.with_role(*_CELL_TAGS), ("row",))
    rows = _by_owner(index.with_role("row"), _GRID_ROLES)
    missing = None
    for grid in index.with_role(*_GRID_ROLES):
        if grid.tag == "table":
            shown = sum(row.tag == "tr" for part in grid.iter() for row in part.iter())
        else:
            own_rows = rows.get(grid.mem_id, [])
            lines = _lines(own_rows, cells)
            shown = len(lines)
            # Some libraries put these roles on the parts of a real table inside the grid.
            if lines and not any(row.tag == "tr" for row in own_rows) and not matches_within(grid):
                _insert_table(grid, lines)
        if 0 < shown < (total := integer(attribute(grid, "aria-rowcount"), 0)):
            missing = (
                f"A table on the page shows {shown:,} of its {total:,} rows. "
                "Scroll it or turn its pages with browse_page."
            )
    return missing


def _by_owner(nodes: list[LexborNode], roles: tuple[str, ...]) -> dict[int, list[LexborNode]]:
    owned: dict[int, list[LexborNode]] = {}
    for node in nodes:
        owners = (above for above in ancestors(node, _MAX_WRAPPERS) if attribute(above, "role") in roles)
        if (owner := next(owners, None)) is not None:
            owned.setdefault(owner.mem_id, []).append(node)
    return owned


def _lines(rows: list[LexborNode], cells: dict[int, list[LexborNode]]) -> list[list[LexborNode]]:
    """Rows in the order that they state. Pinned columns split one row into several with the same index."""
    is_numbered = all(attribute(row, "aria-rowindex").isdecimal() for row in rows)
    lines: dict[int, list[LexborNode]] = {}
    for place, row in enumerate(rows):
        number = integer(attribute(row, "aria-rowindex"), place) if is_numbered else place
        lines.setdefault(number, []).extend(cells.get(row.mem_id, ()))
    return [line for _, line in sorted(lines.items()) if line]


def _insert_table(grid: LexborNode, lines: list[list[LexborNode]]) -> None:
    """The cells' content moves to a new table. Whatever else the grid holds stays where it is."""
    table, body = create(grid, "table"), create(grid, "tbody")
    table.insert_child(body, move=True)
    for line in lines:
        row, column = create(grid, "tr"), 1
        for old in sorted(line, key=lambda cell: integer(attribute(cell, "aria-colindex"), 0)):
            stated = integer(attribute(old, "aria-colindex"), column)
            for _ in range(min(stated - column, _MAX_SKIPPED_COLUMNS)):
                row.insert_child(create(grid, "td"), move=True)
            cell = retag(old, _CELL_TAGS[attribute(old, "role")])
            for span in ("colspan", "rowspan"):
                if value := attribute(cell, f"aria-{span}"):
                    cell.attrs[span] = value
            row.insert_child(cell, move=True)
            column = stated + integer(attribute(cell, "colspan"), 1)
        body.insert_child(row, move=True)
    grid.insert_child(table, move=True)
