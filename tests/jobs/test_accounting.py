"""A call and a job read the same pages of the same site, and account for every link that they do not read."""

import asyncio
import secrets
from urllib.parse import quote

import pytest
from aiohttp import web

from crawl_mcp.crawl import outages
from tests.support.jobs import crawl, finish, grow_tree, start
from tests.support.server import serve, until
from tests.support.site import PROSE, article, html, serve_site


def reply(text, status=200):
    return web.Response(text=text, status=status, content_type="text/html")


def index_of(site, count):
    return site.page("/", article("Home", links=[f"/a/{n}" for n in range(count)]))


def moving_away(site, target, after=5):
    """Articles redirect to `target` from the given one on."""

    async def handler(request):
        if int(request.path.rpartition("/")[2]) >= after:
            raise web.HTTPFound(target)
        return reply(article(request.path))

    site.page("/robots.txt", "User-agent: *\nDisallow: /closed", "text/plain")
    site.page("/maintenance", article("Back soon, friends"))
    site.handle("*", handler)
    return index_of(site, 20)


def forbidden_links(site):
    async def handler(request):
        return reply(article(request.path, links=[f"/edit{request.path}/{n}" for n in range(70)]))

    site.page("/robots.txt", "User-agent: *\nDisallow: /edit", "text/plain")
    site.handle("*", handler)
    return index_of(site, 40)


def legacy_queries(site):
    async def handler(request):
        return reply(article(f"Word {request.raw_path.encode().hex()}"))

    words = [("мир", "cp1251"), ("дом", "cp1251"), ("кот", "cp1251"), ("灯塔", "gbk"), ("海港", "gbk")]
    site.handle("/w", handler)
    return site.page(
        "/", article("Home", links=[f"/w?q={quote(word.encode(codec))}" for word, codec in words])
    )


def twins(site):
    async def rope(request):
        body = f"<main><h1>Rope</h1><p>{PROSE}</p><p>From {request.query.get('from')}.</p></main>"
        return reply(html(body, "Rope", "<link rel=canonical href=/rope>"))

    site.handle("/rope", rope)
    for path in ("/print/fender", "/fender"):
        site.page(path, article("Fender"))
    site.page("/oar", article("Oar"))
    sessions = [f"/oar?sid={secrets.token_hex(16)}1a" for _ in range(3)] + ["/oar;jsessionid=A1"]
    return site.page(
        "/",
        article(
            "Home", links=[*sessions, *(f"/rope?from={n}" for n in range(12)), "/fender", "/print/fender"]
        ),
    )


def wrong_canonicals(site):
    for name in "abc":
        site.page(
            f"/{name}", html(f"<main><p>{name} {PROSE}</p></main>", "Shop", "<link rel=canonical href=/>")
        )
    return site.page("/", article("Home", links=["/a", "/b", "/c"]))


def one_notice(site):
    site.page("*", article("Welcome"))
    return index_of(site, 6)


CASES = {
    "tree": (lambda site: grow_tree(site, 40), {}, 40, {}, True),
    "depth": (lambda site: grow_tree(site, 40), {"depth": 1}, 4, {"depth_limit": 9}, False),
    "pages": (lambda site: grow_tree(site, 40), {"pages": 4}, 4, {"page_limit": 9}, False),
    "excluded": (lambda site: grow_tree(site, 13), {"exclude": "/p/1, /p/2"}, 5, {"excluded": 2}, True),
    "maintenance": (lambda site: moving_away(site, "/maintenance"), {}, 7, {"redirected": 14}, False),
    "to home": (lambda site: moving_away(site, "/"), {}, 6, {"redirected": 15}, False),
    "to another host": (
        lambda site: moving_away(site, f"http://localhost:{site.port}/"),
        {},
        6,
        {"redirected": 15},
        False,
    ),
    "to a forbidden page": (lambda site: moving_away(site, "/closed"), {}, 6, {"redirected": 15}, False),
    "forbidden links": (forbidden_links, {"pages": 41}, 41, {"robots": 2800}, True),
    "legacy queries": (legacy_queries, {}, 6, {}, True),
    "twins": (twins, {"pages": 10}, 4, {"duplicate": 12}, True),
    "wrong canonicals": (wrong_canonicals, {}, 4, {}, True),
    "one notice": (one_notice, {}, 2, {"same_text": 5}, False),
}


@pytest.mark.parametrize(("build", "arguments", "pages", "skipped", "complete"), CASES.values(), ids=CASES)
async def test_a_call_and_a_job_agree(either, site, build, arguments, pages, skipped, complete):
    arguments = {"url": build(site), "depth": 9, "pages": 100, "max_chars": 0} | arguments
    call = await either.call("crawl_site", **arguments)
    job, stored = await crawl(either, "crawl_site", **arguments)
    for result in (call, job):
        assert (result["successful_pages"], result["skipped"], result["complete"]) == (
            pages,
            skipped,
            complete,
        )
        assert complete or site.origin in result["note"]
    assert (job["unread_pages"] == 0) is complete
    facts = ("url", "final_url", "title", "content_hash")
    assert [[page[key] for key in facts] for page in call["results"]] == [
        [page[key] for key in facts] for page in stored
    ]


