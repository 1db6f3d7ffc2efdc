"""crawl_site with a query and no `pages`."""

import asyncio
import json
from pathlib import Path

import pytest
from aiohttp import web

from crawl_mcp.ask import kept_site, question, source
from crawl_mcp.ask.search_indexes import FULL_TEXT, MKDOCS, SPHINX, listed_pages
from crawl_mcp.models import Response
from tests.support.jobs import finish
from tests.support.redis import serve_redis
from tests.support.server import fresh_folder, serve
from tests.support.site import article, html

QUERY = "how often does the foghorn sound?"
FACT = "The foghorn sounds twice a minute."
ANSWER = article("Foghorn", f"<h2>How often the foghorn sounds</h2><p>{FACT}</p>")


@pytest.fixture(autouse=True)
def ample_time(monkeypatch):
    """So that a busy machine does not change which pages are read."""
    monkeypatch.setattr(question, "CRAWL_S", 30)
    monkeypatch.setattr(source, "_PUBLISHED_S", 30)


def manual(site, notices=3, label="Foghorn", headers=None):
    """An entry page that lists some notices, and then the page with the answer."""
    links = {f"/n/{n}": f"Notice {n}" for n in range(notices)} | ({"/p/81": label} if label else {})
    for path in links:
        site.page(path, article(f"Notice {path}"))
    site.page("/p/81", ANSWER, headers=headers)
    items = "".join(f"<li><a href='{href}'>{text}</a></li>" for href, text in links.items())
    return site.page("/", article("Manual", f"<ul>{items}</ul>"))


async def ask(server, url, query=QUERY, **arguments):
    return await server.call("crawl_site", url=url, query=query, **arguments)


def has_fact(answer):
    return bool(answer["results"]) and FACT in answer["results"][0]["markdown"]


async def test_a_strong_answer_ends_the_crawl_and_the_next_question_takes_it_up(server, site):
    url = manual(site, notices=45)
    first = await ask(server, url)
    assert has_fact(first) and not first["complete"] and "crawled_at" not in first
    assert first["skipped"]["answered"] + first["total_pages"] == 47
    unread = next(path for n in range(45) if (path := f"/n/{n}") not in site.paths)
    site.page(unread, article("Stores", "<p>Paraffin is ordered in May.</p>"))

    site.requests.clear()
    second = await ask(server, url, "when is paraffin ordered?")
    assert "in May" in second["results"][0]["markdown"] and second["complete"]
    assert not {"/", "/p/81"} & set(site.paths)

    site.requests.clear()
    nothing = await ask(server, site.url("/index.html"), "kubernetes helm chart values")
    assert not site.requests and nothing["results"] == [] and len(json.dumps(nothing)) < 500


async def test_kept_text_has_its_age_and_yields_to_max_age_s(server, site):
    url = manual(site)
    await asyncio.gather(ask(server, url), ask(server, url))
    assert site.paths.count("/p/81") == 1
    site.page("/p/81", ANSWER.replace("twice", "thrice"))
    old = await ask(server, url)
    assert has_fact(old) and old["crawled_at"] and " s old" in old["note"]
    new = await ask(server, url, max_age_s=0)
    assert "thrice" in new["results"][0]["markdown"] and "crawled_at" not in new
    assert "thrice" in (await ask(server, url))["results"][0]["markdown"]


@pytest.mark.parametrize("path", ["/p/81", "/"])
async def test_a_no_store_page_answers_but_is_not_kept(server, site, path):
    url = manual(site)
    body = ANSWER if path != "/" else article("Manual", links=["/p/81"])
    site.page(path, body, headers={"Cache-Control": "no-store"})
    assert has_fact(await ask(server, url)) and has_fact(await ask(server, url))
    assert site.paths.count(path) == 2


async def test_pages_read_with_credentials_answer_only_their_holder(server, site):
    async def members_only(request):
        is_member = request.headers.get("Authorization") == "Bearer a"
        return web.Response(text=ANSWER if is_member else article("Visitors"), content_type="text/html")

    url, mine = manual(site), {"headers": {"Authorization": "Bearer a"}}
    site.handle("/p/81", members_only)
    job = await server.call("crawl_site", url=url, save_as=f"members {site.port}", **mine)
    await finish(server, job["job_id"])
    assert "saved site" in (await ask(server, url, **mine))["note"]
    assert has_fact(await ask(server, url, max_age_s=0, **mine))
    for other in ({}, {"headers": {"Authorization": "Bearer b"}}):
        assert FACT not in str(await ask(server, url, **other))
    await server.call("crawl_job", job_id=job["job_id"], delete=True)


