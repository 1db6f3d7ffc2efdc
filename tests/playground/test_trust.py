"""The token, what is open without it, and pages that mean harm."""

import asyncio
import io
import json
from pathlib import Path
from subprocess import PIPE

import aiohttp
import pytest
from PIL import Image
from playwright.async_api import expect

from tests.support.server import serve
from tests.support.site import article, serve_site

TOKEN = "s3cret-tökén"


@pytest.fixture(scope="module")
async def locked():
    async with serve(auth_token=TOKEN, extract_workers=1) as server:
        yield server


@pytest.mark.parametrize(
    ("path", "status"),
    [
        *[(path, 200) for path in ("/", "/playground/main.js", "/playground/vendor/markdown-it.js")],
        *[(path, 401) for path in ("/mcp", "/metrics", "/playground/", "/playground/..%2Froutes.py")],
    ],
)
async def test_only_the_page_and_its_files_are_open(locked, path, status):
    async with aiohttp.request("GET", locked.origin + path) as response:
        assert response.status == status


async def test_the_token_is_asked_for_and_the_curl_works_without_showing_it(visit, locked, site, tmp_path):
    playground = await visit(locked)
    page, token = playground.page, playground.page.get_by_label("Token", exact=True)
    await token.press("Escape")
    await playground.button("Connect a client").click()
    await expect(page.get_by_role("region", name="Client")).to_contain_text("$CRAWL_MCP_AUTH_TOKEN")
    await playground.button("Close").click()
    await playground.button("Try again").click()
    await token.fill("wrong")
    await token.press("Enter")
    await expect(page.get_by_text("refused that token")).to_be_visible()
    await token.fill(f"  Authorization: Bearer {TOKEN} ")
    await token.press("Enter")
    await expect(playground.field("url")).to_be_visible()
    await page.reload()

    query = "keeper's \"wick\" $(touch a) `touch b` '; touch c; ' \\ !! 灯"
    await playground.run("crawl_single", url=site.page("/", article("Lamp")), query=query)
    command = await playground.source("curl")
    await playground.button("Connect a client").click()
    assert "s3cret" not in await page.content()

    # A real shell reads the command, and a function in curl's place reports the words that it was given.
    script = "curl() { printf '%s\\n' \"$@\"; }\n" + command
    environment = {"CRAWL_MCP_AUTH_TOKEN": TOKEN}
    shell = await asyncio.create_subprocess_shell(script, stdout=PIPE, cwd=tmp_path, env=environment)
    _, url, *options, _, body = (await shell.communicate())[0].decode().splitlines()
    assert json.loads(body)["params"]["arguments"] == {"url": site.url(), "query": query}
    assert list(tmp_path.iterdir()) == []
    fresh = await asyncio.create_subprocess_shell(script, stderr=PIPE, env={})
    assert "CRAWL_MCP_AUTH_TOKEN: set it to" in (await fresh.communicate())[1].decode()
    headers = dict(header.split(": ") for header in options[1::2])
    async with aiohttp.request("POST", url, headers=headers, data=body) as response:
        assert "trims the wick" in await response.text()


async def test_a_job_is_exported_with_the_token(visit, locked, site):
    playground = await visit(locked)
    await playground.page.get_by_label("Token", exact=True).fill(TOKEN)
    await playground.button("Continue").click()
    await playground.run("crawl_batch", urls=site.page("/", article("Lamp")), background=True)
    await expect(playground.verdict).to_have_text("Done")
    assert json.loads(await playground.download("Export"))["title"] == "Lamp"


async def test_headers_stay_with_the_site_that_they_were_entered_for(playground, site):
    async def cookie_sent_to(target, path):
        await playground.field("url").fill(target.page(path, article(path)))
        await playground.field("url").press("Enter")
        await expect(playground.rendered.locator("h1")).to_have_text(path)
        return target.requests[-1].headers.get("Cookie")

    await playground.fill("crawl_single", headers="Cookie: id=7")
    async with serve_site() as other:
        assert await cookie_sent_to(site, "/first") == "id=7"
        assert await cookie_sent_to(site, "/second") == "id=7"
        assert "id=7" not in json.dumps(await playground.page.evaluate("[history.state, location.href]"))
        assert await cookie_sent_to(other, "/elsewhere") is None
        await expect(playground.page.locator("aside")).to_contain_text(f"return to {site.origin}: headers")
        assert await cookie_sent_to(site, "/back") == "id=7"


