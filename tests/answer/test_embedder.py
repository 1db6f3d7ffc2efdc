import asyncio
import hashlib
from contextlib import aclosing
from pathlib import Path

import pytest
from aiohttp import web

from crawl_mcp.answer.embedder import Embedder
from crawl_mcp.answer.model_files import DEFAULT_MODEL, find_model
from crawl_mcp.answer.ranker import Ranker
from crawl_mcp.workers.pool import WorkerPool


@pytest.fixture(scope="module")
async def embedder():
    async with aclosing(Embedder()) as embedder:
        assert find_model(DEFAULT_MODEL), "run `make install`"
        yield embedder


@pytest.fixture
async def hub(monkeypatch, tmp_path):
    """A model hub on loopback that has the default model's files, and answers once its event is set."""
    files = find_model(DEFAULT_MODEL)
    bodies = {"tokenizer.json": Path(files.tokenizer), "onnx/model.onnx": Path(files.weights)}
    opened = asyncio.Event()

    async def resolve(request):
        await opened.wait()
        headers = {"X-Repo-Commit": "a" * 40}
        if request.match_info["name"] != "small" or not (path := bodies.get(request.match_info["file"])):
            return web.Response(status=404, headers=headers | {"X-Error-Code": "EntryNotFound"})
        body = path.read_bytes()
        return web.Response(body=body, headers=headers | {"ETag": hashlib.sha256(body).hexdigest()})

    app = web.Application()
    app.router.add_get("/owner/{name}/resolve/main/{file:.+}", resolve)
    runner = web.AppRunner(app, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{runner.addresses[0][1]}")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    yield opened
    await runner.cleanup()


async def test_a_paraphrase_is_closer_than_another_subject(embedder):
    near, far = await embedder.similarities("erase a folder", ["Remove a directory.", "Bake a lemon cake."])
    assert near > 0.5 > 0.2 > far


async def test_openings_keep_their_order_and_ignore_the_rest_of_a_text(embedder):
    short = [f"{'Then ' * (n % 7)}{'bake a cake' if n % 3 else 'remove a directory'} {n}" for n in range(20)]
    long = "Bake a lemon cake. " * 6 + "Erase a folder. " * 20
    *openings, start = await embedder.similarities("erase a folder", [*short, long], openings=True)
    *wholes, whole = await embedder.similarities("erase a folder", [*short, long])
    assert openings == pytest.approx(wholes, abs=0.05) and start < 0.2 < whole


async def test_a_text_is_embedded_once(embedder):
    (first,) = await embedder.embed(["The tide turns."], background=True)
    assert (await embedder.embed(["", "The tide turns.", "word " * 50_000]))[1] is first


async def test_short_texts_are_ranked_by_words_and_meaning(embedder):
    texts = ["Lemon cake", "Removing directories", "Folder colours", "Contact us"]
    async with aclosing(WorkerPool(1)) as workers:
        blended = await Ranker(workers, embedder).rank_texts("erase a folder", texts)
        by_words = await Ranker(workers, Embedder("off")).rank_texts("erase a folder", texts)
    assert {match.position for match in blended} == {1, 2}
    assert [match.position for match in by_words] == [2]


async def test_a_missing_model_is_downloaded_while_callers_go_on_without_it(hub):
    async with aclosing(Embedder("owner/small")) as embedder:
        assert await embedder.embed(["tide"]) is None and "being downloaded" in embedder.problem
        hub.set()
        assert await embedder.available(wait_for_download=True)
        assert await embedder.embed(["tide"]) and embedder.problem is None


async def test_a_model_without_onnx_files_says_what_it_needs(hub):
    hub.set()
    async with aclosing(Embedder("owner/other")) as embedder:
        assert not await embedder.available(wait_for_download=True)
        assert "tokenizer.json" in embedder.problem
