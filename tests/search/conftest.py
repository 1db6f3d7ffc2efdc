from contextlib import AsyncExitStack

import pytest

from crawl_mcp.search import openlibrary, race
from crawl_mcp.workers.pool import WorkerPool
from tests.support.engines import mock_engines
from tests.support.searxng import mock_searxng
from tests.support.server import serve


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A busy machine must not look like a slow engine."""
    monkeypatch.setattr(race, "HEDGE_S", 30)
    monkeypatch.setattr(race, "GRACE_S", 30)
    monkeypatch.setattr(openlibrary, "INTERVAL_S", 0)


@pytest.fixture
async def engines():
    async with mock_engines() as engines:
        yield engines


@pytest.fixture
async def searxng():
    async with mock_searxng() as searxng:
        yield searxng


@pytest.fixture
async def start(engines, tmp_path, monkeypatch):
    """Starts a server whose only way to a public engine is the mock. Each has its own cache and rests."""
    # Most searches need no worker, and starting one for each test would double the time.
    monkeypatch.setattr(WorkerPool, "warm_up", lambda self: None)
    async with AsyncExitStack() as stack:
        yield lambda **settings: stack.enter_async_context(
            serve(download_dir=tmp_path / "root", extract_workers=1, **settings)
        )


@pytest.fixture
async def server(start):
    return await start()