async def test_a_saved_site_answers_and_one_that_was_cut_short_is_added_to(site):
    url = manual(site)
    async with serve(embedding_model="off") as server:
        await finish(server, (await server.call("crawl_site", url=url, save_as="part", pages=2))["job_id"])
        assert has_fact(await ask(server, url))
        await finish(server, (await server.call("crawl_site", url=url, save_as="whole"))["job_id"])
        site.requests.clear()
        answer = await ask(server, url)
        assert has_fact(answer) and answer["complete"] and "'whole'" in answer["note"] and not site.requests
        assert has_fact(await ask(server, url, content="full")) and site.requests


async def test_kept_sites_are_no_jobs_to_callers_and_the_oldest_make_room(site, monkeypatch):
    monkeypatch.setattr(kept_site, "_MOST_SITES", 1)
    async with serve(data_dir=(folder := fresh_folder()), embedding_model="off") as server:
        await ask(server, manual(site))
        await ask(server, site.url("/p/81"))
        (kept,) = Path(folder, "jobs").glob("*.sqlite")  # noqa: ASYNC240
        assert "no job" in await server.refusal("crawl_job", job_id=kept.stem)
        assert (await server.call("crawl_job", query=QUERY))["results"] == []


async def test_a_server_that_can_store_nothing_still_answers(site):
    (not_a_folder := Path(fresh_folder(), "file")).touch()
    async with serve(data_dir=not_a_folder, embedding_model="off") as server:
        assert has_fact(await ask(server, manual(site)))


async def test_requests_are_limited_and_robots_txt_is_obeyed(server, site, monkeypatch):
    monkeypatch.setattr(source, "MAX_REQUESTS", 25)
    site.page("/robots.txt", "User-agent: *\nDisallow: /p/\nDisallow: /llms", "text/plain")
    answer = await ask(server, manual(site, notices=40))
    assert len(site.requests) <= 25 and not {"/p/81", "/llms-full.txt"} & set(site.paths)
    assert answer["successful_pages"] == answer["total_pages"] == 41 - answer["skipped"]["request_limit"]
    assert answer["skipped"]["robots"] == 1 and not answer["complete"]


async def test_a_rendered_page_counts_the_requests_that_it_sends(server, site, monkeypatch):
    monkeypatch.setattr(source, "MAX_REQUESTS", 60)
    scripts = "".join(f"<script src='/{n}.js'></script><img src='/{n}.png'>" for n in range(8))
    for n in range(8):
        site.page(f"/{n}.js", "", "text/javascript", headers={"Cache-Control": "no-store"})
    for n in range(12):
        site.page(f"/n/{n}", article(f"Notice {n}", scripts, [f"/n/{to}" for to in range(12)]))
    answer = await ask(server, site.url("/n/0"), prefer_fast=False)
    assert 45 < len(site.requests) <= 60 and answer["skipped"]["request_limit"]
    assert answer["successful_pages"] == answer["total_pages"] >= 4


async def test_a_later_question_reads_nothing_if_the_best_link_gave_the_answer(site, monkeypatch):
    monkeypatch.setattr(source, "MAX_REQUESTS", 20)
    others = "".join(f"<a href='/n/{n}'>Foghorn sounds, part {n}</a>" for n in range(40))
    site.any_page()
    site.page("/p/81", ANSWER)
    url = site.page(
        "/", article("Manual", f"<p><a href='/p/81'>How often the foghorn sounds</a></p>{others}")
    )
    async with serve(embedding_model="off") as server:
        assert (await ask(server, url))["skipped"]["request_limit"]
        site.requests.clear()
        assert has_fact(await ask(server, url)) and not site.requests


