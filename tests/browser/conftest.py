from contextlib import AsyncExitStack

import pytest

from crawl_mcp.browser.renderer import Renderer
from crawl_mcp.deadline import Deadline
from crawl_mcp.models import ReadRequest
from crawl_mcp.net.dial import Dialer
from crawl_mcp.net.guard import AddressGuard
from crawl_mcp.sessions.service import Sessions
from crawl_mcp.sessions.store import SqliteSessionStore
from crawl_mcp.settings import Settings


class Reader(Renderer):
    def __init__(self, **settings):
        chosen = Settings(**settings)
        sessions = Sessions(SqliteSessionStore(chosen.data_dir, chosen.session_idle_s))
        super().__init__(chosen, Dialer(AddressGuard(["127.0.0.1", "localhost"])), sessions)

    async def get(self, url, deadline_s=40, **options):
        return await self.render(ReadRequest(url, **options), Deadline(deadline_s))

    async def text(self, url, **options):
        return (await self.get(url, **options)).body.decode()


@pytest.fixture(scope="package")
async def reader():
    shared = Reader()
    yield shared
    await shared.aclose()


@pytest.fixture
async def make_reader():
    async with AsyncExitStack() as stack:

        def make(**settings):
            made = Reader(**settings)
            stack.push_async_callback(made.aclose)
            return made

        yield make
