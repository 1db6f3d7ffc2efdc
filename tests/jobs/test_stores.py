"""What both stores promise, what a failing disk does, and the formats that earlier releases stored."""

import asyncio
import base64
import json
import resource
import shutil
import time
import zlib
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path

import pytest

from crawl_mcp.cache.redis_connection import RedisConnection
from crawl_mcp.crawl.spec import CrawlSpec
from crawl_mcp.jobs import service
from crawl_mcp.jobs.records import JobSpec
from crawl_mcp.jobs.redis_store import RedisJobStore
from crawl_mcp.jobs.repository import JobRepository
from crawl_mcp.jobs.sqlite_store import SqliteJobStore
from crawl_mcp.jobs.state import JobState, Snapshot
from crawl_mcp.jobs.store import Commit
from crawl_mcp.models import ReadRequest
from tests.support.jobs import crawl, exported, finish, grow_tree, reach, start
from tests.support.redis import serve_redis, serve_replica
from tests.support.server import serve, stdio_client, until
from tests.support.site import article

ID = "a" * 32


@pytest.fixture(params=["sqlite", "redis"])
async def store(request, redis, tmp_path):
    if request.param == "sqlite":
        yield SqliteJobStore(tmp_path)
        return
    # A database that no replica works on.
    async with aclosing(RedisConnection(redis.url.removesuffix("/0") + "/1")) as connection:
        async with connection.use() as client:
            await client.flushdb()
        yield RedisJobStore(connection)


async def test_a_commit_is_whole_and_needs_the_expected_state(store):
    assert (await store.load(ID), await store.load_all()) == (None, {})
    assert await store.commit(ID, Commit(None, b"one", {("a", 0): b"x", ("a", 1): b"yy", ("b", 0): b"z"}))
    for stale in (None, b"other"):
        assert not await store.commit(ID, Commit(stale, b"two", {("a", 0): b"wrong"}, ["b"]))
    assert await store.read(ID, "a", [1, 0, 2, 0], 100) == [b"yy", b"x"]
    assert await store.read(ID, "a", [1, 0], 2) == [b"yy"]
    assert await store.commit(ID, Commit(b"one", b"two", {("a", 0): b"new"}, ["b"]))
    assert (await store.read(ID, "a", [0], 9), await store.read(ID, "b", [0], 9)) == ([b"new"], [])
    assert await store.load_all() == {ID: b"two"}
    assert await store.commit(ID, Commit(b"two", None, {}, ["a"]))
    assert (await store.load_all(), await store.read(ID, "a", [0], 9)) == ({}, [])
    assert not await store.commit(ID, Commit(b"two", b"three"))


async def test_writers_at_once_lose_no_update(store):
    repository = JobRepository(store, 60)
    await repository.create(
        JobState(ID, "batch", "", 0, 0, Snapshot()), JobSpec(CrawlSpec.batch([], ReadRequest(""), 1))
    )
    await asyncio.gather(
        *(repository.update(ID, lambda job: replace(job, crashes=job.crashes + 1)) for _ in range(8))
    )
    assert (await repository.get(ID)).crashes == 8


async def test_after_a_kill_a_finished_job_opens_and_a_running_one_goes_on(site, tmp_path):
    root = grow_tree(site, 80, delay_s=0.03)
    settings = {"data_dir": tmp_path, "lease_s": 1, "browser": "off"}
    async with serve_replica(**settings) as doomed:
        running = await start(doomed, "crawl_site", url=root, pages=1000)
        await reach(doomed, running, 20)
        finished, pages = await crawl(doomed, "crawl_site", url=root, pages=3)
        # Looking at a job stores its pages, so the number read twice does not depend on how long that crawl took.
        await reach(doomed, running, 20)
        doomed.process.kill()
    async with serve(**settings) as server:
        assert await exported(server, finished["job_id"]) == pages
        assert (await finish(server, running))["complete"]
        assert sorted(page["title"] for page in await exported(server, running)) == sorted(
            f"Page {n}" for n in range(80)
        )
    assert len(site.requests) < 120


async def test_stdio_servers_share_a_folder_and_hand_over_a_job(site, tmp_path):
    root = grow_tree(site, 60, delay_s=0.05)
    async with stdio_client(data_dir=tmp_path) as second:
        async with stdio_client(data_dir=tmp_path) as first:
            await first.call_tool("crawl_site", {"url": root, "save_as": "tree"})
            await until(lambda: len(site.requests) > 10)
        job = (
            await second.call_tool("crawl_job", {"job_id": "tree", "wait_s": 45, "limit": 0})
        ).structured_content
    assert (job["status"], job["total_pages"], job["complete"]) == ("done", 60, True)


