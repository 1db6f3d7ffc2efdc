"""Sites that are kept under a name, and refreshing them."""

import asyncio
import hashlib
import secrets
from itertools import product

import pytest
from aiohttp import web

from crawl_mcp.crawl import outages
from crawl_mcp.jobs.diff import diff_pages
from crawl_mcp.models import Document, Page
from tests.support.jobs import crawl, exported, finish
from tests.support.server import serve, until
from tests.support.site import article


class Wiki:
    """Pages that can be edited, with validators. The home page links to all that are not `unlisted`."""

    def __init__(self, site, count=6):
        self.texts = {f"/w/{n}": f"Entry number {n}." for n in range(count)}
        self.unlisted, self.statuses, self.interfere = set(), [], None
        site.handle("*", self._handle)

    async def _handle(self, request):
        if self.interfere and (response := await self.interfere(request)):
            return response
        if request.path != "/" and request.path not in self.texts:
            return web.Response(status=404)
        links = [path for path in self.texts if path not in self.unlisted] if request.path == "/" else []
        body = article(request.path, f"<p>{self.texts.get(request.path, '')}</p>", links)
        tag = f'"{hashlib.sha256(body.encode()).hexdigest()}"'
        self.statuses.append(304 if request.headers.get("If-None-Match") == tag else 200)
        return web.Response(
            text=body, status=self.statuses[-1], content_type="text/html", headers={"ETag": tag}
        )


@pytest.fixture(params=["sqlite", "redis"])
async def keeper(request, redis):
    """A server with no cache, as after a restart, and no saved sites."""
    async with serve(cache_mb=0, **({"redis_url": redis.url} if request.param == "redis" else {})) as server:
        yield server
        for saved in (await server.call("crawl_job"))["results"]:
            await server.call("crawl_job", job_id=saved["name"], delete=True)


async def refresh(server, name="wiki", **arguments):
    return await server.call("crawl_job", job_id=name, refresh=True, wait_s=40, **arguments)


async def test_a_name_is_listed_opens_the_job_and_is_not_overwritten(keeper, site):
    Wiki(site)
    job_id = (await keeper.call("crawl_site", url=site.url(), save_as=" Our  Wiki "))["job_id"]
    await crawl(keeper, "crawl_site", url=site.url(), pages=1)
    assert (await finish(keeper, "our wiki"))["job_id"] == job_id
    (listed,) = (await keeper.call("crawl_job"))["results"]
    assert (listed["name"], listed["url"], listed["total_pages"]) == ("Our Wiki", site.url(), 7)
    assert "already saved" in await keeper.refusal("crawl_batch", urls=[], save_as="OUR WIKI")
    await keeper.call("crawl_job", job_id="Our Wiki", delete=True)
    assert (await keeper.call("crawl_job"))["count"] == 0


async def test_a_refresh_asks_conditionally_and_reports_what_changed(keeper, site):
    wiki = Wiki(site)
    wiki.texts["/w/3"] = "Edited 5 minutes ago."
    await crawl(keeper, "crawl_site", url=site.url(), save_as="wiki")
    wiki.statuses.clear()
    assert (await refresh(keeper))["changes"] == {"added": 0, "changed": 0, "removed": 0}
    assert wiki.statuses == [304] * 7

    wiki.texts |= {"/w/1": "Entry rewritten.", "/w/3": "Edited 2 hours ago.", "/w/9": "A newcomer."}
    del wiki.texts["/w/2"]
    wiki.unlisted.add("/w/4")
    job = await refresh(keeper)
    assert (job["changes"], job["complete"]) == ({"added": 1, "changed": 1, "removed": 1}, True)
    changed, added, removed = job["results"]
    assert [each["url"] for each in (changed, added, removed)] == [site.url(f"/w/{n}") for n in (1, 9, 2)]
    assert "-Entry number 1.\n+Entry rewritten." in changed["diff"]
    assert (await keeper.call("crawl_job", job_id="wiki"))["changed_pages"] == job["results"]
    assert sorted(page["title"] for page in await exported(keeper, "wiki")) == ["/", *sorted(wiki.texts)]


async def test_the_old_copy_is_readable_during_a_refresh_and_after_it_is_cancelled(keeper, site):
    wiki = Wiki(site)
    _, before = await crawl(keeper, "crawl_site", url=site.url(), save_as="wiki")
    wiki.texts["/w/0"] = "New words."

    async def hang(request):
        await asyncio.sleep(60 * (request.path == "/w/5"))

    wiki.interfere = hang
    site.requests.clear()
    assert (await keeper.call("crawl_job", job_id="wiki", refresh=True))["status"] == "running"
    await until(lambda: "/w/5" in site.paths)
    assert await exported(keeper, "wiki") == before
    job = await keeper.call("crawl_job", job_id="wiki", cancel=True)
    assert (job["status"], job["complete"]) == ("done", True) and "not finished" in job["note"]
    assert await exported(keeper, "wiki") == before


