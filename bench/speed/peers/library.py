"""crawl4ai as a library: one warm browser, no cache, no fixed delay and no pause between requests."""

import asyncio
import importlib
import sys
from typing import Any

from bench.speed.lines import answer_lines
from bench.speed.peers.chromium import confine

crawl4ai = importlib.import_module("crawl4ai")

_QUICK = {"delay_before_return_html": 0, "mean_delay": 0, "max_range": 0, "verbose": False}
_MODES: dict[str, dict[str, Any]] = {
    # Its fastest right setting, open to a user who knows the page.
    "selector": {"wait_for": "css:main h1"},
    # For a user who does not.
    "idle": {"wait_until": "networkidle", "scan_full_page": True},
    "http": {"markdown_generator": crawl4ai.DefaultMarkdownGenerator(crawl4ai.PruningContentFilter())},
}


class Library:
    def __init__(self, crawler: Any, mode: str) -> None:
        self._crawler = crawler
        self._options = _QUICK | _MODES[mode]

    async def read(self, urls: list[str], concurrent: int) -> list[str]:
        # arun_many would poll for finished pages.
        turns, config = asyncio.Semaphore(concurrent), crawl4ai.CrawlerRunConfig(**self._options)

        async def one(url: str) -> str:
            async with turns:
                return _markdown(await self._crawler.arun(url, config))

        return await asyncio.gather(*map(one, urls))

    async def read_app(self, url: str, wait_for: str, virtual_scroll: dict[str, Any]) -> str:
        scrolling = crawl4ai.VirtualScrollConfig(**virtual_scroll) if virtual_scroll else None
        config = crawl4ai.CrawlerRunConfig(
            wait_for=f"css:{wait_for}", virtual_scroll_config=scrolling, **_QUICK
        )
        return _markdown(await self._crawler.arun(url, config))

    async def crawl(self, url: str, pages: int, concurrent: int) -> list[str]:
        strategy = crawl4ai.BFSDeepCrawlStrategy(max_depth=2, max_pages=pages)
        config = crawl4ai.CrawlerRunConfig(
            deep_crawl_strategy=strategy, semaphore_count=concurrent, **self._options
        )
        return [_markdown(result) for result in await self._crawler.arun(url, config)]


def _markdown(result: Any) -> str:
    if not result.success:
        raise RuntimeError(result.error_message)
    return str(result.markdown.fit_markdown or result.markdown.raw_markdown)


async def main(mode: str) -> None:
    confine()
    strategies = importlib.import_module("crawl4ai.async_crawler_strategy")
    async with crawl4ai.AsyncWebCrawler(
        crawler_strategy=strategies.AsyncHTTPCrawlerStrategy() if mode == "http" else None,
        config=crawl4ai.BrowserConfig(light_mode=True, verbose=False),
    ) as crawler:
        await answer_lines(Library(crawler, mode))


asyncio.run(main(sys.argv[1]))
