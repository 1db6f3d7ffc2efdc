"""`crawl-mcp site`."""

import math
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from crawl_mcp.answer.page_object import Json, page_facts, site_object
from crawl_mcp.cli.exits import Exit
from crawl_mcp.cli.job import report_job, save_pages, wait_for_job
from crawl_mcp.cli.output import progress_bar, say, say_json, say_page, warn
from crawl_mcp.cli.page_files import PageFiles
from crawl_mcp.cli.setup import job_services, own_services, tool_arguments
from crawl_mcp.crawl.outages import JOB_RETRIES
from crawl_mcp.crawl.sinks import no_progress
from crawl_mcp.crawl.source import CrawledPage
from crawl_mcp.crawl.state import CrawlState, Outcome
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.jobs.records import JobSpec
from crawl_mcp.settings import Settings
from crawl_mcp.tools.crawl import SiteArguments, crawl_site
from crawl_mcp.tools.job_objects import coverage_object, with_notes
from crawl_mcp.tools.tool import Call
from crawl_mcp.workers.pool import WorkerPool


class _FileSink:
    """Writes pages as they come, so that an interrupted crawl loses nothing."""

    def __init__(self, files: PageFiles, count_page: Callable[[], None]) -> None:
        self.results: list[Json] = []
        self._files = files
        self._count_page = count_page

    async def add(self, outcome: Outcome, page: CrawledPage | None) -> None:
        if page:
            read = page.page
            saved = (
                {"file": str(self._files.save(read.final_url or read.url, read.document))}
                if read.document
                else {}
            )
            self.results.append(page_facts(read) | saved)
            self._count_page()


async def run(args: Namespace, settings: Settings, workers: WorkerPool) -> Exit:
    if args.query and not (args.out or args.save_as):
        return await _ask(args, settings, workers)
    # Like a background crawl, it has no client's time limit to fit into.
    asked = tool_arguments(SiteArguments, args, background=True)
    spec = asked.spec()
    if asked.save_as:
        async with job_services(settings, workers) as services:
            job = await wait_for_job(services, (await services.jobs.start(JobSpec(spec), asked.save_as)).id)
            if args.out:
                await save_pages(services, job, args.out, quiet=args.json)
        return report_job(job, args.json)
    if not args.out:
        raise CrawlError(
            ErrorCode.INVALID_ARGUMENT,
            "Give --query to ask the site, --out for a folder of files, or --save-as for a saved site.",
        )

    files = PageFiles(Path(args.out).expanduser())  # noqa: ASYNC240
    async with own_services(settings, workers, args.session) as services:
        with progress_bar(spec.pages) as count_page:
            sink = _FileSink(files, count_page)
            summary = await services.crawler.run(CrawlState(spec), sink, Deadline(math.inf), JOB_RETRIES)

    shown = with_notes(coverage_object(summary) | site_object(sink.results), summary.explain())
    if args.json:
        say_json(shown)
    else:
        for result in sink.results:
            if result["success"]:
                say(result["file"])
            else:
                warn(f"{result['url']}: {result['error']}")
        more = " Raise --pages for more." if "page_limit" in summary.skipped else ""
        warn(
            f"Saved {shown['successful_pages']} of {len(sink.results)} pages. {summary.explain()}".strip()
            + more
        )
    return Exit.of(shown["successful_pages"], len(sink.results))


async def _ask(args: Namespace, settings: Settings, workers: WorkerPool) -> Exit:
    asked = tool_arguments(SiteArguments, args)
    async with job_services(settings, workers) as services:
        shown = (await crawl_site(asked, Call(services, Deadline(settings.deadline_s), no_progress))).data
    assert isinstance(shown, dict)
    if args.json:
        say_json(shown)
    else:
        for page in shown["results"]:
            say_page(page)
        if note := shown.get("note"):
            warn(note)
    return Exit.OK if any(page["success"] for page in shown["results"]) else Exit.FAILED
