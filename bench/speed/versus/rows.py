"""The work that contenders are timed on, and the targets."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial

from bench.quality.corpus import LabelledPage
from bench.quality.score import score, words
from bench.speed.apps.content import APPS, App
from bench.speed.contenders import (
    CRAWL4AI,
    CRAWL4AI_IDLE,
    FETCH,
    OUR_CALL,
    PREDECESSOR,
    RS_TRAFILATURA,
    SCRAPY,
    TRAFILATURA,
    US,
    Contender,
    CrawlMcp,
)
from bench.speed.figures import Figures
from bench.speed.pages import PARAGRAPHS, numbers_of
from bench.speed.site import MANUAL
from bench.speed.text import WrongContentError, marks_in, new_nonce, require, require_marks

REAL_PAGES = 80
CLIENTS = 8
MANUAL_PAGES = len(list(MANUAL.glob("*.html")))
MOST_MISSES = 0.1  # A few real pages are empty without a browser. F1 charges for those.


@dataclass(frozen=True)
class Trial:
    """One contender's turn."""

    contender: Contender
    figures: Figures
    origin: str
    real: list[LabelledPage]
    round: int
    nonce: str = field(default_factory=new_nonce)

    def url(self, name: str) -> str:
        return f"{self.origin}/{self.nonce}/{name}"


@dataclass(frozen=True)
class Row:
    title: str
    work: Callable[[Trial], Awaitable[None]] | None  # None: extraction alone, with no server
    rounds: int
    # Our figure must be this many times better than the peer's. None: shown, with no target.
    targets: Mapping[str, float | None]
    browser: bool = True
    real: bool = False
    slow_rounds: int = 1  # of the predecessor, which sleeps for 5 s in every render
    pages: int = 0  # in one round, for a row that shows pages a second
    latency_ms: int = 0
    new_origins: bool = False
    from_start: bool = False  # the clock runs from the start of a new process, over stdio
    by_memory: bool = False  # each contender runs alone, as PSS divides a shared binary among its users

    @property
    def names(self) -> tuple[str, ...]:
        return US, *self.targets


def _score(trial: Trial, index: int, markdown: str) -> None:
    # Our model was trained on the pages that are labelled with their text, so only the others count.
    if not (page := trial.real[index]).text:
        trial.figures.qualities.append(score(page, markdown))


def _is_right(page: LabelledPage, markdown: str) -> bool:
    labelled = set(words(page.text or " ".join(page.wanted)))
    return len(labelled & set(words(markdown))) >= len(labelled) / 3


async def _real_page(trial: Trial) -> None:
    index, markdown = trial.round % len(trial.real), ""
    try:
        with trial.figures.clock():
            markdown = await trial.contender.read(trial.url(f"real-{index}"))
    except WrongContentError as error:
        raise WrongContentError(f"{trial.real[index].path.name}: {error}") from None
    finally:
        _score(trial, index, markdown)
    require(_is_right(trial.real[index], markdown), f"{trial.real[index].path.name} lacks most of its words")


async def _many_clients(trial: Trial) -> None:
    contender, waiting, read = trial.contender, iter(range(len(trial.real))), [""] * len(trial.real)
    assert isinstance(contender, CrawlMcp)

    async def keep_reading(client: Contender) -> None:
        for index in waiting:
            with suppress(WrongContentError):  # It is counted below.
                read[index] = await client.read(trial.url(f"real-{index}"))

    async with AsyncExitStack() as stack:
        servers = [await stack.enter_async_context(contender.server.another_client()) for _ in range(CLIENTS)]
        with trial.figures.clock():
            await asyncio.gather(*(keep_reading(replace(contender, server=server)) for server in servers))
    for index, markdown in enumerate(read):
        _score(trial, index, markdown)
    wrong = len(read) - sum(map(_is_right, trial.real, read))
    require(wrong <= len(read) * MOST_MISSES, f"{wrong} pages failed or lack most of their words")


async def _page(name: str, trial: Trial) -> None:
    with trial.figures.clock():
        markdown = await trial.contender.read(trial.url(name))
    require_marks(markdown, trial.nonce, numbers_of(0))


async def _page_again(trial: Trial) -> None:
    """The untimed first round has stored it."""
    await _page("page-0?fresh", replace(trial, nonce="again"))


async def _late_page(kind: str, trial: Trial) -> None:
    with trial.figures.clock():
        markdown = await trial.contender.read(trial.url(kind))
    trial.figures.qualities.append(len(marks_in(markdown, trial.nonce)) / PARAGRAPHS)
    require_marks(markdown, trial.nonce, [0])


async def _app(app: App, trial: Trial) -> None:
    with trial.figures.clock():
        markdown = await trial.contender.read_app(trial.url(f"apps/{app.path}"), app)
    found = marks_in(markdown, trial.nonce) & set(range(app.marks))
    trial.figures.qualities.append(len(found) / app.marks)
    # A peer that gets only a part keeps its time, beside its share. We must get all.
    require_marks(markdown, trial.nonce, range(app.marks if isinstance(trial.contender, CrawlMcp) else 1))


