import asyncio
import json
import os
import pty
from asyncio.subprocess import PIPE

import pytest
from hypothesis import given
from hypothesis import strategies as st
from yarl import URL

from crawl_mcp.cli.page_files import file_stem
from tests.support.llm import serve_llm
from tests.support.redis import serve_redis
from tests.support.searxng import mock_searxng
from tests.support.server import COMMAND, environment
from tests.support.site import PROSE, article


async def crawl_mcp(*args, stdout=PIPE, stderr=PIPE, **settings):
    process = await asyncio.create_subprocess_exec(
        *COMMAND, *map(str, args), stdout=stdout, stderr=stderr, env=environment(**settings)
    )
    out, err = await process.communicate()
    return process.returncode, (out or b"").decode(), (err or b"").decode()


async def test_read_prints_the_whole_page(site):
    text = "灯塔 and more words.\n" * 60_000
    assert await crawl_mcp("read", site.page("/", text, "text/plain; charset=utf-8")) == (0, text, "")


async def test_read_with_options_as_json(site):
    url = site.page("/", article("Shop", "<p class=price>40</p>"))
    status, out, _ = await crawl_mcp("read", url, "--json", "--selector", ".price", "-H", "X-Key: a:b")
    assert (status, json.loads(out)["markdown"].strip(), site.requests[0].headers["X-Key"]) == (
        0,
        "40",
        "a:b",
    )


async def test_exit_codes_tell_failure_from_partial_success_and_misuse(site):
    good, gone = site.page("/", article("Good")), site.url("/gone")
    failed, partial, misused = await asyncio.gather(
        crawl_mcp("read", gone), crawl_mcp("read", good, gone), crawl_mcp("read", good, "--content", "all")
    )
    assert failed[:2] == (1, "") and "404" in failed[2]
    assert partial[0] == 3 and PROSE in partial[1] and gone in partial[2]
    assert misused[0] == 2 and "`content`" in misused[2]


async def test_site_saves_a_file_a_page_and_replaces_only_its_own(site, tmp_path):
    site.any_page(["/docs/a.html", "/docs/A", "/..%2F..%2Fout"])
    (tmp_path / "index.md").write_text("My own notes")
    for _ in range(2):
        status, out, _ = await crawl_mcp("site", site.url(), "--out", tmp_path, "--json")
        files = [page["file"] for page in json.loads(out)["results"]]
        assert status == 0 and len(set(files)) == 4
        assert {str(path) for path in tmp_path.iterdir()} == {*files, str(tmp_path / "index.md")}
    assert (tmp_path / "index.md").read_text() == "My own notes"
    saved = (tmp_path / "docs-a.md").read_text()
    assert (
        saved.startswith(f'---\nsource: "{site.url("/docs/a.html")}"\ntitle: "Page /docs/a.html"\n---\n')
        and PROSE in saved
    )


async def test_site_with_only_a_query_prints_its_answer(site):
    site.page("/horn", article("Horn", "<p>Grease the foghorn every May.</p>"))
    url = site.page("/", article("Home", links=["/horn"]))
    status, out, _ = await crawl_mcp("site", url, "--query", "grease the foghorn", embedding_model="off")
    assert status == 0 and out.startswith(f"<!-- {site.url('/horn')} -->") and "every May" in out


async def test_call_runs_a_tool_and_its_session_serves_other_commands(site, tmp_path):
    url = site.page("/in", article("Welcome"), headers={"Set-Cookie": "member=a"})
    arguments = json.dumps({"url": url, "keep_session": True, "screenshot": True})
    (status, out, _), not_json, unknown = await asyncio.gather(
        crawl_mcp("call", "browse_page", arguments, "--out", tmp_path / "shots", data_dir=tmp_path),
        crawl_mcp("call", "map_site", "{url"),
        crawl_mcp("call", "browse"),
    )
    assert status == 0 and len(list((tmp_path / "shots").iterdir())) == 1
    assert not_json[0] == unknown[0] == 2 and "not JSON" in not_json[2] and "browse_page" in unknown[2]
    await crawl_mcp("read", url, "--session", json.loads(out)["session"], data_dir=tmp_path)
    assert site.requests[-1].cookies == {"member": "a"} and site.paths.count("/in") == 2


