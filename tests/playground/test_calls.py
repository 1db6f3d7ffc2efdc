"""Calls made from the page, as a person makes them."""

import asyncio
import io
import json
import re

from PIL import Image
from playwright.async_api import expect

from crawl_mcp.tools.server import describe_tools
from tests.support.engines import hit
from tests.support.searxng import mock_searxng
from tests.support.server import serve, until
from tests.support.site import PROSE, article, html, serve_site

CHAPTERS = "".join(f"<h2>Chapter {n}</h2><p>{n}. {PROSE}</p>" for n in range(1, 31))


async def test_every_argument_of_every_tool_has_a_field(playground):
    for tool in describe_tools():
        await playground.fill(tool.name)
        labels = await playground.page.locator("aside .field > label").all_text_contents()
        assert sorted(labels) == sorted(tool.input_schema["properties"])
        assert labels[0] == tool.input_schema.get("required", ["job_id"])[0]


async def test_a_page_is_read_by_keyboard_and_shown_beside_its_result(playground, site):
    await expect(playground.field("url")).to_be_focused()
    await playground.page.keyboard.type(site.page("/", article("The lamp room")) + "\n")

    await expect(playground.rendered.get_by_role("heading", name="The lamp room")).to_be_visible()
    await expect(playground.fact("Method")).to_have_text("Plain HTTP")
    await expect(playground.fact("Time")).to_have_text(re.compile(r"[\d.]+ m?s"))
    result = json.loads(await playground.source("JSON"))
    assert await playground.source("Markdown") == result["markdown"]
    assert await playground.fact("Size").text_content() == f"{len(json.dumps(result, separators=',:'))} bytes"


async def test_a_rendered_page_says_why_and_steps_end_in_a_screenshot(playground, site):
    script = f"<div id=root></div><script>root.innerHTML = '<h1>Late</h1><p>{PROSE}</p>'</script>"
    await playground.run("crawl_single", url=site.page("/app", html(script)))
    await expect(playground.fact("Method")).to_have_text("Browser, after plain HTTP")
    reason = json.loads(await playground.source("JSON"))["fallback_reason"]
    await expect(playground.fact("Fallback reason")).to_have_text(reason)

    lamp = "<button onclick=\"this.after('The lamp is lit.')\">Light</button>"
    await playground.fill("browse_page", url=site.page("/lamp", article("Lamp", lamp)), screenshot=True)
    for target in ("A step that is removed", "Light"):
        await playground.button("Add").click()
        await playground.field("target").last.fill(target)
    await playground.button("Remove").click()
    await playground.button("Run").click()
    await expect(playground.rendered).to_contain_text("The lamp is lit.")
    await expect(playground.fact("Steps done")).to_have_text("1")
    await expect(playground.rendered.locator("img")).not_to_have_js_property("naturalWidth", 0)
    await playground.button("The image in the result").click()
    enlarged = await playground.page.get_by_role("dialog").locator("img").bounding_box()
    assert enlarged["width"] > 2 * (await playground.rendered.locator("img").bounding_box())["width"]


async def test_dialogs_and_files_that_steps_meet_are_shown(playground, site):
    site.page(
        "/tides.txt", "High water at noon.", "text/plain", headers={"Content-Disposition": "attachment"}
    )
    controls = "<button onclick=\"alert('Mind the step')\">Warn</button> <a href=/tides.txt>Tides</a>"
    await playground.fill("browse_page", url=site.page("/", article("Lamp", controls)))
    for target in ("Warn", "Tides"):
        await playground.add_step("click", target)
    await playground.button("Run").click()
    await expect(playground.rendered.get_by_text("Mind the step")).to_be_visible()
    await playground.rendered.get_by_role("button", name="Read").click()
    await expect(playground.rendered).to_contain_text("High water at noon.")


async def test_copy_is_a_few_tabs_from_run_however_many_links_a_page_has(playground, site):
    links = "".join(f"<p>Entry {n} of the log is at <a href='/{n}'>page {n}</a>.</p>" for n in range(50))
    await playground.run("crawl_single", url=site.page("/", article("Log", links)))
    await expect(playground.rendered.get_by_role("link", name="page 49")).to_be_attached()
    for _ in range(5):
        await playground.page.keyboard.press("Tab")
    await expect(playground.button("Copy")).to_be_focused()


