"""Ends a refresh: lists what changed, and carries over the saved pages that could not be read again."""

from collections import Counter
from dataclasses import replace

from crawl_mcp.crawl.source import CrawledPage
from crawl_mcp.crawl.state import CrawlState, Outcome
from crawl_mcp.jobs.diff import diff_pages
from crawl_mcp.jobs.records import PageChange, pack, unpack_page
from crawl_mcp.jobs.refresh import compare
from crawl_mcp.jobs.source import SavedCopy
from crawl_mcp.jobs.state import Changes, Snapshot
from crawl_mcp.jobs.writer import JobWriter
from crawl_mcp.workers.pool import WorkerPool


async def record_changes(
    saved: SavedCopy, new: CrawlState, writer: JobWriter, workers: WorkerPool
) -> Changes:
    """Safe to repeat after a crash: pages that were carried over are not compared again."""
    job, counts = saved.job, Counter[str]()
    await writer.wait_until_stored()
    comparison = compare(saved.crawl, new)

    async def record(snapshot: Snapshot, outcome: Outcome) -> bytes:
        assert outcome.number is not None
        return (await saved.repository.some_entries(job.id, snapshot.pages_log, [outcome.number]))[0]

    async def note(change: PageChange) -> None:
        await writer.wait_for_room()
        writer.add_change(counts.total(), pack(change))
        counts[change.change] += 1

    for before, now in comparison.pairs:
        if not (before.signature and now.signature and before.signature.text_hash == now.signature.text_hash):
            old_page, page = (
                unpack_page(await record(job.snapshot, before)),
                unpack_page(await record(job.working, now)),
            )
            if diff := await workers.run(diff_pages, old_page.page, page.page):
                await note(PageChange("changed", *_named(page), now.number, diff))
    for now in comparison.added:
        await note(PageChange("added", *_named(unpack_page(await record(job.working, now))), now.number))
    for before in comparison.removed:
        await note(PageChange("removed", *_named(unpack_page(await record(job.snapshot, before)))))

    for before in comparison.unconfirmed:
        packed = await record(job.snapshot, before)
        await writer.wait_for_room()
        kept = replace(before, result="stale", number=new.number_for(before.link), site=None, overflow=0)
        writer.add(kept, packed)
        new.apply(kept)
    return Changes(**counts)


def _named(crawled: CrawledPage) -> tuple[str, str]:
    return crawled.page.url, crawled.page.document.title[:300] if crawled.page.document else ""
