"""Tables of files other than HTML: CSV, and those that the document readers write as Markdown."""

import csv
import io
import re
from collections import Counter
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
# A year is more likely the heading of a column than a value in it.
_FIGURE = re.compile(r"(?!(?:1[89]|20)\d\d$)[\d\s.,%-]*")
_MAX_TITLE_ROWS = 10
_MAX_HEADER_ROWS = 4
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
        # An open quote takes the rest of the file into one cell, so it would also take a line that is added.
        if is_labelled and '"' in text and _csv_rows(f"{text}\nend", delimiter)[-1] != ["end"]:
            raise csv.Error(f"a quote in row {len(rows):,} is never closed")
    except (csv.Error, ValueError) as error:
        raise CrawlError(ErrorCode.EXTRACTION_FAILED, f"The file is not valid CSV: {error}.") from None
    widths = set(map(len, rows))
    if rows and (is_labelled or (len(widths) == 1 and widths != {1} and text.lstrip()[0] not in "[{<")):
        titles, rows = _split_titles(rows)
        header, body = ([], rows) if _is_data(rows[0]) else (rows[0], rows[1:])
        yield Table(header, body, " / ".join(titles))


def _is_data(first_row: list[str]) -> bool:
    """For a file with no header. Years, sizes and dates can head columns, but hardly ever the first."""
    return bool(first_row[0] and _FIGURE.fullmatch(first_row[0]) and any(map(str.isdigit, first_row[0])))


def _csv_rows(text: str, delimiter: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    return [row for row in reader if any(row)]


def _regularity(sample: str, delimiter: str) -> tuple[int, int]:
    """How many rows have the commonest width, and that width. `csv.Sniffer` is misled by decimal commas."""
    widths = Counter(len(row) for row in _csv_rows(sample, delimiter) if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _markdown_tables(markdown: str) -> Iterator[Table]:
    sheet, sheet_end = "", -1
    for match in _TABLE.finditer(markdown):
        if match["sheet"]:
            sheet, sheet_end = _plain(match["sheet"]), match.end()
            continue
        rows = [_markdown_cells(line) for line in (match["header"], *match["rows"].split("\n")[1:])]
        name = sheet if match.start() == sheet_end else ""
        is_headed = any(rows[0])
        titles, rows = _split_titles([row for row in rows if any(row)])
        # The reader leaves the header empty where it is unsure, but a sheet's first row of words is one.
        if not (is_headed or ((name or titles) and len(rows) > 1 and _is_words(rows[0]))):
            yield Table.of([], rows, name)
            continue
        end = 1
        while end < min(len(rows) - 1, _MAX_HEADER_ROWS):
            above = _with_merged_cells(rows[end - 1]) if not any(rows[end][:1]) else rows[end - 1]
            if not _is_subheader(above, rows[end]):
                break
            rows[end - 1], end = above, end + 1
        yield Table.of(rows[:end], rows[end:], " / ".join(filter(None, (name, *titles))))


def _split_titles(rows: list[list[str]]) -> tuple[list[str], list[list[str]]]:
    """Exports often put a title, a date or comments above the header."""
    for start, row in enumerate(rows[: _MAX_TITLE_ROWS + 1]):
        if not _is_title(row):
            is_header = start and start < len(rows) - 1 and _is_words(row)
            if is_header:
                return [" ".join(dict.fromkeys(filter(None, title))) for title in rows[:start]], rows[start:]
            break
    return [], rows


def _is_words(row: list[str]) -> bool:
    return not any(map(_FIGURE.fullmatch, filter(None, row)))


def _with_merged_cells(headings: list[str]) -> list[str]:
    """A sheet's merged heading stands only in the first of its columns."""
    filled = headings[:1]
    for heading in headings[1:]:
        filled.append(heading or filled[-1])
    return filled


def _is_title(row: list[str]) -> bool:
    is_comment = bool(row) and row[0].startswith("# ") and not row[0].startswith("# of ")
    return bool(row and row[0]) and (set(row) <= {row[0], ""} or is_comment)


def _is_subheader(above: list[str], row: list[str]) -> bool:
    """A heading that spans columns is repeated in each, and the row below tells them apart."""
    spans = [at for at in range(1, min(len(above), len(row))) if above[at] and above[at] == above[at - 1]]
    is_figures = all(map(_FIGURE.fullmatch, row[1:]))
    return any(row[at] != row[at - 1] for at in spans) and not is_figures


def _markdown_cells(line: str) -> list[str]:
    return [_plain(cell.strip()) for cell in _CELL.findall(line.rstrip()[1:])]


def _plain(markdown: str) -> str:
    return _ESCAPE_OR_MARKUP.sub(
        lambda match: match[1] or _plain(match[2] or "") or ("\n" if match[3] else unescape(match[4] or "")),
        markdown,
    )
