"""Tables of files other than HTML: CSV, and those that the document readers write as Markdown."""

import csv
import io
import re
from collections.abc import Iterator
from html import unescape
from urllib.parse import urlsplit

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.models import Response
from crawl_mcp.records.tables import Table, join_continued

_CSV_TYPES = re.compile(r"csv|(?:comma|tab)-separated-values")
_CSV_PATH = re.compile(r"\.[ct]sv$", re.IGNORECASE)
_DELIMITERS = ",;\t|"
_EXCEL_HINT = re.compile(r"sep=(.)\r?\n")
_TABLE = re.compile(
    r"^## (?P<sheet>.+)\n\n(?=\|)|^(?P<header>\|.*)\n\|(?: *:?-+:? *\|)+ *$(?P<rows>(?:\n\|.*)*)",
    re.MULTILINE,
)
_CELL = re.compile(r"((?:\\.|[^|\\])*+)\|")
_ESCAPE_OR_MARKUP = re.compile(r"\\([!-/:-@\[-`{-~])|\*\*|!?\[([^\[\]]*)\]\([^\s()]*\)|(<br>)|(&\w+;)")


def file_tables(response: Response, text: str) -> list[Table]:
    """`text` is the file as a read gives it."""
    is_csv = _CSV_TYPES.search(response.media_type) or _CSV_PATH.search(urlsplit(response.url).path)
    if not is_csv and (tables := join_continued(_markdown_tables(text))):
        return tables
    return join_continued(_csv_tables(text, is_labelled=bool(is_csv)))


def _csv_tables(text: str, is_labelled: bool) -> Iterator[Table]:
    """Servers often label CSV as plain text or as a download. That counts only if its rows are all as wide."""
    hint = _EXCEL_HINT.match(text)
    text = text[hint.end() :] if hint else text
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    try:
        delimiter = hint[1] if hint else max(_DELIMITERS, key=lambda each: _regularity(text[:20_000], each))
        rows = [[cell.strip() for cell in row] for row in _csv_rows(text, delimiter)]
    except (csv.Error, ValueError) as error:
        raise CrawlError(ErrorCode.EXTRACTION_FAILED, f"The file is not valid CSV: {error}.") from None
    widths = set(map(len, rows))
    if rows and (is_labelled or (len(widths) == 1 and widths != {1} and text.lstrip()[0] not in "[{<")):
        yield Table(rows[0], rows[1:])


def _csv_rows(text: str, delimiter: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    return [row for row in reader if any(row)]


def _regularity(sample: str, delimiter: str) -> tuple[int, int]:
    """How many rows are as wide as the header, and that width. `csv.Sniffer` is misled by decimal commas."""
    widths = [len(row) for row in _csv_rows(sample, delimiter)]
    return (widths.count(widths[0]), widths[0]) if widths and widths[0] > 1 else (0, 0)


def _markdown_tables(markdown: str) -> Iterator[Table]:
    sheet, sheet_end = "", -1
    for match in _TABLE.finditer(markdown):
        if match["sheet"]:
            sheet, sheet_end = _plain(match["sheet"]), match.end()
            continue
        header = [_markdown_cells(match["header"])]
        rows = [_markdown_cells(line) for line in match["rows"].split("\n")[1:]]
        while len(rows) > 1 and len(header) < 4 and _is_subheader(header[-1], rows[0]):
            header.append(rows.pop(0))
        # A title across the whole table names no column.
        if len(header) > 1 and len(set(header[0])) == 1:
            del header[0]
        yield Table.of(header, rows, sheet if match.start() == sheet_end else "")


def _is_subheader(above: list[str], row: list[str]) -> bool:
    """A heading that spans columns is repeated in each, and the row below tells them apart."""
    spans = [at for at in range(1, min(len(above), len(row))) if above[at] and above[at] == above[at - 1]]
    is_figures = all(re.fullmatch(r"[\d\s.,%-]*", cell) and len(cell) != 4 for cell in row[1:])
    return any(row[at] != row[at - 1] for at in spans) and not is_figures


def _markdown_cells(line: str) -> list[str]:
    return [_plain(cell.strip()) for cell in _CELL.findall(line.rstrip()[1:])]


def _plain(markdown: str) -> str:
    return _ESCAPE_OR_MARKUP.sub(
        lambda match: match[1] or _plain(match[2] or "") or ("\n" if match[3] else unescape(match[4] or "")),
        markdown,
    )
