"""A SearXNG instance on loopback, written from its search API documentation and its `/config` reply."""

import json
from contextlib import asynccontextmanager

from aiohttp import web
from yarl import URL

from tests.support.engines import MockEngine
from tests.support.site import serve_site


def _engine(name, categories, able):
    abilities = {"safesearch": able, "time_range_support": able, "languages": [], "regions": ["de-DE"] * able}
    return {"name": name, "categories": categories, "enabled": True, "paging": True, **abilities}


class MockSearxng(MockEngine):
    def __init__(self, site):
        super().__init__()
        self.site = site
        self.url = site.url("/searx")
        self.unresponsive = []
        everything = ["general", "news", "images", "videos"]
        self.engines = [
            _engine("able", everything, True),
            _engine("plain", everything, False),
            _engine("off", everything, True) | {"enabled": False},
            _engine("openlibrary", ["books"], False),
        ]
        site.handle("/searx/search", self._search)
        site.handle("/searx/config", self._config)

    async def _search(self, request):
        return await self.answer(dict(request.query), int(request.query["pageno"]), self._render)

    async def _config(self, request):
        return web.json_response({"engines": self.engines})

    def _render(self, found):
        results = [
            {
                "url": one["url"],
                "parsed_url": ["https", URL(one["url"]).host, "/", "", "", ""],
                "title": one["title"],
                "content": one["body"],
                "img_src": one["url"],
                "engine": "able",
                "publishedDate": None,
                **one.get("raw", {}),
            }
            for one in found
        ]
        return json.dumps({"results": results, "unresponsive_engines": self.unresponsive})


@asynccontextmanager
async def mock_searxng():
    async with serve_site() as site:
        yield MockSearxng(site)
