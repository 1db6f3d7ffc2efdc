import json
from urllib.parse import unquote

from crawl_mcp.net.identity import BRANDS, USER_AGENT
from tests.browser.pages import SHOW, scripted

REPORT = """navigator.userAgentData.getHighEntropyValues(['fullVersionList', 'uaFullVersion']).then((hints) =>
    fetch('/said?' + encodeURIComponent(JSON.stringify([navigator.userAgent, navigator.languages, hints]))))"""


async def what_it_says(reader, site):
    """Once from the page and once from a worker."""
    site.page("/said", "")
    site.page("/worker.js", f"{REPORT}.then(() => postMessage(1))", "text/javascript")
    script = f"{REPORT}.then(() => new Worker('/worker.js').onmessage = () => {{ {SHOW} }})"
    url = site.page("/", scripted(script), headers={"Accept-CH": "Sec-CH-UA-Full-Version-List"})
    await reader.get(url, wait_for="#app p")
    assert "Headless" not in str([(request.raw_path, request.headers) for request in site.requests])
    return [
        json.loads(unquote(path.removeprefix("/said?"))) for path in site.paths if path.startswith("/said")
    ]


async def test_pages_and_workers_name_the_same_browser(reader, site):
    page, worker = await what_it_says(reader, site)
    assert page == worker
    assert page[0] == USER_AGENT
    versions = [(entry["brand"], entry["version"].partition(".")[0]) for entry in page[2]["fullVersionList"]]
    assert versions == list(BRANDS)


async def test_an_operators_own_name_is_used_everywhere(make_reader, site):
    name = "HarbourBot/2.0 (+https://example.com/bot)"
    reports = await what_it_says(make_reader(user_agent=name), site)
    assert [(agent, hints["brands"]) for agent, _, hints in reports] == [(name, [])] * 2
    assert {request.headers["User-Agent"] for request in site.requests} == {name}


async def test_a_page_that_is_not_drawn_sees_a_whole_window(reader, site):
    sizes = "[innerWidth, innerHeight, visualViewport.width, screen.width, devicePixelRatio, scrollY]"
    script = f"requestAnimationFrame(() => app.textContent = {sizes}.join(' '))"
    assert "1280 720 1280 1280 1 0" in await reader.text(site.page("/", scripted(script)))
