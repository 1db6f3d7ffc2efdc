"""The list of cases. Those of one group share a server process; each group starts a new one."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from bench.speed.wide import commands, keeping, reading, searching
from bench.speed.wide.trial import Work

SEARXNG = "searxng"  # the group whose server uses that back end


@dataclass(frozen=True)
class Case:
    title: str
    group: str
    work: Work
    usual: int | None = None  # None: there is nothing to scale
    command: Work | None = None  # without one, the command line runs `work` through `crawl-mcp call`
    scales: bool = True
    p95_limit_ms: int | None = None  # beyond the site's own latency
    needs_server: bool = False  # it is about what a process keeps between calls
    warm_up: Work | None = None  # in place of a smaller run of `work`
    repeats: bool = True

    @property
    def sizes(self) -> tuple[int, ...]:
        return (self.usual, self.usual * 10) if self.usual and self.scales else (self.usual or 1,)


def _document(title: str, kind: str, usual: int) -> Case:
    return Case(title, kind, partial(reading.document, kind), usual, partial(commands.document, kind))


def _option(title: str, **options: Any) -> Case:
    return Case(f"Long page, {title}", "long", partial(reading.document, "long", **options), reading.LONG)


def _small(title: str, group: str, name: str, **options: Any) -> Case:
    command = None if options else partial(commands.small_page, name)
    return Case(title, group, partial(reading.small_page, name=name, **options), command=command)


def _question(title: str, site: str, again: bool = False) -> Case:
    work, command = (partial(each.ask_site, site, again) for each in (keeping, commands))
    return Case(title, f"ask-{site}", work, command=command, warm_up=reading.passages, repeats=False)


def _under_load(title: str, group: str, work: Work) -> Case:
    return Case(
        title, group, work, p95_limit_ms=50, needs_server=True, warm_up=reading.small_page, repeats=False
    )


def _search(kind: str) -> Case:
    return Case(f"search_{kind} (hits)", "search", partial(searching.search, kind), 10)


CASES = {
    "small": _small("Small page", "long", "page-0"),
    "headers": _small("Small page, `headers`", "long", "page-0", headers={"Cookie": "seen=1"}),
    "picture": Case("Image", "long", reading.picture),
    "page": _document("Long page (paragraphs; 5 MB at 10x)", "long", reading.LONG),
    "full": _option("`content=full`", content="full"),
    "article": _option("`content=article`", content="article"),
    "selector": _option("`selector`, `links=false`", selector="article", links=False),
    "stored": Case("Long page, from the cache", "long", reading.stored, reading.LONG, needs_server=True),
    "query": Case("Long page, `query`", "long", reading.passages, reading.LONG),
    "paging": Case("Long page, paged to its end", "long", reading.paging, reading.LONG, needs_server=True),
    "table": _document("Table (rows)", "table", 1000),
    "pdf": _document("PDF (pages)", "pdf", 50),
    "batch": Case("Batch (URLs)", "batch", partial(reading.batch, "page"), 100, commands.batch),
    "map": Case("map_site (URLs in the sitemap)", "map", reading.site_map, 5000),
    "map-query": Case("map_site, `query`", "map", partial(reading.site_map, seeking=True), 5000),
    "site": Case("Site (pages)", "site", partial(reading.site, "page"), 100, commands.site),
    "site-query": Case("Site, `query` (pages)", "site", reading.site_query, 10),
    "job": Case("Site as a background job (pages)", "job", reading.job, 100),
    "ask": _question("A question to a generated site with no end", "endless"),
    "ask-again": _question("A second question to that site", "endless", again=True),
    "ask-manual": _question("A question to PostgreSQL's manual", "manual"),
    "ask-manual-again": _question("A second question to that manual", "manual", again=True),
    "save": Case("Saving a site (pages)", "saved", keeping.save_site, 100, commands.save_site),
    "ask-saved": Case(
        "A question to a saved site (pages)",
        "saved",
        keeping.ask_saved_site,
        100,
        commands.ask_saved_site,
        warm_up=reading.passages,
    ),
    "refresh": Case(
        "Refreshing it (pages)", "saved", keeping.refresh, 100, commands.refresh, warm_up=reading.small_page
    ),
    "records": Case("extract_data (rows of a table)", "records", keeping.records, 300, commands.records),
    # The server remembers a scan that it has read, and the site has only one of each size.
    "scan": Case(
        "A scanned PDF (pages)",
        "scan",
        keeping.scan,
        1,
        commands.scan,
        warm_up=keeping.other_scan,
        repeats=False,
    ),
    "session": Case("Small page, `session`", "browser", keeping.with_session, command=commands.with_session),
    "render": _small("Rendered page", "browser", "app-0"),
    "wait-for": _small("Rendered page, `wait_for`", "browser", "app-0", wait_for="main h1"),
    "enhanced": _small("Lazy page, `enhanced`", "browser", "lazy", enhanced=True),
    "browse": Case("browse_page, a click and a screenshot", "browser", reading.browse),
    "search": Case(
        "search_text (hits)", "search", partial(searching.search, "text"), 10, commands.search, False
    ),
    **{kind: _search(kind) for kind in ("news", "images", "videos", "books")},
    "search-read": Case("search_text, `read` (pages)", "search", searching.search_and_read, 1),
    "download": Case("search_images, `download` (images)", "search", searching.download, 5),
    "analyze": Case("search_images, `analyze` (images)", "search", searching.analyse, 5),
    "searxng": Case("search_text on SearXNG (hits)", SEARXNG, partial(searching.search, "text"), 10),
    "llm": Case("LLM summary (paragraphs)", "llm", searching.llm, 100),
    "llm-schema": Case(
        "LLM with a schema (paragraphs)", "llm", partial(searching.llm, with_schema=True), 100
    ),
    "busy": _under_load("Small page while large calls run", "busy", reading.small_among_large),
    "indexing": _under_load("Small page during indexing and OCR", "indexing", keeping.small_while_indexing),
}
