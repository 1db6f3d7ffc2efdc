"""Runs `items` on WCXB's listing and collection pages, and times every kind beside an ordinary read."""

import statistics
import time
import zlib
from collections.abc import Callable
from pathlib import Path

from bench.quality.corpus import LabelledPage, read_corpus
from bench.records.reading import records_of, response_of
from crawl_mcp.extract.document import extract
from crawl_mcp.extract.element_index import ElementIndex
from crawl_mcp.extract.pagination import next_page_url
from crawl_mcp.extract.parsing import parse_html
from crawl_mcp.models import ExtractOptions

KINDS = ("items", "table", "product", "metadata", "auto")


def held_out_listings(corpus: Path) -> list[LabelledPage]:
    """One page from each of a third of the sites, chosen by a hash of their names."""
    pages = [page for page in read_corpus(corpus) if page.kind in ("listing", "collection") and page.text]
    by_site = {page.site: page for page in pages if zlib.crc32(page.site.encode()) % 3 == 0}
    return sorted(by_site.values(), key=lambda page: zlib.crc32(page.path.name.encode()))


def show_listings(corpus: Path) -> None:
    """WCXB labels each page's main text, not its items, so whether the list is the right one must be judged."""
    for page in held_out_listings(corpus):
        rows = records_of(page.html(), page.url, "items").rows
        labelled = sum(row.get("title", "\0").casefold() in page.text.casefold() for row in rows)
        print(
            f"\n{page.path.name[:4]} {page.url[:80]}: {len(rows)} items, {labelled} titles in the labelled text"
        )
        for row in rows[:2] + rows[2:][-1:]:
            print(
                "   ",
                {
                    name: value[-50:] if name in ("url", "image") else value[:70]
                    for name, value in row.items()
                },
            )


def time_kinds(corpus: Path) -> None:
    pages = [page for page in read_corpus(corpus) if page.corpus == "WCXB" and page.url][::14]
    costs: dict[str, list[float]] = {}
    for page in pages:
        for name, work in _works(page.html(), page.url).items():
            started = time.process_time()
            work()
            costs.setdefault(name, []).append((time.process_time() - started) * 1000)
    print(f"CPU ms a page, on {len(pages)} pages")
    for name, each in costs.items():
        print(
            f"{name:14} median {statistics.median(each):6.1f}  90th {statistics.quantiles(each, n=10)[-1]:6.1f}"
        )


def _works(html: str, url: str) -> dict[str, Callable[[], object]]:
    index = ElementIndex(parse_html(html))
    return {
        "next_page_url": lambda: next_page_url(index, url, url),
        "ordinary read": lambda: extract(response_of(html, url), ExtractOptions()),
        **{kind: lambda kind=kind: records_of(html, url, kind) for kind in KINDS},
    }
