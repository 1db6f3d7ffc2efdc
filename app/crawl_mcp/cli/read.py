"""`crawl-mcp read`."""

import math
from argparse import Namespace
from dataclasses import replace

from crawl_mcp.answer.page_object import page_object
from crawl_mcp.answer.view import View
from crawl_mcp.cli.exits import Exit
from crawl_mcp.cli.job import report_job, wait_for_job
from crawl_mcp.cli.output import say, say_json, say_page, warn
from crawl_mcp.cli.setup import job_services, own_services, tool_arguments
from crawl_mcp.deadline import Deadline
from crawl_mcp.jobs.records import JobSpec
from crawl_mcp.settings import Settings
from crawl_mcp.tools.crawl import BatchArguments, SingleArguments
from crawl_mcp.workers.pool import WorkerPool


async def run(args: Namespace, settings: Settings, workers: WorkerPool) -> Exit:
    batch = tool_arguments(BatchArguments, args, background=True)
    request = replace(
        tool_arguments(SingleArguments, args, url="").request(), parameters=("enhanced", "headers", "session")
    )
    spec = replace(batch.spec().crawl, request=request)
    if batch.save_as:
        async with job_services(settings, workers) as services:
            job = await services.jobs.start(JobSpec(spec), batch.save_as)
            return report_job(await wait_for_job(services, job.id), args.json)

    async with own_services(settings, workers, args.session) as services:
        if batch.query:
            services.embedder.warm_up()
        # No client is waiting to give up, so each page gets the time of a whole call.
        read = [each.page for each in await services.crawler.read_batch(spec, Deadline(math.inf))]
        if batch.query:
            pages = [(await services.presenter.show([page], View(query=batch.query)))[0] for page in read]
        else:
            pages = list(map(page_object, read))

    if args.json:
        say_json(pages if len(pages) > 1 else pages[0])
    else:
        for page in pages:
            if remark := page["error"] or page.get("incomplete") or page.get("note"):
                warn(f"{page['url']}: {remark}")
            if page["markdown"] and len(pages) == 1:
                say(page["markdown"])
            elif page["markdown"]:
                say_page(page)
    return Exit.of(sum(page["success"] for page in pages), len(pages))