async def test_a_password_step_is_hidden_in_the_form_and_the_curl_but_copied(visit, server, site):
    playground = await visit(server, permissions=["clipboard-read", "clipboard-write"])
    form = "<label>Password <input type=password></label>"
    await playground.fill("browse_page", url=site.page("/", article("Door", form)))
    await playground.add_step("fill", "Password", "hunter2")
    await expect(playground.field("value")).to_have_attribute("type", "password")
    await playground.button("Run").click()
    assert "••••" in await playground.source("curl")
    assert "hunter2" not in await playground.page.inner_text("body")
    await playground.button("Copy").click()
    assert "hunter2" in await playground.page.evaluate("navigator.clipboard.readText()")
    await playground.button("Show value").click()
    await expect(playground.field("value")).to_have_attribute("type", "text")


async def test_the_manual_has_the_page_s_client_setups(playground):
    setups = await playground.page.evaluate(
        "import('./playground/snippets.js').then((m) => m.clientSetups('https://crawl.example.com/mcp', true))"
    )
    manual = (Path(__file__).parents[2] / "docs/clients.md").read_text()
    assert len(setups) == 8
    for client, setup in setups.items():
        assert setup["text"] in manual.split(f"\n### {client}\n")[1].split("\n#")[0]


async def test_a_hostile_page_stays_text_and_its_image_waits_for_a_click(playground, site, closed_site):
    png = io.BytesIO()
    Image.new("RGB", (80, 60), "teal").save(png, "PNG")
    image = site.page("/lamp.png", png.getvalue(), "image/png")
    tags = [
        "<script>alert(1)</script>",
        f"<img src={image} onerror=alert(1)>",
        f"<iframe src={image}></iframe><link rel=stylesheet href={image}>",
    ]
    targets = [
        "javascript:alert(1)",
        "JaVaScRiPt:alert(1)",
        "data:text/html,x",
        "/mcp",
        "//x.test",
        "file:///x",
    ]
    markdown = [
        f"# {tags[0]}",
        *tags,
        *(f"[bad]({target}) ![bad]({target}) <{target}>" for target in targets),
        f"[good]({site.url('/next')})",
        f"[![Lamp]({image})]({site.url('/wrapped')}) ![Private]({closed_site.url('/a.png')})",
    ]
    await playground.run("crawl_single", url=site.page("/", "\n\n".join(markdown), "text/markdown"))

    prose = playground.rendered.locator(".prose")
    for tag in tags:
        await expect(prose).to_contain_text(tag)
    await expect(prose.locator("script, img, iframe, link")).to_have_count(0)
    links = await prose.locator("a").evaluate_all("(all) => all.map((a) => [a.href, a.rel])")
    assert links == [[site.url(path), "noopener noreferrer"] for path in ("/next", "/wrapped")]
    assert site.paths == ["/"]

    await playground.button("Lamp").click()
    await expect(prose.locator("img")).to_have_js_property("naturalWidth", 80)
    await playground.button("Private").click()
    await expect(prose).to_contain_text("CRAWL_MCP_ALLOW_HOSTS")
    assert site.paths == ["/", "/lamp.png"]
    assert closed_site.paths == []


async def test_the_policy_would_stop_what_the_renderer_let_through(playground, site):
    breached = await playground.page.evaluate(
        """async (url) => {
          const directives = [];
          const all = new Promise((resolve) => addEventListener("securitypolicyviolation", (event) => {
            if (directives.push(event.effectiveDirective) === 3) resolve(directives);
          }));
          try { document.body.innerHTML = "<b>x</b>"; } catch {}
          new Image().src = url;
          fetch(url).catch(() => {});
          return all;
        }""",
        site.url("/leak"),
    )
    assert sorted(breached) == ["connect-src", "img-src", "require-trusted-types-for"]
    assert site.paths == []
    playground.faults.clear()
    playground.requested.clear()