async def test_a_job_has_no_depth_unless_it_is_given_one(server, site):
    root = grow_tree(site, 6, branches=1)
    assert (await server.call("crawl_site", url=root))["skipped"] == {"depth_limit": 1}
    assert (await crawl(server, "crawl_site", url=root))[0]["total_pages"] == 6


async def test_links_with_fresh_nonces_cost_requests_in_proportion_to_pages(server, site):
    async def handler(request):
        if request.path.startswith("/buy"):
            raise web.HTTPFound("/")
        links = [f"/buy/{n}/{secrets.token_hex(4)}" for n in range(5)]
        return reply(article(request.path, links=[*links, "/a", "/b"]))

    site.handle("*", handler)
    found = await server.call("crawl_site", url=site.url(), pages=10, depth=4)
    assert found["successful_pages"] == 3 and len(site.requests) < 50


async def test_an_endless_run_of_repeats_ends(server, site):
    async def handler(request):
        return reply(article("Calendar", links=[f"/?visit={secrets.token_hex(4)}" for _ in range(3)]))

    site.handle("*", handler)
    found = await server.call("crawl_site", url=site.url(), pages=5, depth=50)
    assert "request_limit" in found["skipped"] and len(site.requests) < 25


async def test_the_next_page_comes_first_and_account_pages_last(server, site):
    site.any_page()
    links = ["/user/login?next=/list", "/user/sign_up", "/item/1", "/item/2"]
    site.page(
        "/list", article("List", links=links).replace("</head>", "<link rel=next href='/list/2'></head>")
    )
    site.page("/list/2", article("More", links=["/item/3"]))
    found = await server.call("crawl_site", url=site.url("/list"), pages=6)
    paths = ["/list", "/list/2", "/item/1", "/item/2", "/item/3", links[0]]
    assert [page["url"] for page in found["results"]] == list(map(site.url, paths))


async def test_with_credentials_sign_out_and_delete_links_are_not_followed(server, site):
    site.any_page()
    unsafe = ["/accounts/logout/", "/post/3/delete/", "/item?action=remove&id=2", "/user-logout", "/doLogout"]
    unsafe += ["/auth/logout-all", "/deletePhoto.php?id=3", "/cart/remove_line?id=2", "/item?op=del&id=3"]
    links = [*unsafe, "/sql-delete.html", site.redirect("/leave", "/accounts/logout/")]
    url = site.page(
        "/", article("Home", "<a href=/bye>Sign out (ada)</a> <a href=/x>Delete this post</a>", links)
    )
    found = await server.call("crawl_site", url=url, headers={"Cookie": "id=1"})
    assert found["skipped"] == {"unsafe": 11, "redirected": 1}
    assert set(site.paths) == {"/robots.txt", "/", "/sql-delete.html", "/leave"}


async def test_pages_with_one_canonical_url_and_their_own_headings_are_all_read(server, site):
    terms = "".join(f"<p>Term {n}. {PROSE}</p>" for n in range(4))

    async def product(request):
        name = f"Rope {request.query['id']}"
        return reply(html(f"<main><h1>{name}</h1>{terms}</main>", name, "<link rel=canonical href=/product>"))

    site.handle("/product", product)
    url = site.page("/", article("Shop", links=[f"/product?id={n}" for n in range(5)]))
    found = await server.call("crawl_site", url=url)
    assert (found["total_pages"], found["skipped"]) == (6, {})


async def test_a_page_that_was_cut_off_leaves_a_job_incomplete_until_it_is_read_whole(server, site):
    site.any_page()
    whole = article("Home", "<ul><li>First<li><a href=/a>The second entry</a></ul>")
    job, _ = await crawl(server, "crawl_site", url=site.page("/", whole[: whole.index("<a href=/a")]))
    assert not job["complete"] and "could not be read whole" in job["note"]
    site.page("/", whole)
    job = await server.call("crawl_job", job_id=job["job_id"], retry_failed=True, wait_s=40)
    assert (job["complete"], job["total_pages"]) == (True, 2)


@pytest.mark.parametrize("tool", ["crawl_site", "crawl_batch"])
async def test_redirects_to_a_notice_that_differs_each_time_are_counted(server, site, tool):
    async def to_notice(request):
        raise web.HTTPFound(f"/closed?from={request.path}")

    async def notice(request):
        return reply(article("Gone fishing", f"<p>Reference {secrets.token_hex()} {secrets.token_hex()}</p>"))

    site.handle("/closed", notice)
    site.page("/robots.txt", "", "text/plain")
    site.handle("*", to_notice)
    urls = [site.url(f"/a/{n}") for n in range(6)]
    target = {"url": index_of(site, 6)} if tool == "crawl_site" else {"urls": urls}
    job, _ = await crawl(server, tool, **target)
    assert (job["complete"], job["skipped"]) == (False, {"redirected": 6})
    site.any_page()
    job = await server.call("crawl_job", job_id=job["job_id"], retry_failed=True, wait_s=40)
    assert job["complete"] and "Gone fishing" not in str(job["results"])


