"""The way in: a response becomes a document that holds records in place of text.

The server imports this module only to name `page_records` to a worker, so the parsers load inside it.
"""

import json
from dataclasses import replace

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.extract.document import extract, html_text
from crawl_mcp.models import Document, ExtractOptions, Record, RecordOptions, Records, Response, Signals
from crawl_mcp.records.repeats import RepeatFilter

_SCRIPT_PAGER = 'The list goes on behind a "next" button that has no URL. Raise `pages` to press it.'
_NAMED_TABLES = 20


def page_records(response: Response, options: ExtractOptions) -> Document:
    assert options.records
    html = html_text(response)
    if html is None:
        return _read_file(response, options.records)
    if not response.earlier_bodies:
        return _read_html(html, response, options.records)
    return _read_turned_pages(response, options.records)


def _read_turned_pages(response: Response, options: RecordOptions) -> Document:
    """The browser pressed "next" on a pager that has no URLs, and kept each page."""
    seen = RepeatFilter()
    rows: list[Record] = []
    for body in (*response.earlier_bodies, response.body):
        document = _read_html(html_text(replace(response, body=body)) or "", response, options)
        found = document.records or Records(options.kind)
        rows += seen.new_rows(found)
        options = options if options.layout else same_list(options, found)
    # Each page has fewer rows than its grid states, which here is no sign that any are missing.
    incomplete = document.incomplete if document.incomplete == _SCRIPT_PAGER else None
    return replace(document, incomplete=incomplete, records=replace(found, rows=tuple(rows)))


def same_list(options: RecordOptions, found: Records) -> RecordOptions:
    """The options that read, on a later page, the list that was found on the first."""
    return replace(options, kind=options.kind if options.fields else found.kind, layout=found.layout)


def _read_html(html: str, response: Response, options: RecordOptions) -> Document:
    from crawl_mcp.extract.element_index import ElementIndex
    from crawl_mcp.extract.links import base_url
    from crawl_mcp.extract.metadata import read_metadata
    from crawl_mcp.extract.pagination import has_script_pager, next_page_url
    from crawl_mcp.extract.parsing import parse_html
    from crawl_mcp.extract.signals import read_signals
    from crawl_mcp.records.html import HtmlRecords
    from crawl_mcp.records.more import may_load_more

    tree = parse_html(html)
    index = ElementIndex(tree)
    base = base_url(index, response.url)
    title, _ = read_metadata(index, response.url)
    signals = read_signals(index, response.url, title)
    next_url = next_page_url(index, response.url, base)
    has_more = signals.scripted and may_load_more(tree)
    is_stuck = signals.scripted and not next_url and has_script_pager(tree)
    reader = HtmlRecords(tree, response.url, base, title)
    records = _encodable(reader.read(options))
    incomplete = reader.missing_rows if records.kind == "table" else None
    if is_stuck and records.rows and records.kind in ("items", "table"):
        incomplete = _SCRIPT_PAGER
    if reader.is_doubtful and not (options.layout or next_url):
        signals = replace(signals, unfilled=signals.scripted)
    return Document(
        "",
        title,
        signals=_signals_for(records, signals, options),
        incomplete=incomplete,
        next_page_url=next_url,
        records=replace(records, may_load_more=has_more, more_loads=response.more_loads),
    )


def _signals_for(records: Records, signals: Signals, options: RecordOptions) -> Signals:
    """The read path renders a page that has little prose. Here the test is whether it has records."""
    from crawl_mcp.extract.signals import AMPLE_PROSE_CHARS

    is_found = bool(records.rows) and (records.kind != "product" or "price" in records.rows[0])
    if not is_found:
        return replace(
            signals, unfilled=signals.scripted, placeholder=signals.placeholder and not records.rows
        )
    signals = replace(signals, prose_chars=AMPLE_PROSE_CHARS)
    # An empty shell can hold a product's data, but its lists and tables are only stand-ins.
    if records.kind in ("product", "metadata"):
        return replace(signals, placeholder=False, unfilled=False)
    return replace(signals, unfilled=False) if options.selector else signals


def _encodable(records: Records) -> Records:
    """JSON in a page can spell half a surrogate pair, which cannot be sent on."""
    if records.kind not in ("product", "metadata"):
        return records
    text = json.dumps(records.rows, ensure_ascii=False).encode(errors="replace")
    return replace(records, rows=tuple(json.loads(text, parse_constant=lambda _: None)))


def _read_file(response: Response, options: RecordOptions) -> Document:
    from crawl_mcp.records.files import file_tables

    if options.selector or options.fields or options.kind not in ("auto", "table"):
        raise CrawlError(
            ErrorCode.INVALID_ARGUMENT,
            f"This URL is {response.media_type or 'a file'}, not HTML, so only its tables can be read. "
            "Use kind='table' without `selector` and `fields`, or read it with crawl_single.",
        )
    document = extract(response, ExtractOptions(links=False))
    tables = file_tables(response, document.markdown)
    note = None
    if len(tables) > 1:
        named = "; ".join(table.summary for table in tables[:_NAMED_TABLES])
        note = f"The records are those of {len(tables)} tables, in this order: {named}."
    elif tables and tables[0].name:
        note = f"The table is {tables[0].summary}."
    rows = tuple(record for table in tables for record in table.records())
    return Document(
        "", document.title, incomplete=document.incomplete, records=Records("table", rows, note=note)
    )
