"""Converts the jobs that version 1 left in Redis, finished or not. Their page records need no change."""

import asyncio
import time
from dataclasses import replace
from typing import Any

import structlog
from pydantic_core import from_json, to_json
from redis.exceptions import WatchError

from crawl_mcp.cache.redis_connection import RedisConnection
from crawl_mcp.crawl.credentials import credentials_of
from crawl_mcp.crawl.links import CrawlLink
from crawl_mcp.crawl.signature import signature_of
from crawl_mcp.crawl.spec import Site
from crawl_mcp.crawl.state import CrawlState, Outcome, seed_keys
from crawl_mcp.crawl.summary import CrawlSummary
from crawl_mcp.jobs.records import JobSpec, pack, parse, unpack_page
from crawl_mcp.jobs.redis_keys import OUTAGE_WAIT_S, STATES, log_key
from crawl_mcp.jobs.repository import spec_entries
from crawl_mcp.jobs.state import JobState, Snapshot, hash_credentials
from crawl_mcp.page_key import page_key
from crawl_mcp.urls import parse_url

log = structlog.get_logger()

_KEPT, _RUNNING, _SIZES = (f"crawl-mcp:jobs:{name}" for name in ("kept", "running", "sizes"))
_OLD_KEYS = ("state", "pages", "terms", "languages", "orders", "waiting", "leads", "tickets", "tries")
_PAGES_AT_ONCE = 200
_LOCK_S = 300
# A version 1 replica starts no page of a job whose version is not "1".
_FROZEN = "1, migrating"
_FREEZE = "if redis.call('HGET', KEYS[1], 'version') == '1' then redis.call('HSET', KEYS[1], 'version', ARGV[1]) end"
_STOPPED = {
    "job_size": "its size limit for one job",
    "total_size": "its size limit for all jobs",
    "time": "its time limit for one job",
}


async def migrate_all(redis: RedisConnection) -> None:
    async with redis.use(OUTAGE_WAIT_S) as client:
        job_ids: Any = await client.zrange(_KEPT, 0, -1)
    for job_id in job_ids:
        await migrate_job(redis, job_id.decode())


async def migrate_job(redis: RedisConnection, job_id: str) -> bytes | None:
    """Returns the job's state in the current format, or None if there is no such job."""
    old = {name: f"crawl-mcp:job:{job_id}:{name}" for name in _OLD_KEYS}
    client: Any
    async with redis.use(OUTAGE_WAIT_S) as client:
        if await client.exists(old["state"]):
            async with client.lock(f"crawl-mcp:job:{job_id}:migrating", _LOCK_S):
                await client.eval(_FREEZE, 1, old["state"], _FROZEN)
                while not await _replace_keys(client, job_id, old):
                    pass
        elif await client.zscore(_KEPT, job_id):
            await client.zrem(_KEPT, job_id)
        stored: bytes | None = await client.hget(STATES, job_id)
        return stored


async def _replace_keys(client: Any, job_id: str, old: dict[str, str]) -> bool:
    """False if an old replica recorded a page meanwhile, which it may if it had started that page."""
    async with client.pipeline() as transaction:
        await transaction.watch(old["state"])
        fields = {
            name.decode(): value.decode() for name, value in (await client.hgetall(old["state"])).items()
        }
        if fields.get("version") != _FROZEN:
            return True
        state, entries = await _convert(client, job_id, old, fields)
        transaction.multi()
        if state.snapshot.summary.recorded:
            transaction.persist(old["pages"]).rename(old["pages"], log_key(job_id, state.snapshot.pages_log))
        for (name, number), value in entries.items():
            transaction.hset(log_key(job_id, name), number, value)
        transaction.hset(STATES, job_id, to_json(state)).unlink(*old.values(), _SIZES)
        transaction.zrem(_KEPT, job_id).zrem(_RUNNING, job_id)
        try:
            await transaction.execute()
        except WatchError:
            return False
    log.info("job_migrated", pages=state.snapshot.summary.recorded)
    return True


