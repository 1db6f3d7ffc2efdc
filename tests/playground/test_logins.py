"""A login made by browse_page carries over to later calls."""

from aiohttp import web
from playwright.async_api import expect

from tests.support.site import article, serve_site

FORM = (
    "<form method=post action=/login>"
    "<label>Password <input type=password name=p></label><button>Enter</button></form>"
)


async def test_a_kept_session_is_used_for_its_site_until_it_is_forgotten(playground, site):
    async def login(request):
        assert (await request.post())["p"] == "hunter2"
        return web.Response(status=303, headers={"Location": "/log", "Set-Cookie": "keeper=1; HttpOnly"})

    async def log(request):
        title = "The keeper's log" if "keeper" in request.cookies else "Visitors' page"
        return web.Response(text=article(title), content_type="text/html")

    async def read(url, title):
        await playground.run("crawl_single", url=url)
        await expect(playground.rendered.locator("h1")).to_have_text(title)

    site.handle("/login", login)
    private = site.handle("/log", log)
    await playground.fill("browse_page", url=site.page("/", article("Door", FORM)), keep_session=True)
    await playground.add_step("fill", "Password", "hunter2")
    await playground.add_step("click", "Enter")
    await playground.button("Run").click()
    await expect(playground.page.locator("aside")).to_contain_text(f"Calls to {site.origin} use")

    await playground.page.reload()
    await read(private, "The keeper's log")
    async with serve_site() as other:
        await read(other.page("/", article("Elsewhere")), "Elsewhere")
        assert "session" not in await playground.source("curl")
    await playground.button("Forget").click()
    await read(private, "Visitors' page")
