"""Questions to jobs and saved sites, and the index that answers them."""

import asyncio
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from crawl_mcp.answer.embedder import Embedder, cosines
from crawl_mcp.index import indexer, knowledge, vectors
from crawl_mcp.index.page_text import PassageMeaning
from crawl_mcp.index.tables import Signs
from crawl_mcp.index.terms import indexed_terms, query_terms
from tests.index import crashing
from tests.support.jobs import finish
from tests.support.redis import serve_redis, serve_replica
from tests.support.server import fresh_folder, serve, until
from tests.support.site import article

DOG = "Our puppy must be walked each morning and fed twice daily."
# It shares no word with any page.
DOG_QUERY = "dog care"


@pytest.fixture
def embedded(monkeypatch):
    """The texts that indexing gives to the model."""
    texts, embed = [], Embedder.embed

    async def recording(self, batch, background=False):
        texts.extend(batch if background else ())
        return await embed(self, batch, background)

    monkeypatch.setattr(Embedder, "embed", recording)
    return texts


async def save(server, site, name="light", folder=""):
    site.page(f"{folder}/pets", article("Pets", f"<h2>Routine</h2><p>{DOG}</p>"))
    site.page(f"{folder}/stores/oil", article("Oil", "<h2>Orders</h2><p>Order paraffin in May.</p>"))
    url = site.page(f"{folder}/", article("Home", links=[f"{folder}/pets", f"{folder}/stores/oil"]))
    job = await server.call("crawl_site", url=url, **({"save_as": name} if name else {"background": True}))
    return (await finish(server, job["job_id"]))["job_id"]


async def best(server, query, **arguments):
    results = (await server.call("crawl_job", query=query, **arguments))["results"]
    return results[0]["markdown"] if results else ""


def index_files(folder):
    return list(Path(folder, "index").glob("*/*.sqlite"))


async def test_meaning_filters_and_all_saved_sites(site):
    async with serve() as server:
        await save(server, site)
        assert DOG in await best(server, DOG_QUERY, job_id="light")
        assert "in May" in await best(server, "paraffin", job_id="light", include=["/stores"])
        assert "in May" not in await best(server, "paraffin", job_id="light", exclude=["stores/*"])
        assert DOG not in await best(server, DOG_QUERY, job_id="light", include=["/stores"])

        url = site.page("/horn", article("Horn", "<p>Grease the foghorn in March.</p>"))
        await finish(server, (await server.call("crawl_batch", urls=[url], save_as="horns"))["job_id"])
        first = (await server.call("crawl_job", query="greasing the foghorn"))["results"][0]
        (page,) = (await server.call("crawl_job", job_id=first["job_id"], page=first["page"]))["results"]
        assert (first["job_id"], page["url"]) == ("horns", url)


async def test_a_plain_job_is_indexed_only_when_asked_and_its_index_goes_with_it(site, embedded):
    async with serve(data_dir=(folder := fresh_folder())) as server:
        job_id = await save(server, site, name=None)
        await server.call("crawl_job")
        assert not index_files(folder) and not embedded
        assert DOG in await best(server, DOG_QUERY, job_id=job_id)
        assert index_files(folder)
        await server.call("crawl_job", job_id=job_id, delete=True)
        assert not list(Path(folder, "index").glob("*/*"))  # noqa: ASYNC240


async def test_a_lost_index_is_rebuilt_and_a_refresh_embeds_only_new_text(site, embedded):
    async with serve(data_dir=(folder := fresh_folder())) as server:
        job_id = await save(server, site)
        assert DOG in await best(server, DOG_QUERY, job_id=job_id)
        embedded.clear()

        def drop_a_table(path):
            with closing(sqlite3.connect(path)) as database:
                database.execute("DROP TABLE signs")

        for damage in (Path.unlink, lambda path: path.write_bytes(b"x" * 9000), drop_a_table):
            damage(*index_files(folder))
            assert DOG in await best(server, DOG_QUERY, job_id=job_id)
        assert not embedded

        site.page("/stores/oil", article("Oil", "<h2>Orders</h2><p>Order diesel in June.</p>"))
        await server.call("crawl_job", job_id=job_id, refresh=True, wait_s=30)
        assert "in June" in await best(server, "diesel", job_id=job_id)
        assert embedded == ["Oil: Orders: Order diesel in June."]
        assert len(index_files(folder)) == 1


async def test_a_replica_with_no_writable_folder_answers_without_embedding_again(site, embedded):
    Path(unwritable := fresh_folder(), "index").touch()  # noqa: ASYNC240
    async with serve_redis() as redis:
        async with serve(redis_url=redis.url) as first:
            job_id = await save(first, site)
            assert DOG in await best(first, DOG_QUERY, job_id=job_id)
        embedded.clear()
        async with serve(redis_url=redis.url, data_dir=unwritable) as second:
            assert DOG in await best(second, DOG_QUERY, job_id=job_id)
    assert not embedded