async def test_a_broken_section_does_not_fail_the_urls_after_it(server, site, monkeypatch):
    monkeypatch.setattr("crawl_mcp.jobs.run.JOB_RETRIES", outages.RetryPolicy(1, 900, 0.1))
    site.any_page()
    broken = [site.page(f"/old/{n}", "", status=500) for n in range(12)]
    job, _ = await crawl(server, "crawl_batch", urls=[*broken, site.url("/a"), site.url("/b")], concurrent=1)
    assert job["successful_pages"] == 2


class Outage:
    """Every page but the first few fails until `end` is called."""

    def __init__(self, site, pages, after=4, status=503):
        self.refused, self._answers, self._status = 0, after, status
        self._index = article("Home", links=[f"/a/{n}" for n in range(pages)])
        site.page("/robots.txt", "", "text/plain")
        site.handle("*", self._handle)

    def end(self):
        self._answers = 10**6

    async def _handle(self, request):
        if not self._answers:
            self.refused += 1
            return web.Response(status=self._status)
        self._answers -= 1
        return reply(self._index if request.path == "/" else article(request.path))


@pytest.fixture
def short_pauses(monkeypatch):
    monkeypatch.setattr(outages, "_FIRST_PAUSE_S", 0.05)
    monkeypatch.setattr(outages, "_LONGEST_PAUSE_S", 0.1)


@pytest.mark.parametrize(("tool", "after"), [("crawl_site", 4), ("crawl_batch", 4), ("crawl_batch", 0)])
async def test_an_outage_pauses_a_job_and_fails_no_page(server, site, short_pauses, tool, after):
    outage = Outage(site, 30, after, status=500)
    urls = [site.url(), *(site.url(f"/a/{n}") for n in range(30))]
    job_id = await start(
        server, tool, **({"urls": urls} if tool == "crawl_batch" else {"url": urls[0], "pages": 99})
    )
    await until(lambda: outage.refused > 40)
    outage.end()
    job = await finish(server, job_id)
    assert (job["successful_pages"], job["total_pages"], job["complete"]) == (31, 31, True)


async def test_a_host_that_stays_down_fails_its_pages_and_they_can_be_retried(
    either, site, short_pauses, monkeypatch
):
    monkeypatch.setattr("crawl_mcp.jobs.run.JOB_RETRIES", outages.RetryPolicy(3, 0.3, 0.3))
    outage = Outage(site, 60, status=500)
    job, before = await crawl(either, "crawl_site", url=site.url(), pages=99)
    assert (job["successful_pages"], job["total_pages"], job["complete"]) == (4, 61, False)
    assert outage.refused < 40 and "retry_failed" in job["note"]
    outage.end()
    site.requests.clear()
    job = await either.call("crawl_job", job_id=job["job_id"], retry_failed=True, wait_s=30, max_chars=10)
    assert (job["successful_pages"], job["total_pages"], job["complete"]) == (61, 61, True)
    assert [page["url"] for page in job["results"]] == [page["url"] for page in before] and len(
        site.requests
    ) == 57


async def test_retrying_reads_the_pages_that_a_catch_all_stood_in_for(server, site):
    job, _ = await crawl(server, "crawl_site", url=moving_away(site, "/maintenance"), pages=99)
    site.any_page()
    job = await server.call("crawl_job", job_id=job["job_id"], retry_failed=True, wait_s=30)
    assert (job["total_pages"], job["complete"]) == (21, True) and "Back soon" not in str(job)


async def test_one_broken_page_is_not_taken_for_an_outage(server, site):
    site.any_page()
    site.page("/a/2", "", status=500)
    job, _ = await crawl(server, "crawl_site", url=index_of(site, 3))
    assert (job["successful_pages"], job["total_pages"], site.paths.count("/a/2")) == (3, 4, 3)


async def test_a_job_on_a_slow_host_does_not_starve_another(either, site):
    async with serve_site() as slow:
        slow.any_page(delay_s=60)
        stuck = await start(
            either, "crawl_batch", urls=[slow.url(f"/{n}") for n in range(200)], concurrent=100
        )
        await until(lambda: len(slow.requests) == 8)
        async with asyncio.timeout(20):
            assert (await crawl(either, "crawl_site", url=grow_tree(site, 20), pages=20))[0]["complete"]
        cancelled = await either.call("crawl_job", job_id=stuck, cancel=True)
    assert (cancelled["skipped"], cancelled["complete"]) == ({"cancelled": 200}, False)


async def test_a_crawl_that_runs_out_of_time_counts_what_is_left(site):
    site.page("/robots.txt", "", "text/plain")
    site.any_page(delay_s=60)
    async with serve(deadline_s=3) as server:
        found = await server.call("crawl_site", url=index_of(site, 9), pages=99, concurrent=3)
    assert (found["total_pages"], found["skipped"], found["complete"]) == (4, {"deadline": 6}, False)
