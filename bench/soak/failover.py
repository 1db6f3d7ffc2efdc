"""A server is killed with SIGKILL while it crawls a 5,000-page site: one of two replicas, or the only one."""

import time
from collections import Counter

from bench.soak.outcome import Outcome, memory_mb, survivors
from bench.speed.processes import Tree
from tests.support.jobs import exported, finish, grow_tree, reach, start
from tests.support.redis import serve_redis, serve_replica
from tests.support.server import fresh_folder, until
from tests.support.site import Site, serve_site

PAGES = 5000
PER_HOST = 4
# Slow enough that the replicas always want more slots than the host has.
DELAY_S = 0.05


async def failover(scale: float) -> Outcome:
    size = round(PAGES * scale)
    async with serve_site() as site, serve_redis() as redis:
        root = grow_tree(site, size, DELAY_S, branches=8)
        shared = {"redis_url": redis.url, "per_host_limit": PER_HOST}
        async with serve_replica(**shared) as doomed, serve_replica(**shared) as survivor:
            trees = [Tree(replica.process.pid) for replica in (doomed, survivor)]
            # So that the replicas' start-up is not counted.
            for replica in (doomed, survivor):
                await finish(replica, await start(replica, "crawl_batch", urls=[]))
            began, idle_cpu_s = time.monotonic(), sum(tree.cpu_s() for tree in trees)
            job_id = await start(doomed, "crawl_site", url=root, depth=20, pages=100_000, concurrent=16)
            await reach(survivor, job_id, size * 2 // 5)
            read_by = [await replica.pages_read() for replica in (doomed, survivor)]
            cpu_s, orphans = sum(tree.cpu_s() for tree in trees) - idle_cpu_s, trees[0].members()[1:]
            await until(lambda: site._in_flight == PER_HOST)
            doomed.process.kill()
            job = await finish(survivor, job_id)
            seconds = time.monotonic() - began
            pages = await exported(survivor, job_id)
            replica_mb = memory_mb(survivor.process.pid)
    asked = Counter(path for path in site.paths if path.startswith("/p/"))
    figures = {
        "pages": len(pages),
        "seconds": round(seconds, 1),
        "read_by_each_before_the_kill": read_by,
        "fetched_twice": asked.total() - len(asked),
        "most_requests_at_once": site.peak_in_flight,
        "replica_cpu_ms_a_page": round(1000 * cpu_s / sum(read_by), 1),
        "replica_mb": replica_mb,
    }
    return figures, {
        "the job finished": job["status"] == "done",
        "both replicas had worked on it": all(read_by),
        **_each_page_once(site, pages, size),
        "the per-host limit held across both": site.peak_in_flight <= PER_HOST,
        "the killed replica left no process": not survivors(orphans),
    }


async def restart(scale: float) -> Outcome:
    """The default server, with no Redis, is killed and started again."""
    size, settings = round(PAGES * scale), {"data_dir": fresh_folder()}
    async with serve_site() as site:
        root, began = grow_tree(site, size, DELAY_S, branches=8), time.monotonic()
        async with serve_replica(**settings) as doomed:
            finished = await start(doomed, "crawl_site", url=root, pages=100, save_as="first")
            await finish(doomed, finished)
            saved = await exported(doomed, finished)
            site.requests.clear()
            job_id = await start(doomed, "crawl_site", url=root, pages=100_000, concurrent=16)
            await reach(doomed, job_id, size * 2 // 5)
            await until(lambda: site._in_flight)
            doomed.process.kill()
        async with serve_replica(**settings) as server:
            job = await finish(server, job_id)
            seconds = time.monotonic() - began
            pages, saved_now = await exported(server, job_id), await exported(server, "first")
    asked = Counter(path for path in site.paths if path.startswith("/p/"))
    figures = {"pages": len(pages), "seconds": round(seconds, 1), "fetched_twice": asked.total() - len(asked)}
    return figures, {
        "the running job finished, complete": job["complete"],
        "the finished job is unchanged": saved_now == saved,
        **_each_page_once(site, pages, size),
    }


def _each_page_once(site: Site, pages: list[dict[str, str]], size: int) -> dict[str, bool]:
    return {
        "every page is in the result exactly once": sorted(page["url"] for page in pages)
        == sorted(site.url(f"/p/{n}") for n in range(size)),
        "each has its own text": all(
            f"m{page['url'].rpartition('/')[2]}x" in page["markdown"] for page in pages
        ),
    }
