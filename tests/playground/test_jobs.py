"""Background crawls and saved sites."""

import asyncio
import json

from aiohttp import web
from playwright.async_api import expect

from tests.support.server import serve
from tests.support.site import PROSE, article

CHAPTERS = "".join(f"<h2>Chapter {n}</h2><p>{n}. {PROSE}</p>" for n in range(1, 31))


def held_page(site, path):
    """A page that answers once the event is set."""
    release = asyncio.Event()

    async def handler(request):
        await release.wait()
        return web.Response(text=article("Held"), content_type="text/html")

    return site.handle(path, handler), release


def job_fact(playground, name):
    return playground.page.locator(f".job dt:text-is('{name}') + dd")


async def test_a_job_starts_once_shows_progress_by_itself_and_outlasts_a_reload(playground, site):
    held, release = held_page(site, "/held")
    urls = [site.page("/book", article("Book", CHAPTERS)), site.url("/missing"), held]
    await playground.fill("crawl_batch", urls="\n".join(urls), background=True, max_chars=2000)
    await playground.button("Run").dblclick(delay=60)
    await expect(job_fact(playground, "Read")).to_have_text("1")
    job_id = await job_fact(playground, "Job").text_content()

    await playground.page.reload()
    await expect(job_fact(playground, "Job")).to_have_text(job_id)
    await expect(playground.verdict).to_have_text("Running")
    release.set()
    await expect(playground.verdict).to_have_text("1 of 3 failed")

    await playground.button("Saved sites").click()
    await expect(playground.rendered.get_by_role("listitem").filter(has_text=site.origin)).to_have_count(1)
    await playground.button(site.origin).click()
    await playground.rendered.get_by_role("searchbox").fill("chapter 12")
    await playground.page.keyboard.press("Enter")
    await playground.button("Read from here").click()
    await playground.button("Next piece").click()
    await expect(playground.rendered.locator("dt", has_text="Offset")).to_be_visible()
    await expect(playground.verdict).to_have_text("1 of 3 failed")


async def test_stopping_a_job_leaves_the_form_alone_and_deleting_asks_first(playground, site, server):
    held, _ = held_page(site, "/held")
    await playground.run("crawl_batch", urls=f"{site.page('/', article('Lamp'))}\n{held}", background=True)
    await expect(job_fact(playground, "Read")).to_have_text("1")
    job_id = await job_fact(playground, "Job").text_content()
    await playground.button("Stop the job").click()
    await expect(playground.verdict).to_have_text("Cancelled")
    await expect(playground.button("Retry failed pages")).to_be_visible()
    await playground.run("crawl_job", job_id=job_id, query="wick")
    await expect(playground.rendered.locator(".prose")).to_contain_text("trims the wick")

    await playground.button("Delete").click()  # Playwright dismisses a dialog that nobody handles.
    assert (await server.call("crawl_job", job_id=job_id))["status"] == "cancelled"
    playground.page.once("dialog", lambda dialog: dialog.accept())
    await playground.button("Delete").click()
    await expect(playground.verdict).to_have_text("Deleted")
    await server.refusal("crawl_job", job_id=job_id)


async def test_a_saved_site_is_listed_asked_refreshed_and_exported(visit, site, tmp_path):
    def publish(interval, *more):
        site.page("/", article("Home", links=["/fog", *more]))
        site.page("/fog", article("Fog", f"<p>The diaphone sounds every {interval} seconds.</p>"))

    publish("thirty")
    async with serve(data_dir=tmp_path, extract_workers=1) as server:
        playground = await visit(server)
        await playground.run("crawl_site", url=site.url(), save_as="North Head")
        await expect(playground.verdict).to_have_text("Done")
        await playground.button("Saved sites").click()
        await expect(playground.rendered.get_by_role("listitem")).to_contain_text(["2 pages"])
        await playground.rendered.get_by_role("searchbox").fill("diaphone")
        await playground.button("Ask").click()
        await playground.button("Read from here").click()
        await expect(job_fact(playground, "Name")).to_have_text("North Head")

        publish("twenty", "/tides")
        site.page("/tides", article("Tides", "<p>High water is at noon.</p>"))
        await playground.button("Saved sites").click()
        await playground.rendered.get_by_role("button", name="North Head").click()
        await playground.button("Refresh").click()
        await expect(job_fact(playground, "Changes")).to_contain_text("1 added")
        await playground.button("Show changes").click()
        await playground.page.reload()
        await expect(playground.rendered.locator("del", has_text="thirty")).to_be_visible()
        await expect(playground.rendered.locator("ins", has_text="twenty")).to_be_visible()
        exported = [json.loads(line) for line in (await playground.download("Export")).splitlines()]
        assert sorted(page["title"] for page in exported) == ["Fog", "Home", "Tides"]
