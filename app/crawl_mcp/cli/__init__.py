"""The `crawl-mcp` command. Each subcommand imports only what it uses, which keeps the start quick."""

import argparse
import asyncio
import gc
import os
import sys
from contextlib import aclosing
from importlib import import_module

from crawl_mcp.cli.exits import Exit
from crawl_mcp.cli.parser import build_parser
from crawl_mcp.errors import CrawlError, ErrorCode

if sys.platform == "win32":
    from asyncio import run
else:
    from uvloop import run

_READING_COMMANDS = ("read", "site", "job", "extract", "call")


def main() -> None:
    # By default the collector would run hundreds of times during the imports, and find nothing.
    gc.set_threshold(50_000)
    args = build_parser().parse_args()
    try:
        status = run(_dispatch(args))
    except KeyboardInterrupt:
        status = Exit.INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. This keeps the last flush from complaining.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        status = Exit.OK
    except CrawlError as error:
        print(f"crawl-mcp: {error}", file=sys.stderr)
        status = Exit.USAGE if error.code is ErrorCode.INVALID_ARGUMENT else Exit.FAILED
    # The last collection would walk every imported object, and free nothing that the exit does not.
    gc.freeze()
    sys.exit(status)


async def _dispatch(args: argparse.Namespace) -> Exit:
    from crawl_mcp.logs import configure_logging
    from crawl_mcp.settings import load_settings

    settings = load_settings(host=args.host, port=args.port)
    # Someone at a terminal wants the result, not a log, unless they asked for one.
    configure_logging(
        settings.log_level if not args.command or "log_level" in settings.model_fields_set else "error"
    )
    module = f"crawl_mcp.cli.{args.command or 'serve'}"
    if args.command not in _READING_COMMANDS:
        return Exit(await import_module(module).run(args, settings))

    from crawl_mcp.extract.document import WORKER_PRELOAD
    from crawl_mcp.workers.pool import WorkerPool

    async with aclosing(WorkerPool(settings.extract_workers, WORKER_PRELOAD)) as workers:
        # The first worker starts on another core while this process does its own imports.
        workers.warm_up()
        await asyncio.sleep(0)
        return Exit(await import_module(module).run(args, settings, workers))