async def test_it_answers_while_indexing_goes_on_and_finds_pages_that_were_read_again(site, monkeypatch):
    go_on, added, add_pages = asyncio.Event(), [], indexer.Indexer._add_pages

    async def held_after_the_first(self, pages):
        await (go_on.wait() if added else asyncio.sleep(0))
        await add_pages(self, pages)
        added.append(pages)

    monkeypatch.setattr(indexer.Indexer, "_add_pages", held_after_the_first)
    monkeypatch.setattr(indexer, "_PAGES_AT_ONCE", 1)
    monkeypatch.setattr(knowledge, "_WORDS_WAIT_S", 0.1)

    async def missing_once_the_first_is_indexed(request):
        await until(lambda: added)
        return web.Response(status=404)

    urls = [
        site.page("/a", article("Oil", "<p>Order paraffin.</p>")),
        site.handle("/b", missing_once_the_first_is_indexed),
    ]
    async with serve(embedding_model="off") as server:
        job_id = (await server.call("crawl_batch", urls=urls, save_as="stores"))["job_id"]
        while not added:
            await server.call("crawl_job", job_id=job_id, query="paraffin")
        await finish(server, job_id)
        partial = await server.call("crawl_job", job_id=job_id, query="paraffin")
        assert "Searched 1 of 2 pages" in partial["note"] and partial["results"]

        go_on.set()
        await until(lambda: len(added) == 2)
        monkeypatch.undo()
        site.page("/b", article("Horn", "<p>Grease the foghorn.</p>"))
        await server.call("crawl_job", job_id=job_id, retry_failed=True, wait_s=30)
        whole = await server.call("crawl_job", job_id=job_id, query="foghorn")
        assert "note" not in whole and whole["results"][0]["url"] == urls[1]


async def test_a_page_that_crashes_the_worker_is_skipped_and_named(site, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
    monkeypatch.setattr(indexer, "terms_of_pages", crashing.exit_at_paraffin)
    async with serve(embedding_model="off") as server:
        job_id = await save(server, site)
        while "being indexed" in str(answer := await server.call("crawl_job", job_id=job_id, query="puppy")):
            pass
    assert DOG in answer["results"][0]["markdown"]
    assert answer["note"].startswith("1 of the pages could not be indexed")
    assert site.url("/stores/oil") in answer["note"]


async def test_a_process_with_another_store_leaves_the_index_alone_until_it_is_abandoned(site):
    options = {"data_dir": (folder := fresh_folder()), "embedding_model": "off"}
    async with serve(**options) as server:
        await best(server, "puppy", job_id=await save(server, site))
    (index,) = index_files(folder)
    async with serve_redis() as redis, serve(redis_url=redis.url, **options) as other:
        await other.call("crawl_job")
        assert index.exists()
        (foreign := index.with_name("notes.sqlite")).touch()
        os.utime(index.parent, (0, 0))
        await other.call("crawl_job")
        assert not index.exists() and foreign.exists()


async def test_an_index_counts_towards_the_room_for_jobs(site):
    async with serve(all_jobs_mb=0.03, embedding_model="off") as server:
        job_id = await save(server, site, name=None)
        assert "in May" in await best(server, "paraffin", job_id=job_id)
        assert "their indexes" in await server.refusal("crawl_site", url=site.url(), background=True)
        await server.call("crawl_job", job_id=job_id, delete=True)
        await save(server, site, name=None)


async def test_two_processes_write_one_index(site):
    urls = [site.page(f"/{n}", article(f"Store {n}", f"<p>Crate mark{n}x is dry.</p>")) for n in range(40)]
    options = {"data_dir": (folder := fresh_folder()), "embedding_model": "off"}
    async with serve(**options) as first, serve_replica(**options) as second:
        job_id = (await first.call("crawl_batch", urls=urls, background=True))["job_id"]
        await finish(first, job_id)
        found = await asyncio.gather(*(best(each, "mark37x", job_id=job_id) for each in (first, second)))
    assert all("mark37x" in each for each in found)
    with closing(sqlite3.connect(*index_files(folder))) as database:
        assert database.execute("SELECT count(*), max(id) FROM pages").fetchone() == (40, 40)


@pytest.mark.parametrize(
    ("text", "query", "language"),
    [
        ("str.removeprefix()", "remove a prefix", "en"),
        ("trimWickLength", "trimwicklength", "en"),
        ("Die Häuser", "Haus", "de"),
        ("установка пакетов", "пакет", "ru"),
        ("必须订购煤油", "煤油", "zh"),
    ],
)
def test_a_query_has_a_term_of_the_text_that_it_names(text, query, language):
    assert set(indexed_terms(text, language).split()) & set(query_terms(query, [language]))


@given(st.integers(0, 1000), st.sampled_from([100, 384]), st.lists(st.integers(1, 9), min_size=2, max_size=9))
def test_stored_vectors_keep_their_similarities_and_their_pages(seed, length, sizes):
    matrix = np.random.default_rng(seed).normal(size=(sum(sizes), length))
    made = [(row / np.linalg.norm(row)).astype("<f2").tobytes() for row in matrix]
    quantized = {vectors.text_key("m", str(n)): vectors.quantize(each) for n, each in enumerate(made)}
    passages = iter(PassageMeaning(n, n, n + 1, str(n)) for n in range(len(made)))
    records = [vectors.pack_record("m", [next(passages) for _ in range(size)], quantized) for size in sizes]
    query = made[sizes[0]]  # the first passage of the second page
    stored = [each for record in records for each in vectors.similarities(query, vectors.rows_of(record))]
    assert stored == pytest.approx(cosines(query, made), abs=0.005)
    rows = [
        (np.full(size, page, "<u4").tobytes(), b"".join(vectors.signs_of(record)))
        for page, (size, record) in enumerate(zip(sizes, records, strict=True))
    ]
    assert vectors.nearest_pages(query, Signs(rows, None), 1) == [1]
    assert vectors.nearest_pages(query, Signs(rows, {0}), 1) == [0]
    assert vectors.vectors_by_key(records[0][:-1]) == {}
