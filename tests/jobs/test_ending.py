"""A job ends whatever its store is doing at that moment."""

from tests.support.jobs import start
from tests.support.server import serve


async def test_a_job_ends_while_its_pages_are_being_sent_to_redis(redis, site, monkeypatch):
    # With no pause between commits, most jobs end in the middle of one.
    monkeypatch.setattr("crawl_mcp.jobs.writer._COMMIT_EVERY_S", 0)
    monkeypatch.setattr("crawl_mcp.jobs.writer._CHECK_OWNER_EVERY_S", 0)
    site.any_page()
    async with serve(redis_url=redis.url) as server:
        for number in range(15):
            job_id = await start(server, "crawl_batch", urls=[site.url(f"/{number}")])
            assert (await server.call("crawl_job", job_id=job_id, wait_s=20, limit=0))["status"] == "done"