async def test_a_site_is_saved_listed_asked_refreshed_written_and_deleted(site, tmp_path):
    def run(*args):
        return crawl_mcp(*args, data_dir=tmp_path / "data", embedding_model="off")

    site.page("/horn", article("Horn", "<p>Grease the foghorn every May.</p>"))
    status, _, err = await run("site", site.page("/", article("Home", links=["/horn"])), "--save-as", "light")
    assert status == 0 and "2 of 2 pages" in err
    site.page("/horn", article("Horn", "<p>Grease the foghorn every March.</p>"))
    status, out, err = await run("job", "light", "--refresh")
    assert status == 0 and "+Grease the foghorn every March." in out and "1 changed" in err
    listed, asked, written = await asyncio.gather(
        run("job"), run("job", "--query", "foghorn grease"), run("job", "light", "--out", tmp_path / "out")
    )
    assert listed[1].startswith("light\tdone\t2\t") and "every March" in asked[1]
    assert written[0] == 0 and "every March" in (tmp_path / "out" / "horn.md").read_text()
    await run("job", "light", "--delete")
    assert not any((tmp_path / "data" / "jobs").iterdir())


@given(st.text(), st.text())
def test_any_url_gives_a_safe_file_name(path, query):
    stem = file_stem(URL.build(scheme="http", host="a.example", path=f"/{path}", query={"q": query}))
    assert 0 < len(stem.encode()) <= 151 and stem[0] not in ".-"
    assert all(char.isalnum() or char in "._-" for char in stem) and ".." not in stem


async def test_a_terminal_gets_a_progress_bar_and_none_of_a_pages_escape_codes(site, tmp_path, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    url = site.page(
        "/", "A plain note that goes on for a while \x1b]0;renamed\x07 and then ends. " * 3, "text/plain"
    )
    screen, terminal = pty.openpty()
    await crawl_mcp("site", url, "--out", tmp_path, stderr=terminal)
    await crawl_mcp("read", url, stdout=terminal)
    shown = os.read(screen, 100_000).decode()
    os.close(screen), os.close(terminal)
    assert "1/10" in shown and "then ends" in shown and "\x1b]0" not in shown


@pytest.fixture
async def searxng():
    async with mock_searxng() as searxng:
        yield searxng


async def test_search(searxng):
    settings = {"searxng_url": searxng.url, "search_backends": "searxng"}
    plain, as_json = await asyncio.gather(
        crawl_mcp("search", "tide", "tables", "--max-results", 2, **settings),
        crawl_mcp("search", "tide tables", "--max-results", 2, "--json", **settings),
    )
    found = json.loads(as_json[1])
    assert (plain[0], found["query"], found["count"]) == (0, "tide tables", 2)
    assert all(hit["href"] in plain[1] for hit in found["results"])


async def test_doctor_uses_every_part(searxng):
    async with serve_llm() as llm, serve_redis() as redis:
        settings = llm.settings | {"redis_url": redis.url}
        status, out, _ = await crawl_mcp(
            "doctor", "--json", searxng_url=searxng.url, search_backends="searxng", **settings
        )
    assert (status, [part["status"] for part in json.loads(out).values()]) == (0, ["ok"] * 6), out


async def test_doctor_says_how_to_mend_what_fails(site, tmp_path):
    broken = {
        "searxng_url": site.url(),
        "base_url": site.url(),
        "redis_url": f"redis://:s3cret@127.0.0.1:{site.port}",
    }
    status, out, err = await crawl_mcp(
        "doctor",
        browser="/bin/false",
        search_backends="searxng",
        api_key="s3cret",
        ocr="off",
        embedding_model=tmp_path,
        **broken,
    )
    lines = out.splitlines()
    assert "SEARXNG_URL to" not in out
    assert status == 1 and [line.split()[1] for line in lines] == [*["failed"] * 3, "off", *["failed"] * 2]
    assert (
        all("CRAWL_MCP_" in line for line in lines if not line.startswith("search"))
        and "s3cret" not in out + err
    )
