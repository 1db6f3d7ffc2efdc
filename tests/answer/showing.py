"""Shows pages in this process and by words alone, which keeps property tests quick."""

from crawl_mcp.answer.candidates import find_candidates
from crawl_mcp.answer.excerpts import show_passages
from crawl_mcp.answer.paging import show_text


def show_pages(pages, view):
    if not view.query:
        return show_text(pages, view)
    return show_passages(pages, view, find_candidates(pages, view), {}).results
