"""The records of an HTML page, of the kind asked for or of the kind that the page is mainly about."""

from collections.abc import Sequence
from dataclasses import replace

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_mcp.extract.main_content.embedded import resolve_noscript
from crawl_mcp.extract.markdown.nodes import ancestors, attribute
from crawl_mcp.extract.markdown.prepare import prepare
from crawl_mcp.extract.parsing import parse_html
from crawl_mcp.models import RecordOptions, Records
from crawl_mcp.records.items import item_records
from crawl_mcp.records.lists import ItemList, find_list
from crawl_mcp.records.product.page import ProductPage
from crawl_mcp.records.selectors import field_records, select
from crawl_mcp.records.structured import metadata_records
from crawl_mcp.records.tables import Table, is_data_table, read_tables
from crawl_mcp.records.text import text_of

_MARK = "data-crawl-mcp-record"
_MARGINS = frozenset({"nav", "footer", "aside"})
_MAX_NAMED = 5


class HtmlRecords:
    """Reading changes the tree, so each instance is asked once."""

    def __init__(self, tree: LexborHTMLParser, url: str, base: str, title: str) -> None:
        self._tree, self._url, self._base, self._title = tree, url, base, title
        self.missing_rows: str | None = None  # a sentence, if a grid has more rows than it shows
        self.is_doubtful = False  # a browser may show a better list

    def read(self, options: RecordOptions) -> Records:
        if options.selector:
            return self._selected(options, select(self._root, options.selector, "`selector`"))
        if options.fields and options.kind != "items":
            record = field_records([[self._root]], options.fields, self._base)
            return Records("items", tuple(record) if any(record[0].values()) else ())
        if options.kind == "metadata":
            return Records("metadata", tuple(metadata_records(self._tree, self._base)))
        if options.kind == "product":
            return self._products()
        if options.kind == "auto":
            return self._main_records()
        body = self._tidy()
        if options.kind == "table":
            return _table_records(self._tables(), options.layout)
        found = find_list(body, options.layout)
        if found is None and options.layout and find_list(body):
            return Records("items", note="It has a list, but not the one of the first page.")
        return self._item_records(found, options.fields)

    @property
    def _root(self) -> LexborNode:
        assert self._tree.root
        return self._tree.root

    def _tidy(self) -> LexborNode:
        self.missing_rows = prepare(self._tree)
        body = self._tree.body or self._root
        resolve_noscript(body)
        return body

    def _main_records(self) -> Records:
        product = ProductPage(self._tree, self._url, self._base, self._title)
        found = find_list(self._tidy())
        tables = self._tables()
        if product.is_declared or product.has_buy_button():
            own = product.own_record()
            # Some listings describe themselves as one product, for the stars in search results.
            is_listing = found is not None and found.is_prominent and not product.has_buy_button()
            if own and not is_listing and (product.is_declared or "price" in own):
                return Records("product", (own, *product.other_records()))
        table = max(tables, key=lambda each: each.chars, default=None)
        if table and (found is None or _outweighs(table, found)):
            return _table_records(tables, "")
        if found is None and (own := product.own_record()) and "price" in own:
            return Records("product", (own,))
        return self._item_records(found, ())

    def _products(self) -> Records:
        page = ProductPage(self._tree, self._url, self._base, self._title)
        self._tidy()
        own = page.own_record()
        return Records("product", (*([own] if own else []), *page.other_records()))

    def _tables(self) -> list[Table]:
        nodes = [node for node in self._tree.css("table") if is_data_table(node)]
        central = [node for node in nodes if not any(above.tag in _MARGINS for above in ancestors(node, 10))]
        return read_tables(central or nodes)

    def _item_records(self, found: ItemList | None, fields: Sequence[tuple[str, str]]) -> Records:
        if found is None:
            return Records("items")
        self.is_doubtful = found.is_slight(len((self._tree.body or self._root).text(strip=True)))
        rows = (
            field_records(found.items, fields, self._base)
            if fields
            else item_records(found.items, self._url, self._base)
        )
        # A page may hold its list twice, for small screens and for large.
        unique = {str(row) if "url" in row else place: row for place, row in enumerate(rows)}
        others = "; ".join(
            f"{len(nodes)} from {text_of(nodes[0])[:40]!r}" for nodes in found.other_lists[:_MAX_NAMED]
        )
        note = f"The page has other lists, which `selector` can pick: {others}." if others else None
        if self.is_doubtful and not others:
            note = "This list is a small part of the page, and may not be the one wanted. `selector` can pick another."
        return Records("items", tuple(unique.values()), found.layout, note=note)

    def _selected(self, options: RecordOptions, matches: list[LexborNode]) -> Records:
        kind = "items" if options.kind == "auto" else options.kind
        if options.fields:
            return Records(
                kind, tuple(field_records([[node] for node in matches], options.fields, self._base))
            )
        if kind in ("product", "metadata"):
            parts = (HtmlRecords(parse_html(node.html or ""), self._url, self._base, "") for node in matches)
            return Records(kind, tuple(row for part in parts for row in part.read(RecordOptions(kind)).rows))
        # Matching comes before tidying, because the selector was written for the page as it was served.
        for node in matches:
            node.attrs[_MARK] = ""
        self._tidy()
        matches = self._tree.css(f"[{_MARK}]")
        is_tabular = all(
            node.tag in ("table", "tbody", "tr") or "grid" in attribute(node, "role") for node in matches
        )
        if kind == "table" or (options.kind == "auto" and matches and is_tabular):
            return Records("table", tuple(row for table in _tables_of(matches) for row in table.records()))
        return Records("items", tuple(item_records([[node] for node in matches], self._url, self._base)))


def _outweighs(table: Table, found: ItemList) -> bool:
    """Rows with headers are best read as a table. Without them, rows that link somewhere are items."""
    is_same = found.items[0][0].tag == "tr"
    if not any(table.header):
        return not is_same and table.chars > found.chars
    return is_same or found.is_prose or table.chars * 2 > found.chars


def _tables_of(matches: list[LexborNode]) -> list[Table]:
    """A match may be a table, hold tables, or be rows of one."""
    tables: dict[int, LexborNode] = {}
    for node in matches:
        around = [
            above for above in ancestors(node, 2) if above.tag == "table" and node.tag in ("tr", "tbody")
        ]
        inside = [node] if node.tag == "table" else filter(is_data_table, node.css("table"))
        tables |= {table.mem_id: table for table in around or inside}
    return read_tables(tables.values(), {row.mem_id for node in matches for row in node.css("tr")})


def _table_records(tables: list[Table], layout: str) -> Records:
    """The largest table, with a note on the others."""
    same = [table for table in tables if not layout or table.layout == layout]
    if not same:
        return Records(
            "table", note="It has a table, but with other columns than the first page." if tables else None
        )
    main = max(same, key=lambda table: table.chars * (2 if any(table.header) else 1))
    records = Records("table", tuple(main.records()), main.layout)
    if layout or not (others := [table for table in tables if table is not main]):
        return records
    named = "; ".join(table.summary for table in others[:_MAX_NAMED])
    return replace(
        records,
        note=f"This is the largest of {len(tables)} tables. Choose another with `selector`, or all with "
        f"selector='table'. Others: {named}.",
    )
