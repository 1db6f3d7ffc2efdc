"""What crawl_job and the export show."""

import aiohttp
import pytest

from crawl_mcp.answer.budget import CONTEXT_BUDGET
from tests.support.jobs import crawl, grow_tree, start
from tests.support.server import serve
from tests.support.site import PROSE, article


def long_page(title, paragraphs, words=PROSE):
    return article(title, "".join(f"<h2>Part {n}</h2><p>{words} {n}</p>" for n in range(paragraphs)))


async def within_budget(server, **arguments):
    result = await server.raw("crawl_job", **arguments)
    assert not result.is_error, result.content[0].text
    assert len(result.content[0].text.encode()) <= CONTEXT_BUDGET.limit
    return result.structured_content


async def test_the_pieces_join_to_the_whole_job_without_the_site(either, site):
    sizes = [0, 40, 1, 400, 90, 90, 0, 160, 0]
    urls = [site.page(f"/{n}", long_page(f"T{n}", size)) for n, size in enumerate(sizes)]
    urls.append(site.page("/zh", long_page("灯塔", 200, "守塔人每晚登塔，修剪灯芯，并把天气记入日志。" * 8)))
    job, whole = await crawl(either, "crawl_batch", urls=urls)
    site.requests.clear()

    texts, cursor, calls = [], 0, 0
    while cursor is not None:
        piece = await within_budget(either, job_id=job["job_id"], cursor=cursor)
        cursor, calls = piece.get("next_cursor"), calls + 1
        for page in piece["results"]:
            texts.append(page["markdown"])
            while "next_offset" in page:
                assert len(piece["results"]) == 1 and "crawl_job" in page["note"]
                more = await within_budget(
                    either, job_id=job["job_id"], page=page["page"], offset=page["next_offset"]
                )
                (page,) = more["results"]
                texts[-1] += page["markdown"]
    assert texts == [page["markdown"] for page in whole]
    assert calls < len(urls) and not site.requests


async def test_a_query_finds_one_page_among_many(either, site):
    root = grow_tree(site, 50)
    site.page("/p/44", article("Stores", "<h2>Lamp oil</h2><p>Order paraffin before the storms.</p>"))
    site.page("/p/45", article("物资", "<p>煤油必须在风暴到来之前订购。</p>"))
    site.page("/p/46", article("Code", "<p>Call <code>trimWickLength()</code> daily.</p>"))
    job, _ = await crawl(either, "crawl_site", url=root, depth=9, pages=50, concurrent=8)
    for query, path in (("ordering paraffin", 44), ("如何订购煤油", 45), ("wick length", 46), ("m37x", 37)):
        found = await within_budget(either, job_id=job["job_id"], query=query)
        assert found["results"][0]["url"] == site.url(f"/p/{path}")
    for query in ("zeppelin", "?!"):
        nothing = await either.call("crawl_job", job_id=job["job_id"], query=query)
        assert nothing["results"] == [] and "No page so far matches" in nothing["note"]


async def test_a_batch_is_shown_as_its_call_asked(server, site):
    urls = [
        site.page(f"/{n}", article("T", f"<h2>Price</h2><p>The price is {n} pounds.</p>")) for n in range(3)
    ]
    job, _ = await crawl(server, "crawl_batch", urls=urls, query="price", concurrent=1)
    shown = (await server.call("crawl_job", job_id=job["job_id"]))["results"]
    assert [
        f"{n} pounds" in page["markdown"] and "keeper" not in page["markdown"] for n, page in enumerate(shown)
    ] == [True] * 3
    job, _ = await crawl(server, "crawl_batch", urls=urls, max_chars=50)
    shown = await server.call("crawl_job", job_id=job["job_id"], limit=2)
    assert [0 < len(page["markdown"]) <= 50 for page in shown["results"]] == [True, True]
    assert shown["next_cursor"] == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"job_id": "0" * 32}, "kept for 24 h"),
        ({"job_id": "*:state"}, "no job with this id"),
        ({"job_id": None, "refresh": True}, "`job_id`"),
        ({"refresh": True, "delete": True}, "only one"),
        ({"page": 1}, "no page 1"),
        ({"offset": 5}, "`page`"),
        ({"page": 0, "offset": 10**6}, "past the end"),
    ],
)
async def test_bad_input_is_named(server, site, arguments, cause):
    job, _ = await crawl(server, "crawl_batch", urls=[site.page("/", article("A"))])
    assert cause in await server.refusal("crawl_job", **{"job_id": job["job_id"]} | arguments)


async def test_the_export_needs_the_token():
    async with serve(auth_token="t0ken") as server, aiohttp.ClientSession(server.origin) as http:
        path = f"/jobs/{'0' * 32}/pages.jsonl"
        assert (await http.get(path)).status == 401
        assert (await http.get(path, headers={"Authorization": "Bearer t0ken"})).status == 404


async def test_a_job_at_its_size_limit_says_so(site):
    async with serve(job_mb=0.005, all_jobs_mb=0.008) as server:
        root = grow_tree(site, 50)
        first, pages = await crawl(server, "crawl_site", url=root, depth=9, pages=50)
        assert first["status"] == "stopped" and "0.005 MB for one job" in first["note"]
        assert 0 < len(pages) < 50
        second, _ = await crawl(server, "crawl_site", url=root, depth=9, pages=50)
        assert "0.008 MB for all jobs" in second["note"]
        await server.call("crawl_job", job_id=first["job_id"], delete=True)
        assert (await crawl(server, "crawl_site", url=root, pages=2))[0]["status"] == "done"
        assert await start(server, "crawl_batch", urls=[]) != await start(server, "crawl_batch", urls=[])
