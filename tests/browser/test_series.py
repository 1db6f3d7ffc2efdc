"""The pages of one crawl share a tab, and nothing else but its HTTP cache."""

import asyncio

import pytest

from crawl_mcp.browser import parking
from crawl_mcp.browser.series import page_series
from tests.browser.pages import ARRIVED, SHOW, never_answer, scripted, until
from tests.support.site import html

STORE = "document.cookie = 'mark=1'; localStorage.mark = sessionStorage.mark = window.name = 1"
REPORT = "app.textContent = 'seen:[' + [document.cookie, localStorage.mark, sessionStorage.mark, name].join('') + ']'"


@pytest.fixture
def cached_script(site):
    """It is asked for once in each tab."""
    url = site.page("/shared.js", "", "text/javascript", headers={"Cache-Control": "max-age=600"})
    return f"<script src={url}></script><p id=app>Tides</p>"


async def test_a_page_finds_nothing_of_the_last_one(reader, site, cached_script):
    site.handle("/poll", never_answer)
    site.page("/worker.js", "setInterval(() => postMessage(1))", "text/javascript")
    ways_to_store = [
        "store()",
        "for (const type of ['pagehide', 'beforeunload', 'visibilitychange']) addEventListener(type, store, true)",
        "setInterval(store)",
        "(function draw() { store(); requestAnimationFrame(draw) })()",
        "fetch('/poll').catch(store)",
        "new Worker('/worker.js').onmessage = store",
    ]
    with page_series():
        for number, way in enumerate(ways_to_store):
            script = f"{REPORT}; const store = () => {{ {STORE} }}; {way}"
            assert "seen:[]" in await reader.text(site.page(f"/{number}", scripted(script, cached_script)))
        assert "seen:[]" in await reader.text(site.page("/last", scripted(REPORT, cached_script)))
    assert site.paths.count("/shared.js") == 1


async def test_each_route_of_one_page_is_loaded_afresh(reader, site):
    url = site.page("/", scripted("app.textContent = 'route:[' + location.hash + ']'"))
    with page_series():
        for route in ("", "#/a", "#/b", "", ""):
            assert f"route:[{route}]" in await reader.text(url + route)


async def test_a_tab_is_not_shared_with_another_series_or_visitor(reader, site, cached_script):
    url = site.page("/", html(cached_script))
    with page_series():
        await reader.get(url)
        await reader.get(url, headers=(("X-Key", "harbour"),))
        with page_series():
            await reader.get(url)
    assert site.paths.count("/shared.js") == 3


async def test_a_kept_tab_holds_no_request_open(reader, site):
    site.handle("/poll", never_answer)
    with page_series():
        assert ARRIVED in await reader.text(site.page("/", scripted(f"{SHOW}; fetch('/poll')")))
        await until(lambda: site.requests[-1].transport is None)


@pytest.mark.parametrize(("delay_s", "tabs"), [(0, 1), (0.7, 3)])
async def test_only_a_slow_site_gets_more_tabs_than_are_enough(
    make_reader, site, cached_script, monkeypatch, delay_s, tabs
):
    for name, value in {"_ENOUGH_TABS": 1, "_FAST_SITE_MS": 600, "_MAX_WAIT_S": 60}.items():
        monkeypatch.setattr(parking, name, value)
    reader, url = make_reader(), site.page("/", html(cached_script), delay_s=delay_s)
    with page_series():
        await reader.get(url)
        await asyncio.gather(*(reader.get(url) for _ in range(3)))
    assert site.paths.count("/shared.js") == tabs
