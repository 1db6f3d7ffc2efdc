"""`crawl-mcp read`."""

import asyncio
from argparse import Namespace

from crawl_mcp.answer.page_object import Json, page_object
from crawl_mcp.answer.presenter import show
from crawl_mcp.answer.view import View
from crawl_mcp.cli.exits import Exit
from crawl_mcp.cli.output import say, say_json, warn
from crawl_mcp.cli.session import own_services, tool_arguments
from crawl_mcp.deadline import Deadline
from crawl_mcp.settings import Settings
from crawl_mcp.tools.crawl import BatchArguments, SingleArguments


async def run(args: Namespace, settings: Settings) -> Exit:
    singles = [tool_arguments(SingleArguments, args, url=url) for url in args.urls]
    turns = asyncio.Semaphore(tool_arguments(BatchArguments, args, urls=[]).concurrent)
    async with own_services(settings) as services:

        async def read(single: SingleArguments) -> Json:
            # No client is waiting to give up, so each page gets the time of a whole call.
            async with turns:
                page = await services.reader.read(single.request(), Deadline(settings.deadline_s))
            if single.query:
                return (await show(services.workers, [page], View(query=single.query)))[0]
            return page_object(page)

        pages = await asyncio.gather(*map(read, singles))

    if args.json:
        say_json(pages if len(pages) > 1 else pages[0])
    else:
        for page in pages:
            if remark := page["error"] or page.get("note"):
                warn(f"{page['url']}: {remark}")
            if page["markdown"]:
                say(
                    page["markdown"]
                    if len(pages) == 1
                    else f"<!-- {page['url']} -->\n\n{page['markdown']}\n\n"
                )
    return Exit.of(sum(page["success"] for page in pages), len(pages))
