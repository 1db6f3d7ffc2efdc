"""Cases for questions, saved sites, records, sessions and scans."""

import asyncio
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from bench.speed.contenders import markdown_of
from bench.speed.figures import Figures
from bench.speed.pages import numbers_of
from bench.speed.site import MANUAL
from bench.speed.text import mark, new_nonce, require, require_marks
from bench.speed.wide.reading import small_page
from bench.speed.wide.trial import Trial


def question(trial: Trial, page: int) -> tuple[str, str]:
    """A question that one page of the generated site answers, and what the answer must hold."""
    sought = mark(trial.nonce, numbers_of(page)[5])
    return f"entry {sought} in harbour log {page}", sought


def site_question(trial: Trial, site: str, again: bool) -> tuple[str, str, str]:
    """The site's entry page, a question, and what the answer must hold."""
    if site == "endless":
        return trial.url("page-0"), *question(trial, 7 if again else 3)
    require(MANUAL.exists(), "This case needs Debian's postgresql-doc-15.")
    verb = "refresh" if again else "create"
    return (
        trial.url("manual/index.html"),
        f"how do I {verb} a materialized view?",
        f"{verb.upper()} MATERIALIZED VIEW",
    )


def _require_answer(found: dict[str, Any], sought: str) -> None:
    require(any(sought in page["markdown"] for page in found["results"]), f"No answer: {found.get('note')}")


async def ask_site(site: str, again: bool, trial: Trial) -> None:
    trial = await trial.once(site, partial(ask_site, site, False)) if again else trial
    url, query, sought = site_question(trial, site, again)
    _require_answer(await trial.timed("crawl_site", url=url, query=query), sought)
    trial.leave(site)


async def _wait(trial: Trial, job: dict[str, Any]) -> dict[str, Any]:
    while job["status"] == "running":
        job = await trial.call("crawl_job", job_id=job["job_id"], wait_s=30, limit=0)
    require(
        job["successful_pages"] == trial.size, f"{job['successful_pages']} pages in place of {trial.size}"
    )
    return job


async def save_site(trial: Trial) -> None:
    """Deletes the sites that earlier trials saved, as indexing them would slow this one."""
    for name in [nonce for (kind, _), (_, nonce) in trial.left.items() if kind == "saved"]:
        await trial.call("crawl_job", job_id=name, delete=True)
    trial.left.clear()
    with trial.figures.clock():
        job = await trial.call("crawl_site", url=trial.url("page-0"), pages=trial.size, save_as=trial.nonce)
        await _wait(trial, job)
    trial.leave("saved")


async def ask_saved_site(trial: Trial) -> None:
    """The first question may have to wait for the index, and is not timed. Vectors are still being added."""
    trial = await trial.once("saved", save_site)
    await trial.call("crawl_job", job_id=trial.nonce, query=question(trial, 1)[0])
    query, sought = question(trial, trial.size - 1 - len(trial.figures.times_ms))
    _require_answer(await trial.timed("crawl_job", job_id=trial.nonce, query=query), sought)


async def refresh(trial: Trial) -> None:
    trial = await trial.once("saved", save_site)
    with trial.figures.clock():
        job = await _wait(trial, await trial.call("crawl_job", job_id=trial.nonce, refresh=True, limit=0))
    require(not any(job["changes"].values()), f"An unchanged site gave {job['changes']}")


async def records(trial: Trial) -> None:
    found = await trial.timed("extract_data", url=await trial.document("table"), kind="table", max_chars=0)
    require(found["count"] == trial.size, f"{found['count']} records in place of {trial.size}")
    require_marks(str(found["records"]), trial.nonce, range(trial.size))


async def sign_in(trial: Trial) -> str:
    return str((await trial.call("browse_page", url=trial.url("page-1"), keep_session=True))["session"])


async def with_session(trial: Trial) -> None:
    await small_page(trial, session=await sign_in(trial))


async def scan(trial: Trial) -> None:
    page = await trial.timed("crawl_single", url=await trial.document("scan"), max_chars=0)
    require_scanned(markdown_of(page), trial.size)


async def other_scan(trial: Trial) -> None:
    await scan(replace(trial, size=trial.size + 1))


def require_scanned(text: str, pages: int) -> None:
    read = sum(len(page) > 2000 and "harbour master" in page for page in text.split("<!-- page "))
    require(read == pages, f"{read} pages of the scan in place of {pages}")


async def small_while_indexing(trial: Trial) -> None:
    """Small pages are read until a scan has been read, while a saved site of 1,000 pages is indexed."""
    assert trial.server
    large = replace(trial, figures=Figures(), origin=await trial.stage.site.open())
    await trial.stage.site.build("scan-4")
    await save_site(replace(large, size=1000))
    connection = trial.server.another_client() if trial.server.url else nullcontext(trial.server)
    async with connection as server, asyncio.TaskGroup() as group:
        reading = group.create_task(scan(replace(large, size=4)))
        while not reading.done():
            await asyncio.sleep(0.02)
            await small_page(replace(trial, server=server, nonce=new_nonce()))
