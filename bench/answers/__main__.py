"""How often one call finds the answer to a question, given its page or only its site's root.

With --wrong-site, how often a site that cannot answer says so. docs/accuracy.md describes the question files.
"""

import argparse
import asyncio
import os
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import AsyncExitStack
from pathlib import Path
from typing import NamedTuple

from aiohttp import web
from mcp import Client, StdioServerParameters

from bench.answers.question_sets import Question, load_questions

# Each way to ask: the tool, and its arguments besides the URL and the query.
# With `site`, each question has the pages that those before it read.
WAYS = {
    "page": ("crawl_single", {}),
    "page-1500": ("crawl_single", {"max_chars": 1500}),
    "site": ("crawl_site", {}),
    "first-visit": ("crawl_site", {"max_age_s": 0}),
    "job": ("crawl_job", {}),
    "wrong-site": ("crawl_site", {}),
}
_JOBS: dict[str, str] = {}


class Outcome(NamedTuple):
    right: bool
    size: int
    ms: float


async def serve_folder(folder: Path, stack: AsyncExitStack) -> str:
    app = web.Application()
    app.router.add_static("/", folder, follow_symlinks=True)
    runner = web.AppRunner(app)
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    return f"http://127.0.0.1:{runner.addresses[0][1]}/"


async def indexed_job(client: Client, url: str) -> str:
    """A finished job of the whole site, with all its vectors. It has no name, so crawl_site does not use it."""
    if url not in _JOBS:
        started = await client.call_tool("crawl_site", {"url": url, "background": True, "pages": 5000})
        _JOBS[url] = started.structured_content["job_id"]
        while True:
            reply = await client.call_tool("crawl_job", {"job_id": _JOBS[url], "query": "help", "wait_s": 30})
            job = reply.structured_content
            if job["status"] != "running" and "index" not in job.get("note", ""):
                break
            await asyncio.sleep(2)
    return _JOBS[url]


async def ask(client: Client, way: str, origin: str, entry: Path, question: Question) -> Outcome:
    tool, arguments = WAYS[way]
    url = origin + (question.page if tool == "crawl_single" else entry.name)
    target = {"job_id": await indexed_job(client, url)} if tool == "crawl_job" else {"url": url}
    started = time.perf_counter()
    result = await client.call_tool(tool, {**target, "query": question.text, **arguments})
    ms = (time.perf_counter() - started) * 1000
    pages = result.structured_content.get("results", [result.structured_content])
    if way == "wrong-site":
        right = not any(page["markdown"] for page in pages)
    else:
        own = (page for page in pages if question.answers or page["url"] == origin + question.page)
        right = any(question.is_answered_by(page["markdown"]) for page in own)
    return Outcome(right, len(result.content[0].text.encode()), ms)


async def time_plain_read(client: Client, url: str) -> float:
    """Reads the page twice, so that the time is that of a stored page, as the question's will be."""
    for _ in range(2):
        started = time.perf_counter()
        await client.call_tool("crawl_single", {"url": url})
    return (time.perf_counter() - started) * 1000


async def main(questions: list[Question], ways: list[str], wrong_site: Path | None) -> None:
    outcomes: defaultdict[tuple[str, str], list[Outcome]] = defaultdict(list)
    async with AsyncExitStack() as stack:
        entries = {question.entry for question in questions} | ({wrong_site} if wrong_site else set())
        origins = {entry: await serve_folder(entry.parent, stack) for entry in entries}
        env = os.environ | {
            "CRAWL_MCP_ALLOW_HOSTS": "127.0.0.1",
            "CRAWL_MCP_LOG_LEVEL": "error",
            "CRAWL_MCP_DATA_DIR": stack.enter_context(tempfile.TemporaryDirectory()),
        }
        server = StdioServerParameters(command=sys.executable, args=["-m", "crawl_mcp"], env=env)
        client = await stack.enter_async_context(Client(server))
        for question in questions:
            for way in ways:
                entry = wrong_site if wrong_site and way == "wrong-site" else question.entry
                plain_ms = (
                    await time_plain_read(client, origins[entry] + question.page) if "page" in way else 0
                )
                outcome = await ask(client, way, origins[entry], entry, question)
                outcomes[question.site, way].append(outcome._replace(ms=outcome.ms - plain_ms))
                if not outcome.right:
                    print(f"missed, {way}: {question.text}", file=sys.stderr)
    print("For a page, the time is what the query adds to a read.")
    print(f"{'set':<10}{'given':<12}{'right':>16}{'median bytes':>14}{'median ms':>11}{'95% ms':>8}")
    for (site, way), results in outcomes.items():
        right, sizes, times = zip(*results, strict=True)
        share = f"{sum(right)}/{len(right)} {sum(right) / len(right):.0%}"
        slow = sorted(times)[int(len(times) * 0.95)]
        print(
            f"{site:<10}{way:<12}{share:>16}{statistics.median(sizes):>14.0f}{statistics.median(times):>11.0f}{slow:>8.0f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=["tuning", "held-out", "both"], default="held-out")
    parser.add_argument("--questions", type=Path, default=Path(__file__).with_name("questions.json"))
    parser.add_argument(
        "--site", type=Path, default=Path("/"), help="the folder that holds the questions' pages"
    )
    parser.add_argument("--given", nargs="*", choices=list(WAYS)[:-1], default=list(WAYS)[:3])
    parser.add_argument("--wrong-site", type=Path, help="the root page of a site on another subject")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="ask only every Nth question")
    args = parser.parse_args()
    chosen = [each for each in load_questions(args.questions, args.site) if args.half in (each.half, "both")]
    asyncio.run(
        main(chosen[:: args.every], args.given + ["wrong-site"] * bool(args.wrong_site), args.wrong_site)
    )
