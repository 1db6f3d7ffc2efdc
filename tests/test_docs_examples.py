"""Every tool call that the manual shows succeeds, against a loopback site that stands in for its URLs."""

import ast
import io
import re

from aiohttp import web
from PIL import Image

from tests.support.llm import serve_llm
from tests.support.searxng import mock_searxng
from tests.support.server import fresh_folder, serve
from tests.support.site import PROSE, article
from tests.test_docs import MANUAL, code_blocks

LAMPS = "".join(
    f"<div class='card'><h2><a href='/lamps/{n}'>Lamp {n}</a></h2><p>£{n}0</p><i class='tag'>brass</i></div>"
    for n in range(1, 7)
)
LOGIN = """<form action="/reports"><label>Username <input name="user"></label>
<label>Password <input type="password"></label><button>Log in</button></form>"""
ANSWERS = "To rotate a key, amend the previous commit, or stop a query that runs too long, ask the keeper."


def calls(path):
    """Each call's tool and arguments."""
    for block in code_blocks(path, "python"):
        for statement in ast.parse(block).body:
            call = statement.value
            yield call.func.id, {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}


def fill(site):
    async def any_page(request):
        text = f"<p>{ANSWERS}</p><p>{request.path}: {PROSE * 3}</p>"
        links = ["/admin/keys", "/blog/one", "/guide"]
        return web.Response(text=article(f"Page {request.path}", text, links), content_type="text/html")

    picture = io.BytesIO()
    Image.new("RGB", (8, 8)).save(picture, "PNG")
    site.handle("*", any_page)
    site.page("/lamps", article("Lamps", LAMPS))
    site.page("/login", article("Sign in", LOGIN))
    return site.page("/lighthouse.png", picture.getvalue(), "image/png")


async def test_the_calls_succeed(site):
    shown_calls = [call for path in MANUAL for call in calls(path)]
    assert shown_calls
    picture = fill(site)
    async with serve_llm() as llm, mock_searxng() as searxng:
        llm.answers("The first.", {"records": [{"name": "Lamp 1", "price": 10}]})
        searxng.pages = [
            [{"url": url, "title": "A hit", "body": "Its text"} for url in (site.url(), picture)]
        ]
        settings = {
            "searxng_url": searxng.url,
            "search_backends": ["searxng"],
            "download_dir": fresh_folder(),
        }
        async with serve(**llm.settings, **settings) as server:
            earlier = {}
            for tool, shown in shown_calls:
                # An ellipsis stands for a value that an earlier result gave.
                arguments = {name: earlier[name] if value == "…" else value for name, value in shown.items()}
                if "url" in arguments:
                    arguments["url"] = re.sub(r"^https://[^/]+", site.origin, arguments["url"])
                result = await server.call(tool, **arguments)
                assert result.get("success", True), (tool, shown, result)
                assert not {"llm_error", "llm_skipped"} & result.keys(), result
                if "query" in shown and tool.startswith("crawl"):
                    assert "ask the keeper" in str(result), (tool, shown, result)
                earlier |= result