async def test_a_done_job_survives_a_crash_of_redis_with_an_append_only_file(site):
    async with (
        serve_redis("--appendonly", "yes", "--appendfsync", "always") as redis,
        serve(redis_url=redis.url) as server,
    ):
        job, pages = await crawl(server, "crawl_site", url=grow_tree(site, 10))
        await redis.kill()
        await redis.start()
        assert await exported(server, job["job_id"]) == pages


async def test_a_full_disk_pauses_a_job_and_damages_nothing(site, tmp_path):
    root = grow_tree(site, 150)
    async with serve_replica(data_dir=tmp_path, browser="off") as server:
        kept, pages = await crawl(server, "crawl_site", url=root, pages=3)
        # A limit on the size of files makes writes fail as they do on a full disk.
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (40_000, -1))
        job_id = await start(server, "crawl_site", url=root, pages=1000)
        while "note" not in (job := await server.call("crawl_job", job_id=job_id, limit=0, wait_s=1)):
            assert job["status"] == "running"
        assert "CRAWL_MCP_DATA_DIR" in job["note"] and "full" in job["note"]
        assert await exported(server, kept["job_id"]) == pages
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (-1, -1))
        assert (await finish(server, job_id))["successful_pages"] == 150


async def test_a_folder_that_cannot_be_written_costs_only_jobs(site, tmp_path):
    (tmp_path / "file").touch()
    url = site.page("/", article("Home"))
    async with serve(data_dir=tmp_path / "file") as server:
        assert "CRAWL_MCP_DATA_DIR" in await server.refusal("crawl_site", url=url, background=True)
        assert (await server.call("crawl_site", url=url))["complete"]


async def test_a_damaged_file_costs_one_job(site, tmp_path):
    async with serve(data_dir=tmp_path) as server:
        ids = [(await crawl(server, "crawl_batch", urls=[], save_as=name))[0]["job_id"] for name in "ab"]
        (tmp_path / "jobs" / f"{ids[0]}.sqlite").write_bytes(b"x" * 5000)
        assert "damaged" in await server.refusal("crawl_job", job_id=ids[0])
        assert [each["name"] for each in (await server.call("crawl_job"))["results"]] == ["b"]


async def test_credentials_leave_the_disk_when_a_job_ends(site, tmp_path):
    async with serve(data_dir=tmp_path) as server:
        url = site.page("/", article("Home")).replace("//", "//ann:opensesame@")
        await crawl(server, "crawl_site", url=url, headers={"Cookie": "id=gingerbread"})
    (path,) = (tmp_path / "jobs").iterdir()
    stored = path.read_bytes()
    streams = [inflate(stored[at:]) for at in range(len(stored)) if stored[at : at + 2] == b"x^"]
    assert any(b"Home" in each for each in streams) and path.stat().st_mode & 0o077 == 0
    assert not any(
        secret in each for each in (stored, *streams) for secret in (b"gingerbread", b"opensesame")
    )


def inflate(data):
    try:
        return zlib.decompressobj().decompress(data)
    except zlib.error:
        return b""


async def test_a_job_expires_and_a_saved_site_does_not(site, tmp_path):
    async with serve(data_dir=tmp_path, job_keep_s=2, lease_s=1) as server:
        await crawl(server, "crawl_batch", urls=[], save_as="kept")
        job, _ = await crawl(server, "crawl_batch", urls=[])
        await until(lambda: len(list((tmp_path / "jobs").iterdir())) == 1)
        assert "no job with this id" in await server.refusal("crawl_job", job_id=job["job_id"])
        assert "expires_at" not in await server.call("crawl_job", job_id="kept")


async def test_the_number_of_jobs_is_bounded(site, monkeypatch):
    monkeypatch.setattr(service, "MAX_RUNNING", 1)
    monkeypatch.setattr(service, "MAX_KEPT", 2)
    slow = {"urls": [site.page("/", "", delay_s=60)], "background": True}
    async with serve() as server:
        for _ in range(2):
            job_id = (await server.call("crawl_batch", **slow))["job_id"]
            assert "1 jobs are running" in await server.refusal("crawl_batch", **slow)
            await server.call("crawl_job", job_id=job_id, cancel=True)
        assert "2 jobs are kept" in await server.refusal("crawl_batch", **slow)


