import asyncio
from contextlib import aclosing

import pytest
from yarl import URL

from crawl_mcp.cache.redis_connection import RedisConnection
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.models import Response
from crawl_mcp.sessions.redis_store import RedisSessionStore
from crawl_mcp.sessions.service import Sessions
from crawl_mcp.sessions.session import StorageKey
from crawl_mcp.sessions.store import SqliteSessionStore
from tests.support.redis import serve_redis

SITE = URL("https://example.com/")
TOKEN = StorageKey("https://example.com", "local", "token")


@pytest.fixture(scope="module")
async def connection():
    async with serve_redis() as redis, aclosing(RedisConnection(redis.url)) as connection:
        yield connection


@pytest.fixture(params=["sqlite", "redis"])
def replica(request, tmp_path, connection):
    """Makes one more server's view of the same store."""
    if request.param == "sqlite":
        return lambda idle_s=60: Sessions(SqliteSessionStore(tmp_path, idle_s))
    return lambda idle_s=60: Sessions(RedisSessionStore(connection, idle_s))


async def set_cookies(sessions, session_id, *lines):
    async with sessions.open(session_id) as session:
        session.cookies.receive(SITE, lines)


async def cookies_of(sessions, session_id):
    async with sessions.open(session_id) as session:
        return session.cookies.header_for(SITE)


async def test_a_session_is_the_same_on_every_replica_and_shared_with_no_other(replica):
    mine, other = await replica().create(), await replica().create()
    async with replica().open(mine) as session:
        session.cookies.receive(SITE, ["id=1"])
        session.storage[TOKEN] = "灯\ud800"
    async with replica().open(mine) as session:
        assert (session.cookies.header_for(SITE), session.storage) == ("id=1", {TOKEN: "灯\ud800"})
    assert await cookies_of(replica(), other) == ""


async def test_a_slow_read_does_not_undo_a_rotation(replica):
    sessions = replica()
    session_id = await sessions.create()
    await set_cookies(sessions, session_id, "id=old", "flash=1", "csrf=old")
    async with sessions.open(session_id) as slow:
        await set_cookies(sessions, session_id, "id=new", "csrf=new")
        slow.cookies.receive(SITE, ["seen=1", "flash=; Max-Age=0", "csrf=; Max-Age=0"])
    assert await cookies_of(sessions, session_id) == "id=new; csrf=new; seen=1"


async def test_concurrent_reads_lose_no_change(replica):
    session_id = await replica().create()
    await asyncio.gather(*(set_cookies(replica(), session_id, f"c{n}=1") for n in range(8)))
    assert (await cookies_of(replica(), session_id)).count("=") == 8


async def test_use_restarts_the_idle_time_and_an_idle_session_expires(replica):
    used, idle = await replica().create(), await replica().create()
    await replica(idle_s=1).check(used)
    await replica().check(used)
    await replica(idle_s=0.01).check(idle)
    await asyncio.sleep(1.05)
    await replica().check(used)
    for session_id in (idle, "never made"):
        with pytest.raises(CrawlError, match="browse_page") as raised:
            await replica().check(session_id)
        assert raised.value.code is ErrorCode.SESSION_EXPIRED


async def test_the_disk_holds_neither_the_id_nor_a_cookie(tmp_path):
    sessions = Sessions(SqliteSessionStore(tmp_path, 60))
    session_id = await sessions.create()
    await set_cookies(sessions, session_id, "id=lantern")
    stored = (tmp_path / "sessions.db").read_bytes()
    assert session_id.encode() not in stored and b"lantern" not in stored


async def test_an_unusable_folder_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(CrawlError, match="CRAWL_MCP_DATA_DIR"):
        await Sessions(SqliteSessionStore(tmp_path / "file", 60)).create()


async def test_a_repeated_login_cookie_is_redacted_but_no_preference(tmp_path):
    sessions = Sessions(SqliteSessionStore(tmp_path, 60))
    async with sessions.open(await sessions.create()) as session:
        lines = ["sid=k3%2Bj9x0q7w1zz", "lang=en-US; HttpOnly", "last=blue-kettle-2000-series"]
        session.cookies.receive(SITE, lines)
        body = b"k3+j9x0q7w1zz en-US blue-kettle-2000-series"
        shown = session.redact(
            Response(f"{SITE}?s=k3%2Bj9x0q7w1zz", 200, {"content-type": "text/html"}, body)
        )
    assert (shown.url, shown.body) == (f"{SITE}?s=REDACTED", b"REDACTED en-US blue-kettle-2000-series")