async def _convert(
    client: Any, job_id: str, old: dict[str, str], fields: dict[str, str]
) -> tuple[JobState, dict[tuple[str, int], bytes]]:
    recorded, unread = int(fields.get("recorded", 0)), int(fields.get("unread", 0))
    outcomes: list[Outcome] = []
    for start in range(0, recorded, _PAGES_AT_ONCE):
        records = await client.hmget(old["pages"], range(start, min(start + _PAGES_AT_ONCE, recorded)))
        outcomes += await asyncio.to_thread(_outcomes_of, records, start)

    # Version 1 did not count the links that it skipped, so it cannot say that a site is complete.
    failed = int(fields.get("failed", 0))
    summary = CrawlSummary(recorded, failed, queued=unread).end(
        "page_limit" if fields["status"] == "done" else "stopped"
    )
    summary = replace(summary, ended=fields["kind"] == "batch")
    spec, entries = None, dict[tuple[str, int], bytes]()
    if orders := await client.get(old["orders"]):
        queued = [ticket.partition(b" ")[2] for ticket in await client.hvals(old["tickets"])]
        if waiting := await client.zrange(old["waiting"], 0, -1):
            queued += await client.hmget(old["leads"], waiting)
        links = [(int(depth), url) for depth, url in (each.decode().split(" ", 1) for each in queued)]
        spec, outcomes, summary = await asyncio.to_thread(_resumable, from_json(orders), outcomes, links)
        entries |= spec_entries(spec)

    started_at, reason = int(fields["created_at"]), _STOPPED.get(fields.get("reason", ""))
    chunks = [outcomes[start : start + _PAGES_AT_ONCE] for start in range(0, len(outcomes), _PAGES_AT_ONCE)]
    snapshot = Snapshot(
        started_at=started_at, summary=summary, commits=len(chunks), size=int(fields.get("result_bytes", 0))
    )
    entries |= {(snapshot.outcomes_log, number): pack(chunk) for number, chunk in enumerate(chunks)}
    state = {
        "id": job_id,
        "url": outcomes[0].link.url if outcomes else "",
        "started_at": int(time.time()) if spec else started_at,
        "snapshot": snapshot,
        "note": f"The server stopped the job at {reason}. The pages read so far are kept." if reason else "",
        "credentials_hash": hash_credentials(job_id, credentials_of(spec.crawl)) if spec else "",
    }
    unchanged = ("kind", "status", "max_pages", "ended_at", "expires_at", "query", "max_chars")
    return parse(
        JobState, to_json(state | {name: fields[name] for name in unchanged if name in fields})
    ), entries


def _outcomes_of(records: list[bytes], start: int) -> list[Outcome]:
    outcomes = []
    for number, record in enumerate(records, start):
        crawled = unpack_page(record)
        page, signature = crawled.page, signature_of(crawled.page)
        link = CrawlLink(signature.key, page.url, crawled.extra.get("depth", 0))
        outcomes.append(Outcome(link, "failed" if page.error else "read", number, signature))
    return outcomes


def _resumable(
    orders: dict[str, Any], outcomes: list[Outcome], queued: list[tuple[int, str]]
) -> tuple[JobSpec, list[Outcome], CrawlSummary]:
    """The spec and outcomes from which a running job goes on."""
    plan, site, is_batch = orders["plan"], orders["site"], orders["kind"] == "batch"
    urls = (
        [*(each.link.url for each in outcomes), *(url for _, url in queued)]
        if is_batch
        else [plan["entry"]["url"]]
    )
    crawl = plan | {"kind": orders["kind"], "urls": urls, "request": plan["entry"] | {"url": ""}}
    llm = orders["llm"] and {"config": orders["llm"], "concurrent": orders["llm_concurrent"]}
    spec = parse(JobSpec, to_json({"crawl": crawl, "llm": llm}))

    keys = seed_keys(spec.crawl)
    for place, (key, outcome) in enumerate(zip(keys, outcomes, strict=False)):
        outcomes[place] = replace(outcome, link=replace(outcome.link, key=key))
    if site and outcomes:
        shown = site | {
            "prefer_fast": site["request"]["prefer_fast"],
            "crawl_delay_s": orders["crawl_delay_s"],
        }
        found = [CrawlLink(page_key(parse_url(url)), url, depth) for depth, url in queued]
        outcomes[0] = replace(outcomes[0], site=parse(Site, to_json(shown)))
        outcomes[-1] = replace(outcomes[-1], found=found)
    state = CrawlState(spec.crawl)
    for outcome in outcomes:
        state.apply(outcome)
    return spec, outcomes, state.summary()
