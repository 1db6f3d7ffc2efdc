"""The public search engines, mocked at the wire: a CONNECT proxy that leads only to a loopback TLS site.

The real ddgs engines make their real requests. The replies are written to fit the parsers of ddgs and
Open Library's documentation; none was recorded from a live engine.

    async with mock_engines() as engines:  # sets DDGS_PROXY and SSL_CERT_FILE, so start servers inside
        engines["duckduckgo", "text"].pages = [[hit(1), hit(2)]]
        engines["startpage", "text"].status = 429
"""

import asyncio
import json
import os
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from html import escape
from unittest.mock import patch
from urllib.parse import quote

from aiohttp import web

from tests.support.remote import serve_remote_hosts

ANUBIS_CHALLENGE = (
    '<html><head><script id="anubis_challenge" type="application/json">{}</script></head></html>'
)
PUBLISHED = 1_767_225_600  # 2026-01-01


def hit(number, **fields):
    """A hit of any kind: `url`, `title` and `body`, with `age` for news in HTML and `raw` over JSON fields."""
    return {
        "url": f"https://example.com/{number}",
        "title": f"Title {number}",
        "body": f"Snippet {number}",
    } | fields


def hits(count, start=0):
    return [hit(number) for number in range(start, start + count)]


@dataclass
class MockEngine:
    """What one engine answers for one kind of search, and the parameters that it was sent."""

    pages: list = field(default_factory=lambda: [hits(10)])
    status: int = 200
    headers: dict = field(default_factory=dict)
    body: str | None = None  # in place of the hits
    delay_s: float = 0
    requests: list = field(default_factory=list)

    def hang(self):
        self.delay_s = 3600

    async def answer(self, params, page, render, footer=""):
        self.requests.append(params)
        await asyncio.sleep(self.delay_s)
        found = self.pages[page - 1] if page <= len(self.pages) else []
        text = render(found).replace("</body>", f"{footer}</body>") if self.body is None else self.body
        return web.Response(text=text, status=self.status, headers=self.headers, content_type="text/html")


def _html(template):
    def render(found):
        fields = [{"age": "3 hours ago"} | one | {"quoted": quote(one["url"], safe="")} for one in found]
        items = (
            template.format_map({name: escape(str(value or "")) for name, value in one.items()})
            for one in fields
        )
        return f"<html><body><div id='web'>{''.join(items)}</div></body></html>"

    return render


def _json(shape, key="results"):
    return lambda found: json.dumps({key: [shape(one) | one.get("raw", {}) for one in found]})


def _bing_images(found):
    data = [
        json.dumps(
            {
                "t": one["title"],
                "murl": one["url"],
                "turl": "https://example.com/t",
                "purl": "https://example.com/p",
            }
        )
        for one in found
    ]
    return _html(
        "<div><div class='imgpt'><a class='iusc' m='{data}'></a>"
        "<div class='img_info'><span class='nowrap'>640 x 480 · jpeg</span></div>"
        "<div class='lnkw'><a>example.com</a></div></div><div class='infopt'></div></div>"
    )([one | {"data": text} for one, text in zip(found, data, strict=True)])


def _wikipedia(found):
    return json.dumps(["", [one["title"] for one in found[:1]], [""], [one["url"] for one in found[:1]]])


def _offset(name, size, first=0):
    return lambda params: (int(params.get(name, first)) - first) // size + 1


_YAHOO_LINK = "https://r.search.yahoo.com/_ylt=A/RV=2/RE=1/RO=10/RU={quoted}/RK=2/RS=x-"

