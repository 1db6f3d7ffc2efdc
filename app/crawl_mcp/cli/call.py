"""`crawl-mcp call`."""

import json
import sys
import tempfile
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from crawl_mcp.cli.exits import Exit
from crawl_mcp.cli.output import say_json, warn
from crawl_mcp.cli.setup import job_services
from crawl_mcp.crawl.sinks import no_progress
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.models import Image
from crawl_mcp.search.downloads import EXTENSIONS
from crawl_mcp.settings import Settings
from crawl_mcp.tools.catalog import TOOLS
from crawl_mcp.tools.tool import Call
from crawl_mcp.workers.pool import WorkerPool


async def run(args: Namespace, settings: Settings, workers: WorkerPool) -> Exit:
    if not (tool := TOOLS.get(args.tool)):
        raise CrawlError(
            ErrorCode.INVALID_ARGUMENT, f"Unknown tool `{args.tool[:80]}`. The tools are {', '.join(TOOLS)}."
        )
    arguments = tool.arguments.parse(_parse(args.arguments))
    async with job_services(settings, workers) as services:
        reply = await tool.run(arguments, Call(services, Deadline(settings.deadline_s), no_progress))
    say_json(reply.data)
    if isinstance(reply.data, dict) and reply.data.get("status") == "running":
        warn("The job goes on in a server with the same store, or with `crawl-mcp job ID --wait`.")
    if reply.images:
        _save(reply.images, args.out)
    results = reply.data if isinstance(reply.data, list) else [reply.data]
    return Exit.of(sum(each.get("success", True) for each in results), len(results))


def _parse(text: str) -> dict[str, Any]:
    try:
        arguments = json.loads(sys.stdin.buffer.read() if text == "-" else text)
    except (ValueError, RecursionError) as error:
        raise CrawlError(ErrorCode.INVALID_ARGUMENT, f"The arguments are not JSON: {error}.") from None
    if not isinstance(arguments, dict):
        raise CrawlError(ErrorCode.INVALID_ARGUMENT, 'Give the arguments as an object, such as {"url": "…"}.')
    return arguments


def _save(images: Sequence[Image], folder: str | None) -> None:
    if not folder:
        return warn("The result has an image. Give --out to save it.")
    try:
        (path := Path(folder).expanduser()).mkdir(parents=True, exist_ok=True)
        for image in images:
            suffix = f".{EXTENSIONS[image.media_type]}"
            with tempfile.NamedTemporaryFile(prefix="image-", suffix=suffix, dir=path, delete=False) as file:
                file.write(image.data)
            warn(f"Saved {file.name}")
    except OSError as error:
        raise CrawlError(
            ErrorCode.DOWNLOAD_FAILED, f"The image could not be saved: {error.strerror}."
        ) from None
