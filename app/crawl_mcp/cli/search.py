"""`crawl-mcp search`."""

from argparse import Namespace
from contextlib import aclosing

from crawl_mcp.cache.store import MemoryStore
from crawl_mcp.cli.exits import Exit
from crawl_mcp.cli.output import say, say_json, warn
from crawl_mcp.cli.setup import tool_arguments
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError
from crawl_mcp.search.hits import LINK_FIELD
from crawl_mcp.search.service import Search
from crawl_mcp.settings import Settings
from crawl_mcp.tools.search_arguments import FilteredArguments
from crawl_mcp.tools.search_results import failure_object, search_object

_ABOUT = ("author", "date", "source", "duration", "body", "description", "info")


async def run(args: Namespace, settings: Settings) -> Exit:
    query = tool_arguments(FilteredArguments, args, query=" ".join(args.words)).to_query(args.kind)
    try:
        async with aclosing(Search(settings, MemoryStore(0))) as search:
            results = await search.find(query, Deadline(settings.deadline_s))
    except CrawlError as error:
        if args.json:
            say_json(failure_object(query, error))
        raise

    if args.json:
        say_json(search_object(query, results))
    else:
        for hit in results.hits:
            about = " · ".join(str(hit[name]) for name in _ABOUT if hit.get(name))
            say(f"{hit['title']}\n{hit[LINK_FIELD[query.kind]]}\n{about}".rstrip() + "\n\n")
        if remark := results.warning or (not results.hits and "No hits."):
            warn(remark)
    return Exit.PARTIAL if results.warning else Exit.OK
