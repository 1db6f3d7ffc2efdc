import os

import pytest
from hypothesis import settings as hypothesis_settings

from tests.support.server import fresh_folder, serve
from tests.support.site import serve_site

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

# A developer's own settings must not point the tests at real services.
for name in [name for name in os.environ if name.startswith("CRAWL_MCP_") and name != "CRAWL_MCP_BROWSER"]:
    del os.environ[name]
os.environ["CRAWL_MCP_DATA_DIR"] = fresh_folder()
# `make test` fetches the model, so that no test has to.
os.environ["HF_HUB_OFFLINE"] = "1"


@pytest.fixture
async def site():
    async with serve_site() as site:
        yield site


@pytest.fixture
async def closed_site():
    """A site on a loopback address that the tests' servers do not open."""
    async with serve_site("127.0.0.2") as site:
        yield site


@pytest.fixture(scope="session")
async def server():
    """The real HTTP server with default settings, but for 127.0.0.1 being open."""
    async with serve() as server:
        yield server