async def _batch(trial: Trial) -> None:
    urls = [trial.url(f"{'app' if page % 3 == 2 else 'page'}-{page}") for page in range(10)]
    with trial.figures.clock():
        found = await trial.contender.batch(urls)
    _check_pages(trial, found, 10)


async def _site(kind: str, trial: Trial) -> None:
    with trial.figures.clock():
        found = await trial.contender.crawl(trial.url(f"{kind}-0"), 10)
    _check_pages(trial, found, 10)


async def _whole_site(entry: str, pages: int, trial: Trial) -> None:
    with trial.figures.clock():
        read = await trial.contender.crawl_whole(trial.url(entry), pages)
    require(read == pages, f"{read} pages in place of {pages}")


async def _renders_at_once(trial: Trial) -> None:
    with trial.figures.clock():
        found = await trial.contender.read_at_once([trial.url(f"app-{page}") for page in range(5)])
    _check_pages(trial, found, 5)


async def _nothing(trial: Trial) -> None:
    """Starting a server includes the handshake and the list of its tools."""


def _check_pages(trial: Trial, found: list[str], count: int) -> None:
    require(len(found) == count, f"{len(found)} pages in place of {count}")
    require_marks("".join(found), trial.nonce, range(count * PARAGRAPHS))


# A job may take one and a half times as long as a call.
_JOB_SHARE = 0.67
_LATE = dict.fromkeys((PREDECESSOR, CRAWL4AI_IDLE))
_SITE = {PREDECESSOR: 15, CRAWL4AI: 2}

APP_ROWS = {
    f"app-{name}": Row(
        f"A real app: {app.title}",
        partial(_app, app),
        5,
        {CRAWL4AI: 2 if app.prefer_fast else None},
        new_origins=True,
    )
    for name, app in APPS.items()
}

ROWS = {
    "static": Row(
        "A real static page",
        _real_page,
        REAL_PAGES,
        {PREDECESSOR: 1, CRAWL4AI: None, FETCH: None},
        browser=False,
        real=True,
    ),
    "clients": Row(
        f"{REAL_PAGES} real pages, {CLIENTS} clients",
        _many_clients,
        4,
        {PREDECESSOR: 1},
        pages=REAL_PAGES,
        browser=False,
        real=True,
    ),
    "cached": Row(
        "A page read again, within its max-age", _page_again, 30, {PREDECESSOR: None}, browser=False
    ),
    "render": Row(
        "A client-rendered page, warm",
        partial(_page, "app-0"),
        10,
        {PREDECESSOR: 20, CRAWL4AI: 2},
        slow_rounds=2,
    ),
    "late-fetch": Row("Late text: a 1 s fetch", partial(_late_page, "slow"), 2, _LATE),
    "late-timer": Row("Late text: a 1 s timer", partial(_late_page, "timer"), 2, _LATE),
    "late-lazy": Row("Late text: loaded on scrolling", partial(_late_page, "lazy"), 2, _LATE),
    "batch": Row("A batch of 7 static and 3 rendered pages", _batch, 4, {PREDECESSOR: 10, CRAWL4AI: None}),
    "site": Row("A 10-page static site", partial(_site, "page"), 3, _SITE, new_origins=True),
    "site-rendered": Row(
        "A 10-page client-rendered site", partial(_site, "app"), 5, _SITE | {CRAWL4AI: 2.5}, new_origins=True
    ),
    **APP_ROWS,
    "manual": Row(
        "PostgreSQL's manual, as a job",
        partial(_whole_site, "manual/index.html", MANUAL_PAGES),
        2,
        {SCRAPY: 5},
        browser=False,
        pages=MANUAL_PAGES,
    ),
    "job": Row(
        "1,000 pages of that manual, as a job",
        partial(_whole_site, "manual/index.html", 1000),
        3,
        {OUR_CALL: _JOB_SHARE},
        browser=False,
        pages=1000,
    ),
    "job-rendered": Row(
        "A 40-page client-rendered site, as a job",
        partial(_whole_site, "app-0", 40),
        3,
        {OUR_CALL: _JOB_SHARE},
    ),
    "start": Row(
        "Start to first reply", _nothing, 3, {PREDECESSOR: 2, FETCH: None}, browser=False, from_start=True
    ),
    "first-page": Row(
        "Start to first page",
        partial(_page, "page-0"),
        2,
        {PREDECESSOR: None},
        browser=False,
        from_start=True,
    ),
    # The latency keeps all five open together.
    "memory": Row(
        "Peak memory, 5 renders at once",
        _renders_at_once,
        1,
        {PREDECESSOR: 2, CRAWL4AI: None},
        latency_ms=300,
        by_memory=True,
    ),
    "extract": Row(
        "Extraction to Markdown, CPU time", None, REAL_PAGES, {TRAFILATURA: 2, RS_TRAFILATURA: 2.5}, real=True
    ),
}
