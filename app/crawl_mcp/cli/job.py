"""`crawl-mcp job`, and the end of any command that runs a job."""

import math
from argparse import Namespace
from pathlib import Path

from crawl_mcp.answer.page_object import Json
from crawl_mcp.cli.exits import Exit
from crawl_mcp.cli.output import progress_bar, say, say_json, say_page, warn
from crawl_mcp.cli.page_files import PageFiles
from crawl_mcp.cli.setup import job_services, tool_arguments
from crawl_mcp.crawl.sinks import no_progress
from crawl_mcp.deadline import Deadline
from crawl_mcp.jobs.results import JobResults
from crawl_mcp.jobs.state import JobState
from crawl_mcp.services import Services
from crawl_mcp.settings import Settings
from crawl_mcp.tools.job_objects import job_object
from crawl_mcp.tools.jobs import JobArguments, crawl_job
from crawl_mcp.tools.tool import Call
from crawl_mcp.workers.pool import WorkerPool

_PROGRESS_EVERY_S = 0.5


async def run(args: Namespace, settings: Settings, workers: WorkerPool) -> Exit:
    asked = tool_arguments(JobArguments, args)
    async with job_services(settings, workers) as services:
        if asked.job_id and (asked.refresh or asked.retry_failed or args.wait):
            job_id = (await _call(services, asked.model_copy(update={"limit": 0})))["job_id"]
            job = await wait_for_job(services, job_id)
            if args.wait and asked.query:
                await services.knowledge.complete(job)
            done = {"job_id": job_id, "refresh": False, "retry_failed": False}
            asked = asked.model_copy(
                update=done | {"changes": asked.changes or (asked.refresh and not asked.query)}
            )
        shown = await _all_of(services, asked)
        if args.out and shown.get("status") not in (None, "deleted"):
            await save_pages(
                services, await services.jobs.progress(shown["job_id"]), args.out, quiet=args.json
            )
    if args.json:
        say_json(shown)
    else:
        _print(shown, asked)
    return (
        Exit.PARTIAL
        if (args.refresh or args.retry_failed or args.wait) and not shown.get("complete")
        else Exit.OK
    )


async def wait_for_job(services: Services, job_id: str) -> JobState:
    """If this process is stopped first, any server with the same data folder or Redis goes on with the job."""
    job, counted = await services.jobs.progress(job_id), 0
    with progress_bar(job.max_pages) as count_page:
        while job.status == "running":
            job, note = await services.jobs.progress(job_id, _PROGRESS_EVERY_S), job.note
            if job.status == "running" and job.note and job.note != note:
                warn(job.note)
            while counted < job.working.summary.recorded:
                count_page()
                counted += 1
    return job


async def save_pages(services: Services, job: JobState, folder: str, quiet: bool) -> None:
    files = PageFiles(Path(folder).expanduser())  # noqa: ASYNC240
    async for crawled in JobResults(services.jobs.repository, job).all_pages():
        if (page := crawled.page).document:
            path = files.save(page.final_url or page.url, page.document)
            if not quiet:
                say(str(path))


def report_job(job: JobState, as_json: bool) -> Exit:
    shown = job_object(job)
    if as_json:
        say_json(shown)
    else:
        warn(_status_line(shown))
    return Exit.of(shown["successful_pages"], shown["total_pages"]) if job.status == "done" else Exit.PARTIAL


async def _all_of(services: Services, asked: JobArguments) -> Json:
    """The tool's result. Lists of saved sites and of changes are followed to their end."""
    is_list = asked.changes or not (asked.job_id or asked.query)
    if not (is_list or asked.query or asked.page is not None):
        asked = asked.model_copy(update={"limit": 0})
    shown = await _call(services, asked)
    while is_list and "next_cursor" in shown:
        earlier = shown["results"]
        shown = await _call(services, asked.model_copy(update={"cursor": shown["next_cursor"]}))
        shown["results"] = earlier + shown["results"]
    return shown


async def _call(services: Services, asked: JobArguments) -> Json:
    shown = (await crawl_job(asked, Call(services, Deadline(math.inf), no_progress))).data
    assert isinstance(shown, dict)
    return shown


def _print(shown: Json, asked: JobArguments) -> None:
    for result in shown.get("results", ()):
        if "change" in result:
            say(f"{result['change']}\t{result['url']}\n{result.get('diff', '')}".rstrip())
        elif "markdown" in result:
            say_page(result)
        else:
            say(
                "\t".join(
                    str(result.get(key, "-"))
                    for key in ("name", "status", "total_pages", "crawled_at", "url")
                )
            )
    if "total_pages" in shown:
        (warn if "results" in shown else say)(_status_line(shown))
    elif remark := shown.get("note") or (asked.delete and "Deleted."):
        warn(remark)


def _status_line(shown: Json) -> str:
    changes = ", ".join(f"{count} {change}" for change, count in shown.get("changes", {}).items())
    parts = (
        f"{shown.get('name', shown['job_id'])}: {shown['status']},",
        f"{shown['successful_pages']} of {shown['total_pages']} pages read.",
        changes and f"Last refresh: {changes}.",
        shown.get("note"),
    )
    return " ".join(filter(None, parts))