async def test_a_page_that_keeps_killing_servers_is_given_up(site, tmp_path):
    urls = [site.url("/fatal"), site.page("/fine", article("Fine"))]
    job = JobState(ID, "batch", "", 2, int(time.time()), Snapshot(), owner="dead", crashes=4)
    await JobRepository(SqliteJobStore(tmp_path), 60).create(
        job, JobSpec(CrawlSpec.batch(urls, ReadRequest(""), 1))
    )
    async with serve(data_dir=tmp_path) as server:
        await finish(server, ID)
        fatal, fine = await exported(server, ID)
    assert "stopped 5 times" in fatal["error"] and fine["success"] and site.paths == ["/fine"]


async def restore_version_1(redis, origin, job_id, **state):
    text = Path(__file__).with_name("version_1.json").read_text()
    text = text.replace(json.loads(text)["job_id"], job_id).replace("http://site.example", origin)
    prefix = f"crawl-mcp:job:{job_id}:"
    async with redis.client.pipeline() as transaction:
        for key, (command, *values) in json.loads(text.replace("site.example", origin[7:]))["keys"].items():
            raw = [base64.b64decode(value[7:]) if value.startswith("base64:") else value for value in values]
            transaction.execute_command(command, key, *raw)
        if state:
            transaction.hset(prefix + "state", mapping=state).delete(
                *(prefix + key for key in ("orders", "leads", "tickets"))
            )
        await transaction.execute()


async def test_a_running_job_of_version_1_is_finished_shown_and_searched(replica, redis, site):
    site.page("/tides", article("Tides"))
    await restore_version_1(redis, site.origin, job_id := "b" * 32)
    assert (await finish(replica, job_id))["status"] == "done"
    home, gone, tides = await exported(replica, job_id)
    assert (home["title"], home["metadata"], home["depth"]) == ("Home", {"language": "en"}, 0)
    assert (gone["error_code"], tides["title"]) == ("http_error", "Tides")
    assert site.requests[-1].headers["Cookie"] == "a=b"
    found = (await replica.call("crawl_job", job_id=job_id, query="greasing foghorns"))["results"]
    assert "Grease the foghorn" in found[0]["markdown"]


async def test_a_finished_job_of_version_1_opens_whole(replica, redis, site):
    ended = {"status": "done", "ended_at": 1700000009, "expires_at": 9999999999}
    await restore_version_1(redis, site.origin, job_id := "c" * 32, **ended)
    job, *at_once = await asyncio.gather(*(replica.call("crawl_job", job_id=job_id) for _ in range(4)))
    assert at_once == [job] * 3
    assert (job["status"], job["elapsed_s"], job["unread_pages"], job["complete"]) == ("done", 9, 1, False)
    assert [page["success"] for page in job["results"]] == [True, False]
    assert "earlier release" in await replica.refusal("crawl_job", job_id=job_id, refresh=True)
    await replica.call("crawl_job", job_id=job_id, delete=True)
    assert not await redis.client.keys(f"*{job_id}*")


async def test_a_saved_site_of_version_2_opens_whole(tmp_path):
    shutil.copytree(Path(__file__).with_name("version_2"), tmp_path / "jobs")
    async with serve(data_dir=tmp_path, allow_hosts=[]) as server:
        job = await server.call("crawl_job", job_id="Lighthouse")
        assert (job["changes"], job["skipped"]) == ({"added": 0, "changed": 1, "removed": 0}, {"robots": 1})
        assert [page["title"] for page in job["results"]] == ["Home", "Horn"]
        assert "+Grease the foghorn every March." in job["changed_pages"][0]["diff"]
        # The refresh reads the spec and the outcomes, and then the guard refuses the sample's address.
        again = await server.call("crawl_job", job_id="Lighthouse", refresh=True, wait_s=30, limit=0)
        assert again["total_pages"] == 2 and "entry page could not be read" in again["note"]


async def test_a_job_of_a_later_release_is_left_alone(tmp_path):
    await SqliteJobStore(tmp_path).commit(ID, Commit(None, b'{"version": 3}'))
    async with serve(data_dir=tmp_path) as server:
        assert "later release" in await server.refusal("crawl_job", job_id=ID, delete=True)


async def test_a_server_that_is_stopped_hands_its_job_on_at_once_and_quietly(site, tmp_path):
    async with serve_replica(data_dir=tmp_path, browser="off", lease_s=600) as first:
        job_id = await start(first, "crawl_site", url=grow_tree(site, 60, delay_s=0.1), pages=60)
        await reach(first, job_id, 2)
        first.process.terminate()
        assert await first.process.wait() == 0 and "Traceback" not in first.log and job_id not in first.log
    async with serve(data_dir=tmp_path) as second:
        assert (await finish(second, job_id))["complete"]
