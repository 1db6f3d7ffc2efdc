"""A stand-in for splitting pages that crashes on one of them. Workers import this."""

import os

from crawl_mcp.index.page_text import terms_of_pages


def exit_at_paraffin(stored):
    pages = terms_of_pages(stored)
    if any("paraffin" in passage.terms for page in pages for passage in page.passages):
        os._exit(1)
    return pages
