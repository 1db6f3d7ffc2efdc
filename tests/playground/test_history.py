"""Results have a history of their own, and leave the form alone."""

from playwright.async_api import expect

from tests.support.site import PROSE, article

CHAPTERS = "".join(f"<h2>Chapter {n}</h2><p>{n}. {PROSE}</p>" for n in range(1, 31))
FOG = "<h2>Fog</h2><p>The diaphone sounds every thirty seconds in fog.</p>"


async def test_pieces_lead_both_ways_with_the_same_arguments(playground, site, server):
    url = site.page("/book", article("Book", CHAPTERS))
    await playground.run("crawl_batch", urls=f" {url} \n\n", max_chars=3000, headers="X-Reader: a: b")
    (first,) = await playground.result()
    await playground.button("Next piece").click()
    second = await playground.result()
    assert [request.headers.get("X-Reader") for request in site.requests] == ["a: b"]
    assert (await server.read(url))["markdown"].startswith(first["markdown"] + second["markdown"])
    await playground.button("Next piece").click()
    await playground.button("Previous piece").click()
    assert (await playground.result())["markdown"] == second["markdown"]

    await playground.rendered.get_by_text("Outline").click()
    chapter = second["outline"][-1]["heading"].removeprefix("## ")
    await playground.button(chapter).click()
    await expect(playground.rendered.locator(".prose > :first-child")).to_have_text(chapter)


async def test_a_question_after_next_piece_is_answered_and_its_passage_leads_into_the_page(playground, site):
    await playground.run("crawl_single", url=site.page("/", article("Book", CHAPTERS + FOG)), max_chars=3000)
    await playground.button("Next piece").click()
    await expect(playground.fact("Offset")).to_be_visible()
    await playground.run("crawl_single", query="diaphone")
    await playground.button("Read from here").click()
    await expect(playground.button("Previous piece")).to_be_visible()
    await expect(playground.rendered).to_contain_text("every thirty seconds")
    await expect(playground.field("offset")).to_have_value("")
    await expect(playground.field("query")).to_have_value("diaphone")


async def test_back_returns_to_a_list_as_it_was_left_without_a_new_call(playground, site):
    paths = [f"/{n}" for n in range(40)]
    site.page("/", article("Home", links=paths))
    site.page("/39", article("The last page"))
    await playground.run("map_site", url=site.url())
    read = playground.rendered.get_by_role("listitem").filter(has_text="/39").get_by_role("button")
    await read.click()
    await expect(playground.rendered.locator("h1")).to_have_text("The last page")
    calls = len(playground.requested)
    await playground.page.go_back()
    await expect(read).to_be_in_viewport()
    await playground.button("Forward").click()
    await expect(playground.rendered.locator("h1")).to_have_text("The last page")
    assert len(playground.requested) == calls

    await playground.page.reload()
    await playground.button("Run again").click()
    await expect(playground.rendered.locator("h1")).to_have_text("The last page")


async def test_a_site_question_opens_on_a_page_with_a_passage(playground, site):
    site.page("/fog", article("Signals", FOG))
    await playground.run("crawl_site", url=site.page("/", article("Home", links=["/fog"])), query="diaphone")
    await expect(playground.rendered.get_by_text("every thirty seconds")).to_be_visible()
