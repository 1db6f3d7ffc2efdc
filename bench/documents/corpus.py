"""PDF files whose tables are known."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from selectolax.lexbor import LexborHTMLParser

from bench.documents.score import Grid

_DEBIAN_REFERENCE = Path("/usr/share/debian-reference")


@dataclass(frozen=True)
class LabelledPdf:
    corpus: str
    path: Path
    tables: list[Grid]


def icdar(folder: Path) -> Iterator[LabelledPdf]:
    """Each `NAME.pdf` that has its cells in `NAME-str.xml`. A set is named for its folder."""
    for path in sorted(folder.rglob("*.pdf")):
        if (labels := path.with_name(f"{path.stem}-str.xml")).exists():
            regions = ElementTree.parse(labels).iter("region")
            yield LabelledPdf(path.parent.name, path, [_grid(region) for region in regions])


def debian_reference() -> Iterator[LabelledPdf]:
    """The same book is installed as PDF and as HTML, whose tables are the labels."""
    for path in sorted(_DEBIAN_REFERENCE.glob("*.pdf")):
        pages = sorted(_DEBIAN_REFERENCE.glob(f"*{path.suffixes[0]}.html"))
        tables = [
            table
            for page in pages
            for table in LexborHTMLParser(page.read_text()).css(".table-contents table")
        ]
        grids = [[[cell.text() for cell in row.css("th, td")] for row in table.css("tr")] for table in tables]
        yield LabelledPdf("Debian Reference", path, grids)


def _grid(region: ElementTree.Element) -> Grid:
    def places(cell: ElementTree.Element, axis: str) -> range:
        start = cell.attrib[f"start-{axis}"]
        return range(int(start), int(cell.get(f"end-{axis}", start)) + 1)

    cells = {
        (row, column): cell.findtext("content") or ""
        for cell in region.iter("cell")
        for row in places(cell, "row")
        for column in places(cell, "col")
    }
    rows, columns = (sorted({place[axis] for place in cells}) for axis in (0, 1))
    return [[cells.get((row, column), "") for column in columns] for row in rows]
