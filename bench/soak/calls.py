"""The soak's calls. Each asks for pages that carry a mark of its own, which its reply must hold, and no other."""

import json
import re
from collections.abc import Awaitable, Callable
from typing import Any

from aiohttp import web

from tests.support.site import PROSE, article, html

Ask = Callable[..., Awaitable[Any]]
MARK = re.compile(r"mark\d+x")
# Of 100 calls.
MIX = {
    "single": 54,
    "records": 4,
    "ask": 2,
    "saved": 1,
    "session": 1,
    "query": 8,
    "paged": 5,
    "batch": 8,
    "search": 6,
    "rendered": 5,
    "site": 3,
    "map": 2,
    "job": 1,
}


async def page(request: web.Request) -> web.Response:
    if not (found := MARK.search(request.path)):
        return web.Response(status=404)
    mark = found[0]
    if request.path.endswith("/app"):
        content = json.dumps(f"<h1>App</h1><p>{PROSE}</p><p>The password is {mark}.</p>")
        text = html(f"<div id='root'></div><script>root.innerHTML = {content}</script>")
    else:
        sections = "".join(f"<h2>Part {n}</h2><p>{PROSE} {mark}</p>" for n in range(8))
        extra = f"{sections}<h2>Password</h2><p>The password is {mark}.</p>"
        extra += f"<table><tr><th>Path<th>Use<tr><td>{request.path}<td>Read<tr><td>{mark}<td>Check</table>"
        text = article("Page", extra, [f"/{mark}/{n}" for n in range(3)])
    return web.Response(text=text, content_type="text/html")


async def search(request: web.Request) -> web.Response:
    """Answers as SearXNG does."""
    mark = request.query["q"]
    hits = [
        {"url": f"https://example.com/{mark}/{n}", "title": f"Hit {n}", "content": mark} for n in range(10)
    ]
    return web.json_response({"results": hits})


async def make(kind: str, ask: Ask, origin: str, mark: str) -> tuple[list[str], int]:
    """The texts that came back, and how many there should be."""
    url, urls = f"{origin}/{mark}/0", [f"{origin}/{mark}/{n}" for n in range(3)]
    match kind:
        case "single":
            return _texts([await ask("crawl_single", url=url)]), 1
        case "query":
            return _texts([await ask("crawl_single", url=url, query="password")]), 1
        case "paged":
            return _texts([await ask("crawl_single", url=url, offset=500, max_chars=1000)]), 1
        case "rendered":
            return _texts([await ask("crawl_single", url=f"{origin}/{mark}/app")]), 1
        case "batch":
            return _texts(await ask("crawl_batch", urls=urls)), 3
        case "site":
            return _texts((await ask("crawl_site", url=url))["results"]), 3
        case "ask":
            return [
                " ".join(
                    _texts(
                        (
                            await ask(
                                "crawl_site",
                                url=f"{origin}/{mark}/",
                                include=f"/{mark}/*",
                                query="what is the password",
                            )
                        )["results"]
                    )
                )
            ], 1
        case "records":
            return [str((await ask("extract_data", url=url, kind="table"))["records"])], 1
        case "session":
            page = await ask("browse_page", url=url, keep_session=True)
            # The server never repeats browse_page after a crash, as its steps may have acted.
            if page.get("error_code") == "browser_failed":
                page = await ask("browse_page", url=url, keep_session=True)
            _texts([page])
            session = page["session"]
            return _texts([await ask("crawl_single", url=urls[1], session=session)]), 1
        case "map":
            return [str((await ask("map_site", url=url))["results"])], 1
        case "search":
            return [str((await ask("search_text", query=mark))["results"])], 1
    name = mark if kind == "saved" else None
    job_id = (await ask("crawl_site", url=url, background=True, save_as=name))["job_id"]
    job = await _ended(ask, job_id)
    if name:
        await ask("crawl_job", job_id=name, refresh=True)
        job = await _ended(ask, name)
    await ask("crawl_job", job_id=job_id, delete=True)
    return _texts(job["results"]), 3


async def _ended(ask: Ask, job_id: str) -> Any:
    while (job := await ask("crawl_job", job_id=job_id, wait_s=40))["status"] == "running":
        pass
    return job


def _texts(pages: list[dict[str, Any]]) -> list[str]:
    if failed := next((page for page in pages if not page["success"]), None):
        raise RuntimeError(f"{failed['error_code']}: {failed['error']}")
    return [page["markdown"] for page in pages]
