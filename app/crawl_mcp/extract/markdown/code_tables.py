"""Reads code and diffs that are laid out as one table row a line."""

import re
from dataclasses import dataclass
from itertools import islice

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.markdown.code_text import code_text, diff_sign
from crawl_mcp.extract.markdown.nodes import attribute, children

_GUTTER_NAME = re.compile(
    r"blob-num|lines?[-_]?(?:num|no)|\bln\b|hljs-ln-n|gutter|marker|diff_(?:header|next)|lines-escape",
    re.IGNORECASE,
)
_GUTTER_ATTRIBUTES = frozenset({"data-line-number", "data-line-num", "data-linenumber"})
# Numbers, a sign, or the one-letter links with which difflib jumps between changes.
_GUTTER_TEXT = re.compile(r"[\d\s.…+−-]*|[fnt]")
_CODE_NAME = re.compile("code|content|diff|d2h|source|src|line")
# Where a cell holds more than its line, these hold the line alone.
_LINE = ".blob-code-inner,.d2h-code-line-ctn,.code-inner,pre"
_SAMPLE_ROWS = 4


@dataclass(frozen=True, slots=True)
class Code:
    text: str
    is_diff: bool


def code_in_rows(table: LexborNode) -> Code | None:
    """None for any other table. A side-by-side diff becomes a unified one."""
    rows = (row for part in table.iter() if part.tag == "tbody" for row in part.iter() if row.tag == "tr")
    sample = list(islice(rows, _SAMPLE_ROWS))
    if len(sample) < 2 or not any(map(_is_numbered_line, sample)) or table.css_first("td table"):
        return None
    split = [(row, _code_cells(row)) for row in (*sample, *rows)]
    if any(len(cells) > 2 for _, cells in split) or _has_column_headings(table):
        return None
    lines = _signed_lines(split)
    if not any(sign for sign, _ in lines):
        return Code("\n".join(text for _, text in lines), is_diff=False)
    if all(text.startswith(sign or (" ", "@@")) for sign, text in lines if text):
        return Code("\n".join(text for _, text in lines), is_diff=True)
    signed = (text if text.startswith("@@") else (sign or " ") + text for sign, text in lines)
    return Code("\n".join(signed), is_diff=True)


def _is_gutter(cell: LexborNode) -> bool:
    attributes = cell.attributes
    is_named = (
        _GUTTER_NAME.search(attributes.get("class") or "")
        or (not _GUTTER_ATTRIBUTES.isdisjoint(attributes) and "code" not in (attributes.get("class") or ""))
        or (cell.tag == "th" and (attributes.get("id") or "").startswith("L"))
    )
    return bool(is_named and _GUTTER_TEXT.fullmatch(cell.text().strip()))


def _code_cells(row: LexborNode) -> list[LexborNode]:
    """The last cell is code even if its class and text suggest a line number."""
    cells = children(row)
    return [cell for cell in cells[:-1] if not _is_gutter(cell)] + cells[-1:]


def _is_numbered_line(row: LexborNode) -> bool:
    cells = children(row)
    if len(cells) < 2 or not _is_gutter(cells[0]):
        return False
    last = cells[-1]
    is_named = _CODE_NAME.search(attribute(last, "class")) or "nowrap" in last.attrs
    return bool(is_named or cells[0].tag == "th" or last.css_first("code,pre"))


def _has_column_headings(table: LexborNode) -> bool:
    """As a table of data has, such as the lines of an invoice. Some diffs name their two files there."""
    head = next((part for part in table.iter() if part.tag in ("thead", "tbody")), table)
    row = next(iter(children(head)), head)
    headings = [cell for cell in children(row) if cell.tag == "th" and cell.text().strip("0123456789 \n")]
    return len(headings) > 1 and not re.search("diff|code|chroma", attribute(table, "class"))


def _signed_lines(rows: list[tuple[LexborNode, list[LexborNode]]]) -> list[tuple[str, str]]:
    lines: list[tuple[str, str]] = []
    added: list[tuple[str, str]] = []  # the right side of a change, which follows all of its left side
    for row, cells in rows:
        texts = [_line_text(cell) for cell in cells]
        if len(texts) == 2 and texts[0] != texts[1]:
            lines += [("-", texts[0])] if texts[0] else []
            added += [("+", texts[1])] if texts[1] else []
        elif texts:
            names = f"{attribute(cells[0], 'class')} {attribute(row, 'class')}" if len(texts) == 1 else ""
            lines += [*added, (diff_sign(names), texts[0])]
            added = []
    return lines + added


def _line_text(cell: LexborNode) -> str:
    text = code_text(cell.css_first(_LINE) or cell).replace("\xa0", " ").rstrip()
    # Indentation after a line break is that of the page's source.
    return text.lstrip() if text.startswith("\n") else text
