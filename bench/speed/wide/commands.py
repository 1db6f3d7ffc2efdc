"""Cases for the command line, whose output is whole. The time includes the start of the process."""

import json
from dataclasses import replace

from bench.speed.figures import Figures
from bench.speed.pages import PARAGRAPHS, numbers_of
from bench.speed.processes import WORK, Tree, spawn
from bench.speed.servers import OUR_COMMAND
from bench.speed.text import require, require_marks
from bench.speed.wide.keeping import question, require_scanned
from bench.speed.wide.reading import CONCURRENT, count_pages, marks_of
from bench.speed.wide.searching import offer
from bench.speed.wide.trial import Trial


async def _run(trial: Trial, *arguments: str, exit_code: int = 0) -> str:
    with trial.figures.clock():
        async with spawn("command", [OUR_COMMAND, *arguments, "--json"], trial.stage.env) as process:
            with (tree := Tree(process.pid)).watched():
                output, _ = await process.communicate()
    trial.figures.add_peak(tree.peak_mb)
    complaint = (WORK / "command.log").read_text()[-200:]
    require(process.returncode == exit_code, f"Exit code {process.returncode}: {complaint or output[:200]!r}")
    return output.decode()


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
    limits = f"--pages {trial.size} --depth 5 --concurrent {CONCURRENT}".split()
    await _run(trial, "site", trial.url("page-0"), "--out", str(folder), *limits)
    saved = count_pages("".join(path.read_text() for path in folder.rglob("*.md")), trial.nonce)
    require(saved == trial.size, f"{saved} whole pages in place of {trial.size}")


async def search(trial: Trial) -> None:
    require_marks(
        await _run(trial, "search", offer(trial, "text", trial.size)), trial.nonce, range(trial.size)
    )


async def _save(trial: Trial) -> None:
    await _run(trial, "site", trial.url("page-0"), "--pages", str(trial.size), "--save-as", trial.nonce)


async def _untimed(trial: Trial, *arguments: str) -> None:
    await _run(replace(trial, figures=Figures()), *arguments)


async def saved_site(action: str, trial: Trial) -> None:
    """Times one of `save`, `ask` and `refresh`."""
    await _save(trial if action == "save" else replace(trial, figures=Figures()))
    if action == "ask":
        query, sought = question(trial, trial.size - 1)
        await _untimed(trial, "job", trial.nonce, "--query", question(trial, 1)[0])
        require(sought in await _run(trial, "job", trial.nonce, "--query", query), "No answer")
    elif action == "refresh":
        # A crawl that stops at `pages` is not complete.
        job = json.loads(await _run(trial, "job", trial.nonce, "--refresh", exit_code=3))
        require(not any(job["changes"].values()), f"An unchanged site gave {job['changes']}")
    await _untimed(trial, "job", trial.nonce, "--delete")


async def records(trial: Trial) -> None:
    output = await _run(trial, "extract", await trial.document("table"), "--kind", "table")
    require_marks(output, trial.nonce, range(trial.size))


async def scan(trial: Trial) -> None:
    require_scanned(await _run(trial, "read", await trial.document("scan")), trial.size)
