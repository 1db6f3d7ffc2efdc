"""Gives pages their shape: reading order, tables, headings and paragraphs."""

from crawl_mcp.extract.formats.pdf.headings import Bookmark, Headings, body_size
from crawl_mcp.extract.formats.pdf.order import in_reading_order, without_running_lines
from crawl_mcp.extract.formats.pdf.page import PageContent
from crawl_mcp.extract.formats.pdf.prose import Writer
from crawl_mcp.extract.formats.pdf.tables.finder import Table, with_tables


def pages_as_markdown(pages: list[PageContent], bookmarks: dict[int, list[Bookmark]]) -> list[str]:
    texts = [page.lines for page in pages]
    body = body_size(texts)
    kept = zip(without_running_lines(texts, body), pages, strict=True)
    areas = [in_reading_order(lines, page.drawing) for lines, page in kept]
    texts = [[line for area in parts for line in area] for parts in areas]
    headings = Headings(texts, [page.drawing.rules for page in pages], bookmarks, body)
    writer = Writer(texts)
    written = []
    open_table = None  # the one that ended the page before
    for page, parts in zip(pages, areas, strict=True):
        items = [item for area in parts for item in with_tables(area, page.drawing, headings.is_marked)]
        if open_table and items and isinstance(items[0], Table):
            items[0] = items[0].continuing(open_table)
        open_table = items[-1] if items and isinstance(items[-1], Table) else None
        blocks = [writer.page(headings.apply(items)), *(f"> {text}" for text in page.comments)]
        blocks += ["<!-- OCR of a picture -->", page.picture_text] if page.picture_text else []
        written.append("\n\n".join(filter(None, blocks)))
    return written
