"""Failing over, paging, resting and caching, and what is said when engines fail."""

import asyncio
import os
import socket
import time

import pytest

from crawl_mcp.search import health, openlibrary, race
from crawl_mcp.search.engine import Engine
from tests.support.engines import ANUBIS_CHALLENGE, hit, hits
from tests.support.server import until

BROAD = ("duckduckgo", "startpage", "yahoo")


async def test_one_engine_is_enough_when_it_answers(engines, server):
    result = await server.call("search_text", query="tides", max_results=2)
    assert result == {
        "success": True,
        "query": "tides",
        "engines": ["duckduckgo"],
        "count": 2,
        "results": [
            {
                "title": f"Title {n}",
                "href": f"https://example.com/{n}",
                "body": f"Snippet {n}",
                "engine": "duckduckgo",
            }
            for n in range(2)
        ],
    }
    assert engines.asked("text") == ["duckduckgo"]


async def test_pages_until_there_are_enough(engines, server):
    engines["duckduckgo", "text"].pages = [
        hits(10),
        hits(15, start=8),
        hits(15, start=23),
        hits(15, start=38),
    ]
    result = await server.call("search_text", query="tides", max_results=30, safesearch="on", timelimit="w")
    assert [found["title"] for found in result["results"]] == [f"Title {n}" for n in range(30)]
    assert [(sent["kp"], sent["df"]) for sent in engines["duckduckgo", "text"].requests] == [("1", "w")] * 3


async def test_concurrent_searches_each_page_with_their_own_token(engines, server):
    engines["duckduckgo", "text"].pages = [hits(10), hits(15, start=10)]
    engines["duckduckgo", "text"].delay_s = 0.05
    results = await asyncio.gather(
        *(server.call("search_text", query=f"q{n}", max_results=25) for n in range(6))
    )
    assert [(result["count"], result["engines"]) for result in results] == [(25, ["duckduckgo"])] * 6


@pytest.mark.parametrize(("pages", "region"), [(1, "us-en"), (2, "cn-zh")])
async def test_duckduckgo_is_not_paged_without_a_form_or_in_chinese(engines, server, pages, region):
    engines["duckduckgo", "text"].pages = [hits(10), hits(15, start=10)][:pages]
    result = await server.call("search_text", query="tides", max_results=20, region=region)
    assert (len(engines["duckduckgo", "text"].requests), "partial" in result) == (1, False)


@pytest.mark.parametrize("on_home_page", [False, True])
async def test_the_challenge_of_startpage_is_no_empty_answer(engines, server, on_home_page):
    engines["duckduckgo", "text"].status = 429
    engines["startpage", "text"].body, engines.startpage_challenges = ANUBIS_CHALLENGE, on_home_page
    result = await server.call("search_text", query="tides", safesearch="on")
    assert result["error_code"] == "search_blocked"
    assert "startpage blocked the request (a bot check)" in result["error"]


async def test_open_library_is_asked_at_its_pace(engines, start, monkeypatch):
    monkeypatch.setattr(openlibrary, "INTERVAL_S", 0.3)
    server = await start()
    started = time.monotonic()
    await asyncio.gather(*(server.call("search_books", query=f"tides {n}") for n in range(3)))
    assert time.monotonic() - started >= 0.6


async def test_engines_are_merged_by_canonical_url(engines, server):
    engines["duckduckgo", "text"].pages = [[hit(1), hit(2, body="")]]
    engines["startpage", "text"].pages = [[hit(3), hit(2, url="http://www.example.com/2/?utm_source=x")]]
    engines["yahoo", "text"].pages = []
    result = await server.call("search_text", query="tides")
    assert [(found["href"][-1], found["body"], found["engine"]) for found in result["results"]] == [
        ("2", "Snippet 2", "duckduckgo"),
        ("1", "Snippet 1", "duckduckgo"),
        ("3", "Snippet 3", "startpage"),
    ]
    assert "partial" not in result


async def test_paging_stops_when_an_engine_repeats_itself(engines, server):
    engines["duckduckgo", "videos"].pages = [hits(6)] * 20
    assert (await server.call("search_videos", query="tides"))["count"] == 6
    assert len(engines["duckduckgo", "videos"].requests) == 2


async def test_no_hits_is_a_success(engines, server):
    for kind in ("text", "news", "images", "videos", "books"):
        for engine in engines.of(kind):
            engine.pages = []
        result = await server.call(f"search_{kind}", query="captcha")
        assert (result["success"], result.get("search_results", result)["count"]) == (True, 0)
        assert "partial" not in result
    assert "wikipedia" not in engines.asked("text")


@pytest.mark.parametrize(
    ("behaviour", "code", "cause"),
    [
        *[({"status": status}, "search_blocked", f"HTTP {status}") for status in (202, 403, 429)],
        ({"body": "<form id='challenge-form'></form>"}, "search_blocked", "bot check"),
        ({"status": 302, "headers": {"Location": "/sp/captcha"}}, "search_blocked", "bot check"),
        ({"status": 503}, "http_error", "HTTP 503"),
        ({"body": ""}, "broken_response", "could not be read"),
    ],
)
async def test_a_failure_says_which_kind(engines, server, behaviour, code, cause):
    for engine in engines.of("text") + engines.of("videos") + engines.of("books"):
        vars(engine).update(behaviour)
    for kind in ("text", "videos"):
        result = await server.call(f"search_{kind}", query="tides")
        assert (result["success"], result["error_code"], result["results"]) == (False, code, [])
        assert cause in result["error"]
    assert not (await server.call("search_books", query="tides"))["success"]


