"""Cases that have a command of their own, whose output is whole. The time includes the start of the process."""

import json
from functools import partial

from bench.speed.pages import PARAGRAPHS, numbers_of
from bench.speed.text import require, require_marks
from bench.speed.wide.keeping import question, require_scanned, sign_in, site_question
from bench.speed.wide.reading import count_pages, marks_of
from bench.speed.wide.searching import offer
from bench.speed.wide.trial import Trial


async def _run(trial: Trial, *arguments: str, exit_code: int = 0) -> str:
    with trial.figures.clock():
        return await trial.command(*arguments, exit_code=exit_code)


async def small_page(name: str, trial: Trial) -> None:
    require_marks(await _run(trial, "read", trial.url(name)), trial.nonce, numbers_of(0))


async def document(kind: str, trial: Trial) -> None:
    require_marks(
        await _run(trial, "read", await trial.document(kind)), trial.nonce, marks_of(kind, trial.size)
    )


async def batch(trial: Trial) -> None:
    require_marks(await _run(trial, "read", *trial.urls("page")), trial.nonce, range(trial.size * PARAGRAPHS))


async def site(trial: Trial) -> None:
    folder = trial.stage.folder / trial.nonce
    limits = f"--pages {trial.size} --depth 5".split()
    await _run(trial, "site", trial.url("page-0"), "--out", str(folder), *limits)
    saved = count_pages("".join(path.read_text() for path in folder.rglob("*.md")), trial.nonce)
    require(saved == trial.size, f"{saved} whole pages in place of {trial.size}")


async def search(trial: Trial) -> None:
    require_marks(
        await _run(trial, "search", offer(trial, "text", trial.size)), trial.nonce, range(trial.size)
    )


async def ask_site(site: str, again: bool, trial: Trial) -> None:
    trial = await trial.once(site, partial(ask_site, site, False)) if again else trial
    url, query, sought = site_question(trial, site, again)
    require(sought in await _run(trial, "site", url, "--query", query), "No answer")
    trial.leave(site)


async def save_site(trial: Trial) -> None:
    await _run(trial, "site", trial.url("page-0"), "--pages", str(trial.size), "--save-as", trial.nonce)
    trial.leave("saved")


async def ask_saved_site(trial: Trial) -> None:
    trial = await trial.once("saved", save_site)
    query, sought = question(trial, trial.size - 1)
    await trial.command("job", trial.nonce, "--query", question(trial, 1)[0])
    require(sought in await _run(trial, "job", trial.nonce, "--query", query), "No answer")


async def refresh(trial: Trial) -> None:
    trial = await trial.once("saved", save_site)
    # A crawl that stops at `pages` is not complete.
    job = json.loads(await _run(trial, "job", trial.nonce, "--refresh", exit_code=3))
    require(not any(job["changes"].values()), f"An unchanged site gave {job['changes']}")


async def with_session(trial: Trial) -> None:
    page = await _run(trial, "read", trial.url("page-0"), "--session", await sign_in(trial))
    require_marks(page, trial.nonce, numbers_of(0))


async def records(trial: Trial) -> None:
    output = await _run(trial, "extract", await trial.document("table"), "--kind", "table")
    require_marks(output, trial.nonce, range(trial.size))


async def scan(trial: Trial) -> None:
    require_scanned(await _run(trial, "read", await trial.document("scan")), trial.size)
