import asyncio
import time

import pytest
from aiohttp import web

API = "api.github.com/repos/harbour/lamp"
PAGE = "https://github.com/harbour/lamp"
ISSUE = {
    "number": 7,
    "title": "404 Not Found for <Lamp> *pages*",
    "html_url": f"{PAGE}/issues/7",
    "state": "closed",
    "state_reason": "not_planned",
    "user": {"login": "keeper"},
    "labels": [{"name": "bug"}],
    "comments": 0,
    "created_at": "2026-01-01T10:00:00Z",
    "closed_at": "2026-01-03T10:00:00Z",
    "body_html": '<h2>Steps</h2><div class="highlight highlight-source-python"><pre>lamp.on()</pre></div>',
}


def comment(number, anchor="issuecomment-", **fields):
    return {
        "id": number,
        "html_url": f"{PAGE}/issues/7#{anchor}{number}",
        "user": {"login": f"user{number}"},
        "created_at": f"2026-01-02T10:00:00.{number:04}Z",
        "body_html": f"<p>Remark {number}.</p>",
    } | fields


def paged(items):
    async def handler(request):
        size, page = int(request.query["per_page"]), int(request.query["page"])
        link = {"Link": f'<{request.url.update_query(page=page + 1)}>; rel="next"'}
        has_more = page * size < len(items)
        return web.json_response(items[(page - 1) * size : page * size], headers=link if has_more else {})

    return handler


async def test_a_file_is_read_raw_from_the_line_asked_for(server, services):
    source = "".join(f"<p>line {number}</p>\n" for number in range(1, 30))
    services.reply("raw.githubusercontent.com/harbour/lamp/fix/wick/a b.html", source)
    page = await server.read(f"{PAGE}/blob/fix/wick/a%20b.html?plain=1")
    assert (page["markdown"], page["method"], page["title"]) == (source, "site_api", "a b.html")
    page = await server.read(f"{PAGE}/blob/fix/wick/a%20b.html#L20-L22")
    assert page["markdown"].startswith("<p>line 20</p>")
    assert not services.asked("api.github.com")


async def test_a_file_in_git_lfs_is_its_content(server, services):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n"
    services.reply("raw.githubusercontent.com/harbour/lamp/main/log.txt", pointer)
    services.reply("media.githubusercontent.com/media/harbour/lamp/main/log.txt", "Calm all day.")
    assert (await server.read(f"{PAGE}/blob/main/log.txt"))["markdown"] == "Calm all day."


@pytest.fixture
def repository(services):
    about = {"full_name": "harbour/lamp", "default_branch": "trunk", "stargazers_count": 12, "archived": True}
    services.reply(API, about | {"description": "A lamp.", "license": None, "language": None})
    services.reply(f"{API}/readme", '<div id="readme"><h1>Lamp</h1><a href="docs/use.md">Use</a></div>')
    tree = [
        {"path": "README.md", "type": "blob"},
        {"path": "src", "type": "tree"},
        {"path": "src/lamp.py", "type": "blob"},
        {"path": "src/wicks", "type": "tree"},
        *({"path": f"src/wicks/{number}.py", "type": "blob"} for number in range(400)),
    ]
    services.reply(f"{API}/git/trees/trunk", {"tree": tree, "truncated": False})


@pytest.mark.parametrize("suffix", ["", "/", ".git", "?tab=readme-ov-file"])
async def test_a_repository_is_its_readme_and_the_upper_levels_of_its_tree(server, repository, suffix):
    page = await server.read(PAGE + suffix)
    assert (page["title"], page["final_url"]) == ("harbour/lamp", PAGE)
    for part in ("Archived · 12 stars", f"[Use]({PAGE}/blob/trunk/docs/use.md)"):
        assert part in page["markdown"]
    assert "\nREADME.md\nsrc/lamp.py\nsrc/wicks/ (400 files)\n" in page["markdown"]


async def test_a_folder_or_a_truncated_tree_is_listed_one_level_deep(server, services, repository):
    services.reply(f"{API}/contents/src", [{"path": "src/wicks", "type": "dir"}])
    assert "\nsrc/wicks/\n" in (await server.read(f"{PAGE}/tree/v1/src"))["markdown"]
    assert {request.query["ref"] for request in services.asked("api.github.com")} == {"v1"}

    services.reply(f"{API}/git/trees/trunk", {"tree": [], "truncated": True})
    services.reply(f"{API}/contents/", [{"path": f"{number}.py", "type": "file"} for number in range(1000)])
    page = await server.read(PAGE)
    assert "999.py" in page["markdown"] and "1,000" in page["incomplete"]