# (engine, kind): where it listens, which page a request asks for, and how hits look there.
_ENDPOINTS = {
    ("duckduckgo", "text"): (
        "html.duckduckgo.com/html/",
        lambda params: (int(params["s"]) - 10) // 15 + 2 if "s" in params else 1,
        _html(
            "<div class='result__body'><h2>{title}</h2>"
            "<a href='//duckduckgo.com/l/?uddg={quoted}&amp;rut=1'>{body}</a></div>"
        ),
    ),
    ("startpage", "text"): (
        "www.startpage.com/sp/search",
        _offset("page", 1, 1),
        _html("<div class='result css-1'><a href='{url}'><h2>{title}</h2></a><p>{body}</p></div>"),
    ),
    ("yahoo", "text"): (
        "search.yahoo.com/search",
        _offset("b", 7, 1),
        _html(
            f"<div><div class='compTitle'><a href='{_YAHOO_LINK}'><h3>{{title}}</h3></a></div><div>{{body}}</div></div>"
        ),
    ),
    ("wikipedia", "text"): (".wikipedia.org/w/api.php", _offset("page", 1), _wikipedia),
    ("duckduckgo", "news"): (
        "duckduckgo.com/news.js",
        _offset("s", 30),
        _json(
            lambda one: {
                "date": PUBLISHED,
                "title": escape(one["title"]),
                "excerpt": escape(one["body"]),
                "url": one["url"],
                "source": "The Example",
            }
        ),
    ),
    ("bing", "news"): (
        "www.bing.com/news/infinitescrollajax",
        _offset("first", 10, 1),
        _html(
            "<div class='newsitem' url='{url}' data-title='{title}' data-author='The Example'>"
            "<a class='image'><img src='/th?id=1&amp;w=9'></a>"
            "<span aria-label='{age}'></span><div class='snippet'>{body}</div></div>"
        ),
    ),
    ("yahoo", "news"): (
        "news.search.yahoo.com/search",
        _offset("b", 10, 1),
        _html(
            f"<li><a></a><h4><a href='{_YAHOO_LINK}'>{{title}}</a></h4>"
            "<span class='s-source'>The Example ·  via Yahoo</span>"
            "<span class='s-time'>· {age}</span><p>{body}</p></li>"
        ),
    ),
    ("duckduckgo", "images"): (
        "duckduckgo.com/i.js",
        _offset("s", 100),
        _json(
            lambda one: {
                "title": one["title"],
                "image": one["url"],
                "thumbnail": "https://example.com/t",
                "url": "https://example.com/p",
                "height": 480,
                "width": 640,
                "source": "Bing",
            }
        ),
    ),
    ("bing", "images"): ("www.bing.com/images/async", _offset("first", 35, 1), _bing_images),
    ("duckduckgo", "videos"): (
        "duckduckgo.com/v.js",
        _offset("s", 60),
        _json(
            lambda one: {
                "title": one["title"],
                "content": one["url"],
                "description": one["body"],
                "duration": "3:05",
                "statistics": {"viewCount": 7},
            }
        ),
    ),
    ("openlibrary", "books"): (
        "openlibrary.org/search.json",
        _offset("page", 1, 1),
        _json(
            lambda one: {"key": f"/works/OL{one['url'].rpartition('/')[2]}W", "title": one["title"]}, "docs"
        ),
    ),
}


class MockEngines:
    def __init__(self):
        self.proxy_url = ""
        self.startpage_challenges = False
        self.tunnels = []  # the head of every request to the proxy
        self._engines = {key: MockEngine() for key in _ENDPOINTS}

    def __getitem__(self, engine_and_kind):
        return self._engines[engine_and_kind]

    def of(self, kind):
        return [engine for (_, its_kind), engine in self._engines.items() if its_kind == kind]

    def asked(self, kind):
        return [
            name for (name, its_kind), engine in self._engines.items() if its_kind == kind and engine.requests
        ]

    async def _dispatch(self, request):
        params = {**request.query, **await request.post()}
        if request.host == "html.duckduckgo.com":
            return await self._duckduckgo_text(request, params)
        if "abp" in params or (request.host == "www.startpage.com" and self.startpage_challenges):
            return web.Response(text=ANUBIS_CHALLENGE, content_type="text/html")
        if request.host == "openlibrary.org" and len(params.get("q", "...")) < 3:
            return web.Response(status=422)
        if request.path == "/":  # where DuckDuckGo and Startpage hand out their tokens
            return web.Response(text="<form id='search'><input name='sc' value='1'></form> vqd=\"4-1\"")
        if params.get("prop") == "extracts":
            return web.json_response({"query": {"pages": {"1": {"extract": "From the encyclopedia."}}}})
        address = request.host + request.path.partition(";")[0]
        for key, (where, page_of, render) in _ENDPOINTS.items():
            if address == where or (where.startswith(".") and address.endswith(where)):
                return await self[key].answer(params | {"host": request.host}, page_of(params), render)
        return web.Response(status=404)

    async def _duckduckgo_text(self, request, params):
        """Later pages need the previous page's form, whose token is tied to the query and the User-Agent."""
        engine, (_, page_of, render) = self["duckduckgo", "text"], _ENDPOINTS["duckduckgo", "text"]
        page = page_of(params)
        token = f"4-{hash((params['q'], request.headers['User-Agent']))}"
        if page > 1 and (request.method != "POST" or params.get("vqd") != token):
            return web.Response(status=403)
        forms = (
            f"<form action='/html/' method='post'><input type='submit' value='{label}'>"
            f"<input type='hidden' name='q' value='{escape(params['q'])}'>"
            f"<input type='hidden' name='s' value='{max(0, 10 + (other - 2) * 15)}'>"
            f"<input type='hidden' name='vqd' value='{token}'></form>"
            for label, other in (("Previous", page - 1), ("Next", page + 1))
            if 1 <= other <= len(engine.pages)
        )
        return await engine.answer(params, page, render, "".join(forms))


@asynccontextmanager
async def mock_engines():
    engines = MockEngines()
    async with serve_remote_hosts(engines._dispatch) as remote:
        engines.proxy_url, engines.tunnels = remote.proxy_url, remote.tunnels
        with patch.dict(os.environ, DDGS_PROXY=remote.proxy_url):
            yield engines
