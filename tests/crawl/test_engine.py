"""The engine on made-up sites, with no network, and the pure rules that it uses."""

import asyncio
import math
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawl_mcp.crawl.engine import CrawlLimits, Engine
from crawl_mcp.crawl.outages import CALL_RETRIES
from crawl_mcp.crawl.scope import SiteScope
from crawl_mcp.crawl.source import CrawledPage, PageSource
from crawl_mcp.crawl.spec import CrawlSpec, Site
from crawl_mcp.crawl.state import CrawlState, Outcome
from crawl_mcp.deadline import Deadline
from crawl_mcp.jobs.records import pack, unpack
from crawl_mcp.models import Document, Link, Page, ReadRequest
from crawl_mcp.page_key import page_key
from crawl_mcp.tools.lists import split_globs, split_urls
from crawl_mcp.urls import parse_url

ROOT = "http://a.example/"


class Graph(PageSource):
    def __init__(self, spec, links, chance):
        super().__init__(spec, None, None, None)
        self._links, self._chance = links, chance

    async def read(self, link, site, deadline):
        for _ in range(self._chance.randrange(9)):
            await asyncio.sleep(0)
        links = tuple(Link(f"{ROOT}{n}") for n in self._links[int(link.url.removeprefix(ROOT))])
        return CrawledPage(Page(link.url, link.url, 200, document=Document(link.url, links=links)))

    async def read_entry(self, link, deadline):
        return await self.read(link, None, deadline), Site(link.url, SiteScope("a.example", ""))

    async def mark_forbidden(self, site, links, deadline):
        pass


class Journal:
    def __init__(self):
        self.outcomes, self.room = [], 0

    async def add(self, outcome, page):
        if not self.room:
            raise InterruptedError
        self.room -= 1
        self.outcomes.append(unpack(Outcome, pack(outcome)))


@settings(max_examples=60)
@given(
    links=st.lists(st.lists(st.integers(0, 14), max_size=4), min_size=15, max_size=15),
    pages=st.integers(1, 16),
    depth=st.none() | st.integers(0, 4),
    concurrent=st.integers(1, 5),
    chance=st.randoms(use_true_random=False),
)
async def test_any_timing_and_crashes_give_breadth_first_order_and_count_every_link(
    links, pages, depth, concurrent, chance
):
    depths, order = {0: 0}, [0]
    for page in order:
        for link in links[page]:
            if link not in depths and (depth is None or depths[page] < depth):
                depths[link] = depths[page] + 1
                order.append(link)

    spec, journal, summary = (
        CrawlSpec("site", (f"{ROOT}0",), ReadRequest(""), pages, depth, concurrent),
        Journal(),
        None,
    )
    while not summary:
        state, journal.room = CrawlState(spec), chance.randint(1, 8)
        for outcome in journal.outcomes:
            state.apply(outcome)
        with suppress(InterruptedError):
            limits = CrawlLimits(Deadline(math.inf), 10, 8, CALL_RETRIES, lambda: math.inf)
            limit = await Engine(state, Graph(spec, links, chance), journal, limits).run()
            summary = state.summary().end(limit)

    read = order[:pages]
    assert [(each.link.url, each.link.depth) for each in journal.outcomes] == [
        (f"{ROOT}{n}", depths[n]) for n in read
    ]
    unread = {link for page in read for link in links[page]} - set(read)
    assert (sum(summary.skipped.values()), summary.complete) == (len(unread), not unread)


@given(st.binary(max_size=6), st.binary(max_size=6))
def test_different_bytes_in_a_query_name_different_pages(one, other):
    keys = [
        page_key(parse_url(ROOT + "?q=" + "".join(f"%{byte:02x}" for byte in each))) for each in (one, other)
    ]
    assert (keys[0] == keys[1]) is (one == other)


@pytest.mark.parametrize(
    ("path", "is_same"),
    [
        ("a?PHPSESSID=1", True),
        ("a;jsessionid=F00", True),
        ("(S(x1y2z3))/a", True),
        ("a?sid=0123456789abcdef0123", True),
        ("a?sid=12", False),
        ("a?s=lighthousekeepersdiary", False),
        ("%61", True),
    ],
)
def test_session_ids_are_no_part_of_a_pages_name(path, is_same):
    assert (page_key(parse_url(ROOT + path)) == page_key(parse_url(f"{ROOT}a"))) is is_same


@pytest.mark.parametrize("separator", [",", ", ", "\n", "\r\n", ",\n", " ", "; ", "\n- ", "\n\n", "，"])
def test_urls_typed_as_one_string(separator):
    urls = ["https://a.example/map/1,2", "http://b.example/?ids=3,4", "https://c.example"]
    assert split_urls([separator.join(urls)]) == split_urls(urls) == urls


@pytest.mark.parametrize(
    ("typed", "urls"),
    [
        (["a.example,b.example/x, c.example"], ["a.example", "b.example/x", "c.example"]),
        (["1. https://a.example\n2. https://b.example\n"], ["https://a.example", "https://b.example"]),
        (["https://a.example/w_9,logo.png"], None),
        (["https://a.example/long\n/path and words"], None),
        (["https://a.example/?u=1,https://b.example", "https://c.example"], None),
    ],
)
def test_what_separates_urls(typed, urls):
    assert split_urls(typed) == (urls or typed)


@pytest.mark.parametrize(
    "typed", ["/a/*,*.pdf,*.zip", "/a/*, *.{pdf,zip},", " /a/*\r\n*.pdf\n*.zip\n", "/a/* *.pdf *.zip"]
)
def test_globs_typed_as_one_string(typed):
    assert split_globs([typed]) == ["/a/*", "*.pdf", "*.zip"]