async def test_an_issue_has_all_its_comments(server, services):
    services.reply(f"{API}/issues/7", ISSUE | {"comments": 150})
    first = comment(0, user=None, author_association="MEMBER", reactions={"+1": 9}, body_html="<h2>Fake</h2>")
    services.reply(f"{API}/issues/7/comments", paged([first, *map(comment, range(1, 150))]))
    page = await server.read(f"{PAGE}/issues/7")
    assert (page["title"], page["metadata"]["author"]) == (f"{ISSUE['title']} #7", "keeper")
    for part in (
        "Issue by keeper, 2026-01-01 · closed 2026-01-03 · not planned · labels: bug",
        "### Steps\n\n```python\nlamp.on()\n```",
        "## ghost (member) commented, 2026-01-02\n\n### Fake\n\n👍 9",
        "Remark 149.",
    ):
        assert part in page["markdown"]
    assert "incomplete" not in page
    assert services.requests[0].headers["User-Agent"].startswith("crawl-mcp/")
    page = await server.read(f"{PAGE}/issues/7#issuecomment-120")
    assert page["markdown"].startswith("## user120 commented")


async def test_comments_past_the_limit_are_said_to_be_missing(server, services):
    services.reply(f"{API}/issues/7", ISSUE | {"comments": 501})
    services.reply(f"{API}/issues/7/comments", paged([*map(comment, range(501))]))
    assert "first 500" in (await server.read(f"{PAGE}/issues/7"))["incomplete"]


async def test_a_pull_request_has_its_reviews_and_their_threads(server, services):
    issue = {"html_url": f"{PAGE}/pull/7", "comments": 1, "pull_request": {}, "state_reason": None}
    services.reply(f"{API}/issues/7", ISSUE | issue)
    branches = {"head": {"label": "keeper:wick"}, "base": {"label": "harbour:trunk"}}
    counts = {"review_comments": 2, "changed_files": 1, "additions": 3, "deletions": 2}
    services.reply(f"{API}/pulls/7", {"merged": True, "diff_url": f"{PAGE}/pull/7.diff"} | branches | counts)
    services.reply(f"{API}/issues/7/comments", paged([comment(2)]))
    on_diff = {"path": "lamp.py", "diff_hunk": "@@ -1 +1 @@\n-off\n+on"}
    thread = [comment(1, "discussion_r", **on_diff), comment(3, "discussion_r", in_reply_to_id=1, **on_diff)]
    services.reply(f"{API}/pulls/7/comments", paged(thread))
    reviews = [
        comment(
            number,
            "pullrequestreview-",
            state=state,
            body_html=None,
            created_at=None,
            submitted_at="2026-01-03",
        )
        for number, state in ((4, "COMMENTED"), (5, "APPROVED"))
    ]
    services.reply(f"{API}/pulls/7/reviews", paged(reviews))
    markdown = (await server.read(f"{PAGE}/pull/7"))["markdown"]
    assert [line[3:].partition(",")[0] for line in markdown.splitlines() if line.startswith("## ")] == [
        "user1 commented on lamp.py",
        "user3 replied on lamp.py",
        "user2 commented",
        "user5 approved",
    ]
    for part in ("merged 2026-01-03", "keeper:wick into harbour:trunk · 1 files, +3 -2", "-off\n+on"):
        assert part in markdown


@pytest.mark.parametrize(("body", "status"), [({}, 404), ({}, 500), ("<html>", 200), ({"number": 7}, 200)])
async def test_any_failure_gives_the_ordinary_page(server, services, body, status):
    services.reply(f"{API}/issues/7", body, status)
    page = await server.read(f"{PAGE}/issues/7")
    assert (page["title"], page["method"]) == ("The ordinary page", "fast_extract")


@pytest.mark.parametrize(
    "arguments",
    [{"selector": "h1"}, {"headers": {"Cookie": "a=1"}}, {"content": "full"}, {"prefer_fast": False}],
)
async def test_a_caller_who_wants_the_page_itself_gets_no_reader(server, services, arguments):
    await server.read(f"{PAGE}/issues/7", **arguments)
    assert not services.asked("api.github.com")


async def test_a_reader_that_hangs_leaves_time_for_the_ordinary_page(server, services, monkeypatch):
    monkeypatch.setattr("crawl_mcp.readers.table.READER_LIMIT_S", 0.2)
    services.reply(f"{API}/issues/7", lambda request: asyncio.sleep(3600))
    assert (await server.read(f"{PAGE}/issues/7"))["title"] == "The ordinary page"


async def test_a_batch_uses_the_reader_and_a_site_crawl_does_not(server, services):
    services.reply(f"{API}/issues/7", ISSUE)
    await server.call("crawl_site", url=f"{PAGE}/issues/7")
    assert not services.asked("api.github.com")
    (page,) = await server.call("crawl_batch", urls=[f"{PAGE}/issues/7"], links=False)
    assert page["method"] == "site_api"


@pytest.mark.parametrize("status", [200, 429])
async def test_a_spent_quota_is_respected(own_server, services, status):
    spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + 900)}
    services.reply(f"{API}/issues/7", ISSUE, status, spent if status == 200 else {})
    for _ in range(2):
        assert ((await own_server.read(f"{PAGE}/issues/7"))["method"] == "site_api") == (status == 200)
    assert (await own_server.read(f"{PAGE}/issues/8"))["title"] == "The ordinary page"
    assert len(services.asked("api.github.com")) == 1
