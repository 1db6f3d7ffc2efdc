"""Cases that read documents and sites."""

import asyncio
import io
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from PIL import Image

from bench.speed.contenders import markdown_of
from bench.speed.figures import Figures
from bench.speed.pages import PARAGRAPHS, PDF_PARAGRAPHS, numbers_of
from bench.speed.text import NEEDLE, QUESTION, mark, marks_in, new_nonce, require, require_marks
from bench.speed.wide.trial import Trial

LONG = 1150  # paragraphs; ten times as many make 5 MB


def marks_of(kind: str, size: int) -> range:
    return range({"long": size, "table": size, "pdf": size * PDF_PARAGRAPHS}.get(kind, PARAGRAPHS))


async def document(kind: str, trial: Trial, **options: object) -> None:
    """Times the first piece, and then looks at the last to see that all was read."""
    url, marks = await trial.document(kind), marks_of(kind, trial.size)
    first = await trial.timed("crawl_single", url=url, **options)
    text = markdown_of(first)
    if "next_offset" in first:
        text += markdown_of(
            await trial.call("crawl_single", url=url, offset=first["total_chars"] - 2000, **options)
        )
    require_marks(text, trial.nonce, [*marks[:3], *marks[-3:]])


async def small_page(trial: Trial, name: str = "page-0", **options: object) -> None:
    page = await trial.timed("crawl_single", url=trial.url(name), **options)
    require_marks(markdown_of(page), trial.nonce, numbers_of(0))


async def stored(trial: Trial) -> None:
    url = await trial.document("long")
    await trial.call("crawl_single", url=url)
    page = await trial.timed("crawl_single", url=url, max_age_s=600)
    require(page.get("cached"), "The page did not come from the cache")
    require_marks(markdown_of(page), trial.nonce, [0, 1])


async def passages(trial: Trial) -> None:
    page = await trial.timed("crawl_single", url=await trial.document("long"), query=QUESTION)
    require(f"{NEEDLE}, {trial.nonce}" in markdown_of(page), "The passages lack the answer")


async def paging(trial: Trial) -> None:
    url, pieces, offset = await trial.document("long"), [], 0
    with trial.figures.clock():
        while offset is not None:
            page = await trial.call("crawl_single", url=url, offset=offset)
            pieces.append(markdown_of(page))
            offset = page.get("next_offset")
    require_marks("".join(pieces), trial.nonce, range(trial.size))


async def picture(trial: Trial) -> None:
    await _with_image(trial, "crawl_single", url=trial.url("picture-1"))


async def browse(trial: Trial) -> None:
    actions = [{"action": "click", "target": "Load more"}]
    page = await _with_image(trial, "browse_page", url=trial.url("button"), actions=actions, screenshot=True)
    require_marks(markdown_of(page), trial.nonce, numbers_of(0))


async def _with_image(trial: Trial, tool: str, **arguments: object) -> Any:
    page, images = await trial.timed_with_images(tool, **arguments)
    require(images, f"No image came with {str(page)[:200]}")
    darkest, lightest = Image.open(io.BytesIO(images[0])).convert("L").getextrema()
    require(darkest != lightest, "The image is blank")
    return page


def _check_pages(trial: Trial, pages: list[dict[str, Any]]) -> None:
    """A thousand pages share one result, so each may show little more than its title."""
    require(len(pages) == trial.size, f"{len(pages)} pages in place of {trial.size}")
    require(len({page["url"] for page in pages}) == trial.size, "A page came twice")
    for page in pages:
        own = numbers_of(int(page["url"].rpartition("-")[2]))
        require_marks(markdown_of(page) + page.get("title", ""), trial.nonce, own[:1])


async def batch(kind: str, trial: Trial) -> None:
    _check_pages(trial, await trial.timed("crawl_batch", urls=trial.urls(kind), max_chars=0))


def _crawl(trial: Trial, kind: str) -> dict[str, object]:
    return {"url": trial.url(f"{kind}-0"), "pages": trial.size, "depth": 5}


async def site(kind: str, trial: Trial) -> None:
    _check_pages(trial, (await trial.timed("crawl_site", **_crawl(trial, kind), max_chars=0))["results"])


async def site_query(trial: Trial) -> None:
    sought = mark(trial.nonce, numbers_of(7)[5])
    found = await trial.timed("crawl_site", **_crawl(trial, "page"), query=f"entry {sought}")
    require(any(sought in page["markdown"] for page in found["results"]), "The passages lack the answer")


async def job(trial: Trial) -> None:
    with trial.figures.clock():
        state = await trial.call("crawl_site", **_crawl(trial, "page"), background=True)
        while state["status"] == "running":
            state = await trial.call("crawl_job", job_id=state["job_id"], wait_s=30, limit=0)
    pages, cursor = [], 0
    while cursor is not None:
        piece = await trial.call(
            "crawl_job", job_id=state["job_id"], cursor=cursor, limit=1000, max_chars=200
        )
        pages += piece["results"]
        cursor = piece.get("next_cursor")
    _check_pages(trial, pages)


async def site_map(trial: Trial, seeking: bool = False) -> None:
    trial.origin, last = await trial.stage.site.open(trial.latency_ms, trial.size), trial.size - 1
    options = {"query": f"page {last}"} if seeking else {"limit": 50_000}
    found = await trial.timed("map_site", url=f"{trial.origin}/listed/page-0", **options)
    urls = {entry["url"] for entry in found["results"]}
    # One result carries a little under 5,000 of them.
    listed = f"{trial.origin}/listed/page-{last}" in urls if seeking else len(urls) > 4000
    require(listed, f"{len(urls)} URLs, without those sought: {found.get('note') or found.get('error')}")


async def small_among_large(trial: Trial) -> None:
    """A client of its own, where there can be one, reads small pages until three large calls have ended."""
    assert trial.server
    for name in (f"long-{LONG * 10}", "pdf-500"):
        await trial.stage.site.build(name)
    large = replace(trial, figures=Figures(), origin=await trial.stage.site.open(trial.latency_ms))
    connection = trial.server.another_client() if trial.server.url else nullcontext(trial.server)
    async with connection as server, asyncio.TaskGroup() as group:
        tasks = [
            group.create_task(document("long", replace(large, size=LONG * 10))),
            group.create_task(document("pdf", replace(large, size=500))),
            group.create_task(batch("page", replace(large, size=200))),
        ]
        while not all(task.done() for task in tasks):
            await asyncio.sleep(0.02)
            await small_page(replace(trial, server=server, nonce=new_nonce()))


def count_pages(text: str, nonce: str) -> int:
    """How many pages have all of their paragraphs in `text`."""
    found = marks_in(text, nonce)
    return sum(found.issuperset(numbers_of(page)) for page in {number // PARAGRAPHS for number in found})
