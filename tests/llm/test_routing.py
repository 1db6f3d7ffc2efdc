"""Where the key goes: through the proxy, straight to a local provider, or nowhere."""

import asyncio
from contextlib import aclosing

import pytest

from crawl_mcp.cache.store import MemoryStore
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError
from crawl_mcp.llm.config import LlmConfig
from crawl_mcp.llm.service import Llm
from crawl_mcp.models import Image
from crawl_mcp.settings import Settings
from tests.net.proxies import serve_proxy


@pytest.fixture(params=["http", "socks5"])
async def proxy(request):
    async with serve_proxy(request.param) as proxy:
        yield proxy


@pytest.fixture
def open_llm(proxy, validators):
    def open_llm(**settings):
        chosen = Settings(proxy=proxy.url(), proxy_resolves_names=True, **settings)
        return aclosing(Llm(chosen, MemoryStore(0), validators))

    return open_llm


async def test_only_a_public_provider_is_reached_through_the_proxy(provider, proxy, open_llm):
    for host in ("127.0.0.1", "localhost", "llm.example"):
        base_url = provider.settings["base_url"].replace("127.0.0.1", host)
        async with open_llm(**provider.settings | {"base_url": base_url}) as llm:
            await llm.check(Deadline(30))
    assert (proxy.asked, len(provider.requests)) == (["llm.example"], 3)


async def test_a_refusal_by_the_proxy_is_named_and_not_bypassed(proxy, open_llm):
    proxy.refusing = True
    async with open_llm(api_key="key", base_url="https://llm.example/v1") as llm:
        with pytest.raises(CrawlError, match="through CRAWL_MCP_PROXY"):
            await llm.check(Deadline(2))


async def test_a_key_alone_is_sent_nowhere(proxy, open_llm):
    proxy.refusing = True
    async with open_llm(api_key="a-glm-key") as llm:
        result = await llm.process(LlmConfig("Summarise"), "A page.", Deadline(30), asyncio.Semaphore())
        with pytest.raises(CrawlError, match="CRAWL_MCP_VISION_MODEL"):
            await llm.describe_image(Image(b"abc", "image/png"), "What?", Deadline(30))
    assert "CRAWL_MCP_TEXT_MODEL" in result["llm_skipped"] and "CRAWL_MCP_BASE_URL" in result["llm_skipped"]
    assert not proxy.asked
