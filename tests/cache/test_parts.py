import asyncio
from datetime import UTC, datetime

import pytest

from crawl_mcp.cache.freshness import fresh_for_s
from crawl_mcp.cache.single_flight import SingleFlight
from crawl_mcp.cache.store import MemoryStore
from crawl_mcp.cache.typed_cache import TypedCache
from crawl_mcp.models import Image


async def test_the_store_is_bounded_in_bytes_and_drops_the_least_recently_used():
    store = MemoryStore(25_000)
    for key in ("a", "b", "a", "c"):
        await store.set(key, bytes(10_000), 60)
    await store.set("huge", bytes(30_000), 60)
    assert [bool(await store.get(key)) for key in ("a", "b", "c", "huge")] == [True, False, True, False]


async def test_an_entry_of_another_version_or_shape_is_a_miss():
    store, image = MemoryStore(10_000), Image(b"\xff\x00", "image/png")
    await TypedCache(store, "kind", 1, Image, 60).put("key", image)
    assert await TypedCache(store, "kind", 1, Image, 60).get("key") == image
    assert await TypedCache(store, "kind", 2, Image, 60).get("key") is None
    assert await TypedCache(store, "kind", 1, int, 60).get("key") is None


async def test_joined_work_outlives_one_caller_and_stops_with_the_last():
    flights, started, finish = SingleFlight(), [], asyncio.Event()

    async def work():
        started.append(asyncio.current_task())
        await finish.wait()
        return "done"

    leaver, stayer, loner = (asyncio.create_task(flights.run(key, work)) for key in "aab")
    await asyncio.sleep(0.01)
    leaver.cancel()
    loner.cancel()
    await asyncio.sleep(0.01)
    finish.set()
    assert await stayer == "done"
    assert [task.cancelled() for task in started] == [False, True]


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({}, 0),
        ({"cache-control": "public, Max-Age=60", "age": "15"}, 45),
        ({"cache-control": "max-age=60, s-maxage=5"}, 5),
        ({"cache-control": "private, max-age=60"}, 0),
        ({"cache-control": "max-age=60", "vary": "*"}, 0),
        ({"cache-control": 'max-age=60, no-cache="set-cookie"'}, 60),
        ({"cache-control": "max-age=60", "age": "-1"}, 0),
        ({"cache-control": "max-age=60", "date": "Thu, 01 Jan 2026 00:00:00 GMT", "age": "5"}, 40),
        ({"cache-control": "max-age=60", "date": "Thu, 01 Jan 2026 00:00:00 GMT", "age": "50"}, 10),
        ({"cache-control": "max-age=60", "date": "Wed, 31 Dec 2025 00:00:00 GMT"}, 0),
        ({"cache-control": "max-age=60", "date": "Fri, 02 Jan 2026 00:00:00 GMT"}, 60),
        ({"expires": "Thu, 01 Jan 2026 00:01:00 GMT", "date": "Thu, 01 Jan 2026 00:00:00 GMT"}, 40),
        ({"expires": "Thu, 01 Jan 2026 00:01:00 GMT"}, 40),
        ({"expires": "0", "date": "Thu, 01 Jan 2026 00:00:00 GMT"}, 0),
    ],
)
def test_freshness(headers, seconds, monkeypatch):
    monkeypatch.setattr("time.time", datetime(2026, 1, 1, 0, 0, 20, tzinfo=UTC).timestamp)
    assert fresh_for_s(headers) == seconds