async def errors(request):
    return web.Response(status=500)


async def notice(request):
    return web.Response(text=article("Gone fishing"), content_type="text/html")


async def redirect_to_notice(request):
    return (
        await notice(request)
        if request.path == "/notice"
        else web.Response(status=302, headers={"Location": "/notice"})
    )


async def notice_with_reference(request):
    return web.Response(text=article("Gone fishing", secrets.token_hex()), content_type="text/html")


async def no_back_end(request):
    return web.Response(status=404, text="default backend - 404")


async def cut_off(request):
    return web.Response(text=article(request.path).partition("In winter")[0], content_type="text/html")


@pytest.mark.parametrize(
    ("trouble", "reach"),
    [
        *product([errors, notice, redirect_to_notice], ["all", "all but home", "a batch"]),
        *product([notice_with_reference, cut_off], ["all but home"]),
        (no_back_end, "a batch"),
        (no_back_end, "after home"),
    ],
)
async def test_an_outage_removes_and_changes_nothing(site, monkeypatch, trouble, reach):
    monkeypatch.setattr("crawl_mcp.jobs.run.JOB_RETRIES", outages.RetryPolicy(1, 0, 0))
    wiki = Wiki(site)
    async with serve(cache_mb=0) as server:
        target = {"urls": list(map(site.url, wiki.texts))} if reach == "a batch" else {"url": site.url()}
        _, before = await crawl(
            server, "crawl_batch" if "urls" in target else "crawl_site", save_as="wiki", **target
        )

        site.requests.clear()

        async def interfere(request):
            spares_home = reach == "all but home" or (reach == "after home" and site.paths.count("/") == 1)
            spared = request.path == "/robots.txt" or (spares_home and request.path == "/")
            return None if spared else await trouble(request)

        wiki.interfere = interfere
        job = await refresh(server)
        assert not any(job.get("changes", {}).values()) and "earlier" in job["note"]
        assert sorted(page["markdown"] for page in await exported(server, "wiki")) == sorted(
            page["markdown"] for page in before
        )

        wiki.interfere, wiki.texts["/w/1"] = None, "Mended."
        job = await refresh(server)
        assert (job["changes"], job["complete"]) == ({"added": 0, "changed": 1, "removed": 0}, True)


async def test_pages_read_with_credentials_open_by_name_only_to_their_holder(keeper, site):
    Wiki(site)
    mine = {"headers": {"Cookie": "id=gingerbread"}}
    job, _ = await crawl(keeper, "crawl_site", url=site.url(), save_as="wiki", **mine)
    assert (await keeper.call("crawl_job"))["results"] == [{"name": "wiki", "private": True}]
    assert (await keeper.call("crawl_job", query="entry number"))["results"] == []
    assert (await keeper.call("crawl_job", query="entry number", **mine))["results"]
    assert "credentials" in await keeper.refusal("crawl_job", job_id="wiki", headers={"Cookie": "id=other"})
    assert "Give them again" in await keeper.refusal("crawl_job", job_id=job["job_id"], refresh=True)
    assert (await refresh(keeper, **mine))["complete"] and site.requests[-1].headers[
        "Cookie"
    ] == "id=gingerbread"


@pytest.mark.parametrize(
    ("before", "after", "differs"),
    [
        ("Posted 5 minutes ago by Ann", "Posted an hour ago by Ann", False),
        ("opened just now", "opened 3d ago", False),
        ("vor 2 Tagen", "vor einer Woche", False),
        ("3 分钟前", "2 小时前", False),
        ("5 минут назад", "2 часа назад", False),
        (
            "[Buy](https://a.example/?add=1&_wpnonce=0123456789)",
            "[Buy](https://a.example/?add=1&_wpnonce=abcdef1234)",
            False,
        ),
        ("[Get](https://a.example/?v=1)", "[Get](https://a.example/?v=2)", True),
        ("Bake for 5 minutes", "Bake for 9 minutes", True),
        ("Only 5 left, 2 days ago", "Only 4 left, 2 days ago", True),
        ("line\n" * 5000, "line\n" * 5000 + "more", True),
    ],
    ids=range(10),
)
def test_what_counts_as_a_change(before, after, differs):
    assert bool(diff_pages(*(Page("", document=Document(text)) for text in (before, after)))) is differs