async def test_pages_kept_in_redis_answer_on_every_replica_and_only_their_session(site):
    async def members_only(request):
        is_member = request.cookies.get("member") == "a"
        return web.Response(text=ANSWER if is_member else article("Visitors"), content_type="text/html")

    async def sign_in(server, name):
        url = site.page("/in", article("Welcome"), headers={"Set-Cookie": f"member={name}"})
        return {"session": (await server.call("browse_page", url=url, keep_session=True))["session"]}

    url = manual(site)
    site.handle("/p/81", members_only)
    async with (
        serve_redis() as redis,
        serve(redis_url=redis.url, embedding_model="off") as first,
        serve(redis_url=redis.url, embedding_model="off") as second,
    ):
        mine, theirs = await sign_in(first, "a"), await sign_in(first, "b")
        assert has_fact(await ask(first, url, **mine))
        site.requests.clear()
        assert has_fact(await ask(second, url, **mine)) and not site.requests
        for other in ({}, theirs):
            assert FACT not in str(await ask(second, url, **other))
        assert FACT not in str(await second.call("crawl_job", query=QUERY))
        assert mine["session"].encode() not in await redis.dump()


async def test_a_page_that_hangs_is_left_when_time_is_up(server, site, monkeypatch):
    monkeypatch.setattr(question, "CRAWL_S", 0)
    monkeypatch.setattr(question, "_AFTER_ENTRY_S", 0.3)
    site.page("/slow", article("Slow"), delay_s=600)
    answer = await ask(server, site.page("/", ANSWER.replace("<nav>", "<nav><a href='/slow'>More</a>")))
    assert has_fact(answer) and answer["skipped"] == {"deadline": 1}


async def test_an_entry_that_fails_is_reported_and_tried_again(server, site):
    for url, code in ((site.page("/", html("Gone"), status=404), "http_error"), ("ftp://a", "invalid_url")):
        (entry,) = (await ask(server, url))["results"]
        assert entry["error_code"] in (code, "not_found")
    assert has_fact(await ask(server, manual(site)))


PUBLISHED = {
    SPHINX: 'Search.setIndex({docnames:["n/0","p/81"],titles:["One","Two, a:b"],'
    "terms:{foghorn:1,keeper:[0,1]},titleterms:{}})",
    MKDOCS: json.dumps(
        {
            "docs": [
                {"location": "n/0.html", "title": "One", "text": "Wicks."},
                {"location": "p/81.html#part", "title": "Two", "text": f"<p>{FACT}</p>"},
            ]
        }
    ),
    FULL_TEXT: f"# One\nSource: /n/0.html\n\nWicks.\n\n# Two\nSource: /p/81.html\n\n{FACT}\n",
}


@pytest.mark.parametrize("name", PUBLISHED)
async def test_a_published_index_leads_first_to_a_page_that_nothing_links_to(server, site, name):
    url = manual(site, label=None)
    site.page("/p/81.html", ANSWER)
    site.page(f"/{name}", "\ufeff" + PUBLISHED[name].replace("\n", "\r\n"), "text/plain")
    answer = await ask(server, url, concurrent=1)
    assert has_fact(answer) and answer["results"][0]["url"] == site.url("/p/81.html")
    assert next(path for path in site.paths if path.startswith(("/n/", "/p/"))) == "/p/81.html"


async def test_a_full_text_that_names_no_pages_is_read_itself_unless_an_index_lists_them(server, site):
    site.page("/llms-full.txt", f"# Signals\n\n{FACT} See [this]({site.url('/copy.md')}).\n", "text/plain")
    url = manual(site, label=None)
    assert has_fact(await ask(server, url)) and "/copy.md" not in site.paths
    site.page("/p/81.html", ANSWER)
    site.page(f"/{MKDOCS}", PUBLISHED[MKDOCS], "application/json")
    answer = await ask(server, url, max_age_s=0)
    assert has_fact(answer) and "llms-full" not in str(answer)


@pytest.mark.parametrize("name", [SPHINX, MKDOCS])
@pytest.mark.parametrize(
    "body", ["", "{}", "[" * 5000, '{"docs": [1], "docnames": [], "terms": {"foghorn": 7}, "titles": 3}']
)
def test_a_broken_index_lists_nothing(name, body):
    response = Response("http://a.example/", 200, {}, body.encode())
    assert listed_pages(name, "http://a.example/", response, QUERY) == []