async def test_reading_on_keeps_headers_from_the_origin_that_a_site_redirects_to(playground, site):
    async with serve_site() as other:
        other.page("/", article("Home", links=["/book"]))
        other.page("/book", article("Book", CHAPTERS))
        entry = site.redirect("/", other.url())
        await playground.run("crawl_site", url=entry, max_chars=2000, headers='{"Cookie": "secret"}')
        await playground.rendered.locator("summary", has_text="Book").click()
        await playground.button("Next piece").click()
        await expect(playground.fact("Offset")).to_be_visible()
    assert any("Cookie" in request.headers for request in site.requests)
    assert not any("Cookie" in request.headers for request in other.requests)


async def test_progress_is_live_and_cancelling_stops_the_server(playground, site):
    fetching = set()

    async def hang(request):
        fetching.add(request.path)
        try:
            await asyncio.Event().wait()
        finally:
            fetching.clear()

    await playground.run(
        "crawl_batch", urls=f"{site.page('/', article('Quick'))}\n{site.handle('/slow', hang)}"
    )
    await expect(playground.page.get_by_text("1 of 2 done")).to_be_visible()
    await until(lambda: fetching)
    await playground.page.keyboard.press("Escape")
    await expect(playground.page.get_by_role("heading", name="Cancelled")).to_be_visible()
    await until(lambda: not fetching, timeout_s=10)


async def test_failures_name_their_cause(playground, site):
    await playground.run("crawl_single", url=site.url("/missing"))
    await expect(playground.page.locator(".verdict")).to_have_text("Failed")
    await expect(playground.rendered).to_contain_text("404")

    await playground.run("crawl_single", query="lamp", offset=5)
    await expect(playground.page.get_by_role("alert")).to_contain_text("not both")

    await playground.fill("crawl_single", headers="no colon here")
    await playground.page.get_by_text("More options").click()
    await playground.button("Run").click()
    await expect(playground.field("headers")).to_be_focused()


async def test_search_hits_lead_to_their_pages(visit, site):
    async with (
        mock_searxng() as searxng,
        serve(searxng_url=searxng.url, search_backends=["searxng"]) as server,
    ):
        url = site.page("/keeper", article("The keeper"))
        searxng.pages = [[hit(1, url=url, title="Keepers <b>of</b> lights")]]
        playground = await visit(server)
        await playground.run("search_text", query="supply boat", read=1)
        await expect(playground.rendered.get_by_role("link", name="Keepers")).to_have_attribute("href", url)
        await expect(playground.rendered.locator(".prose")).to_contain_text("the supply boat comes")
        await playground.rendered.get_by_role("button", name="Read", exact=True).click()
        await expect(playground.rendered.locator("h1")).to_have_text("The keeper")
        await playground.page.go_back()
        await playground.button("Read from here").click()
        await expect(playground.fact("Method")).to_have_text("Plain HTTP")


async def test_image_hits_show_their_pictures_and_failed_downloads(visit, site, tmp_path):
    png = io.BytesIO()
    Image.new("RGB", (80, 60), "teal").save(png, "PNG")
    pictures = [site.page("/lamp.png", png.getvalue(), "image/png"), site.url("/gone.png")]
    async with (
        mock_searxng() as searxng,
        serve(searxng_url=searxng.url, search_backends=["searxng"], download_dir=tmp_path) as server,
    ):
        searxng.pages = [[hit(n, url=url) for n, url in enumerate(pictures)]]
        playground = await visit(server)
        await playground.run("search_images", query="lamps", download=True)
        first, second = (playground.rendered.get_by_role("listitem").nth(n) for n in (0, 1))
        await expect(first.locator("img")).to_have_js_property("naturalWidth", 80)
        await expect(second).to_contain_text(re.compile("Not saved: .*404"))
        await expect(playground.verdict).to_have_text("Partial")


async def test_nothing_overflows_a_phone(visit, server, site):
    playground = await visit(server, viewport={"width": 360, "height": 700})
    wide = f"<pre>{'x' * 300}</pre><p>{'y' * 300}</p><table>{('<tr>' + '<td>cell' * 30) * 3}</table>"
    await playground.run("crawl_single", url=site.page("/" + "z" * 200, article("Wide", wide)))
    await expect(playground.rendered).to_be_in_viewport()
    assert await playground.page.evaluate("document.documentElement.scrollWidth") == 360