async def test_an_engine_cannot_redirect_to_another_site(engines, server, site):
    vars(engines["duckduckgo", "videos"]).update(status=302, headers={"Location": site.url("/")})
    assert "another site" in (await server.call("search_videos", query="tides"))["error"]
    assert all(head.startswith("CONNECT duckduckgo.com:443") for head in engines.tunnels)
    assert not site.requests


async def test_unreachable_through_a_proxy_whose_password_stays_secret(start):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        os.environ["DDGS_PROXY"] = f"http://me:hunter2@127.0.0.1:{unused.getsockname()[1]}"
        result = await (await start()).call("search_images", query="tides")
    assert result["error_code"] == "connect_failed"
    assert "duckduckgo was unreachable; bing was unreachable" in result["error"]
    assert "hunter2" not in result["error"]
    assert "results" not in result


async def test_a_malformed_proxy_is_named(start):
    os.environ["DDGS_PROXY"] = "http://[x"
    server = await start()
    for kind in ("videos", "books"):
        assert "DDGS_PROXY" in (await server.call(f"search_{kind}", query="tides"))["error"]


async def test_the_proxy_setting_carries_search_and_books(engines, start):
    # Should the setting be ignored, requests meet a wrong proxy and not the internet.
    os.environ["HTTPS_PROXY"] = os.environ["https_proxy"] = os.environ.pop("DDGS_PROXY")
    server = await start(proxy=engines.proxy_url.replace("//", "//me:pw@"))
    for kind in ("text", "books"):
        assert (await server.call(f"search_{kind}", query="tides"))["count"] == 10
    assert ["Basic bWU6cHc=" in head for head in engines.tunnels] == [True, True]


async def test_one_wikipedia_hit_is_partial_and_none_is_a_failure(engines, server):
    for name in BROAD:
        engines[name, "text"].status = 429
    result = await server.call("search_text", query="tides", max_results=1)
    assert (result["count"], result["engines"], result["partial"]) == (1, ["wikipedia"], True)
    assert all(f"{name} blocked" in result["warning"] for name in BROAD)
    engines["wikipedia", "text"].pages = []
    result = await server.call("search_text", query="tides", max_results=1)
    assert result["error_code"] == "search_blocked"


async def test_an_engine_that_blocks_is_rested(engines, server):
    blocking = engines["duckduckgo", "text"]
    vars(blocking).update(status=429, headers={"Retry-After": "120"})
    for query in ("one", "two"):
        result = await server.call("search_text", query=query)
        assert (result["count"], result["engines"], "partial" in result) == (10, ["startpage"], False)
    assert len(blocking.requests) == 1
    result = await server.call("search_text", query="three", max_results=50)
    assert "left alone for another 1" in result["warning"]


async def test_a_rest_ends(engines, server, monkeypatch):
    monkeypatch.setattr(health, "FIRST_COOLDOWN_S", 0.01)
    engines["duckduckgo", "videos"].status = 403
    assert not (await server.call("search_videos", query="tides"))["success"]
    engines["duckduckgo", "videos"].status = 200
    await asyncio.sleep(0.02)
    assert (await server.call("search_videos", query="tides"))["count"] == 10


@pytest.mark.parametrize("available", [10, 3, 0])
async def test_a_hanging_engine_does_not_hold_up_the_answer(engines, server, monkeypatch, available):
    monkeypatch.setattr(race, "HEDGE_S", 0.05)
    monkeypatch.setattr(race, "GRACE_S", 0.1)
    # Waiting for the engine, or for the end of the search, would outlast the test.
    monkeypatch.setattr(Engine, "timeout_s", 600)
    monkeypatch.setattr("crawl_mcp.search.service.SEARCH_LIMIT_S", 600)
    for name in BROAD:
        engines[name, "text"].pages = [hits(available)]
    engines["duckduckgo", "text"].hang()
    result = await asyncio.wait_for(server.call("search_text", query="tides"), 30)
    assert (result["success"], result["count"]) == (True, available)
    assert ("duckduckgo timed out" in result.get("warning", "")) == (available < 10)


async def test_an_engine_that_timed_out_is_asked_last(engines, server, monkeypatch):
    engines["duckduckgo", "news"].hang()
    monkeypatch.setattr(Engine, "timeout_s", 1)
    await server.call("search_news", query="one")
    monkeypatch.setattr(Engine, "timeout_s", 30)
    engines["duckduckgo", "news"].requests.clear()
    assert (await server.call("search_news", query="two"))["count"] == 10
    assert not engines["duckduckgo", "news"].requests


async def test_the_deadline_ends_a_search_with_a_timeout(engines, start):
    for engine in engines.of("text"):
        engine.hang()
    result = await (await start(deadline_s=0.3)).call("search_text", query="tides")
    assert (result["success"], result["error_code"]) == (False, "timeout")


async def test_identical_searches_are_joined_and_then_cached(engines, server):
    engine = engines["duckduckgo", "text"]
    engine.delay_s = 0.3
    first = asyncio.create_task(server.call("search_text", query="tides"))
    await until(lambda: engine.requests)
    results = await asyncio.gather(first, *(server.call("search_text", query=" tides ") for _ in range(3)))
    again = await server.call("search_text", query="tides")
    assert all(result["results"] == again["results"] for result in results)
    assert (again["cached"], len(engine.requests)) == (True, 1)
    assert "cached" not in await server.call("search_text", query="tides", safesearch="on")


async def test_a_partial_answer_is_not_cached(engines, server):
    engines["duckduckgo", "images"].status = 500
    engines["bing", "images"].pages = [hits(2)]
    assert (await server.call("search_images", query="tides"))["partial"]
    engines["duckduckgo", "images"].status = 200
    assert (await server.call("search_images", query="tides"))["search_results"]["count"] == 10
