"""Scrapy with trafilatura, as one would write it to turn a site into Markdown."""

import asyncio
import importlib
import json
import tempfile
from collections.abc import Iterator
from typing import Any

from bench.speed.lines import answer_lines

scrapy, crawler, trafilatura = map(importlib.import_module, ("scrapy", "scrapy.crawler", "trafilatura"))

_SETTINGS = {
    "TWISTED_REACTOR_ENABLED": False,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 8,
    "ROBOTSTXT_OBEY": True,
    "TELNETCONSOLE_ENABLED": False,
    "LOG_LEVEL": "ERROR",
}


class Library:
    async def crawl(self, url: str, pages: int) -> int:
        written: set[str] = set()
        with tempfile.TemporaryFile("w") as lines:

            class Spider(scrapy.Spider):
                name, start_urls = "site", (url,)

                def parse(self, response: Any) -> Iterator[Any]:
                    markdown = trafilatura.extract(
                        response.text, response.url, output_format="markdown", include_links=True
                    )
                    print(json.dumps({"url": response.url, "markdown": markdown}), file=lines)
                    written.add(response.url)
                    targets = {
                        response.urljoin(href).partition("#")[0]
                        for href in response.css("a::attr(href)").getall()
                    }
                    inside = (target for target in targets if target.startswith(url.rpartition("/")[0]))
                    yield from response.follow_all(inside)

            await crawler.AsyncCrawlerRunner(_SETTINGS | {"CLOSESPIDER_PAGECOUNT": pages + 20}).crawl(Spider)
        return len(written)


asyncio.run(answer_lines(Library()))
