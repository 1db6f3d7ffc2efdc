import asyncio

import pytest
from aiohttp import web

from crawl_mcp.browser import reading
from crawl_mcp.browser.readiness import WaitLimits
from crawl_mcp.errors import ErrorCode
from tests.browser.pages import APP, ARRIVED, MENU, SHOW, failure, never_answer, scripted
from tests.support.site import PROSE, article, html

SHELLS = {
    "empty": APP,
    "loading": "<div id=app>Loading…</div>",
    "menu": MENU + APP,
    "menu and text": f"{MENU}<p>{PROSE}</p>{APP}",
    "menu, text and a stand-in": f"{MENU}<p>{PROSE}</p><div id=app>Tides for today</div>",
}


@pytest.mark.usefixtures("endless_wait_limits")
async def test_data_from_a_slow_fetch_is_waited_for(make_reader, site):
    reader = make_reader(browser_pages=len(SHELLS) + 1)
    site.page("/data", "{}", delay_s=2.5)
    script = f"fetch('/data').then(() => {{ {SHOW} }})"
    urls = [site.page(f"/{n}", scripted(script, shell)) for n, shell in enumerate(SHELLS.values())]
    pages = await asyncio.gather(*map(reader.text, urls))
    assert [name for name, page in zip(SHELLS, pages, strict=True) if ARRIVED not in page] == []


@pytest.mark.parametrize("shell", SHELLS)
async def test_data_from_a_bare_timer_is_waited_for(reader, site, shell):
    url = site.page("/", scripted(f"setTimeout(() => {{ {SHOW} }}, 2500)", SHELLS[shell]))
    assert ARRIVED in await reader.text(url)


@pytest.mark.parametrize(
    "script",
    [
        "setTimeout(() => setTimeout(show, 1200), 1300)",
        "let left = 5; setInterval(() => --left || show(), 500)",
        "const at = Date.now(); setTimeout(() => new Date() - at >= 2490 && show(), 2500)",
        "setTimeout(() => fetch('/data').then(show), 2000)",
        "const late = setTimeout(() => show = null, 3000); fetch('/data').then(() => { clearTimeout(late); show() })",
        "const x = new XMLHttpRequest(); x.onload = show; x.open('GET', '/data'); x.send()",
        "import('/module.js').then(show)",
        "onload = () => requestAnimationFrame(() => requestAnimationFrame(show))",
        "requestIdleCallback(show)",
        "setTimeout('show()', 900)",
        "new Worker('/worker.js').onmessage = show",
        "new WebSocket(`ws://${location.host}/socket`).onmessage = show",
        "indexedDB.open('store').onsuccess = show",
    ],
)
async def test_content_arrives_by_any_route(reader, site, script):
    async def socket(request):
        channel = web.WebSocketResponse()
        await channel.prepare(request)
        await asyncio.sleep(0.3)
        await channel.send_str("go")
        await channel.receive()
        return channel

    site.handle("/socket", socket)
    site.page("/data", "{}", delay_s=0.2)
    site.page("/module.js", "", "text/javascript", delay_s=0.2)
    site.page("/worker.js", "setTimeout(() => postMessage(1), 300)", "text/javascript")
    url = site.page("/", scripted(f"var show = () => {{ {SHOW} }}; {script}", f"<h1>Harbour</h1>{APP}"))
    assert ARRIVED in await reader.text(url)


@pytest.fixture
def endless_wait_limits(monkeypatch):
    """A page that is wrongly waited for then runs into the test's own time limit."""
    monkeypatch.setattr(reading, "USUAL", WaitLimits(empty_s=3600, partial_s=3600, complete_s=0.3))


@pytest.mark.usefixtures("endless_wait_limits")
@pytest.mark.parametrize(
    "script",
    [
        "setInterval(() => fetch('/news?at=' + Math.random()), 50)",
        "(function again() { fetch('/news').then(() => setTimeout(again, 1000)) })()",
        "(function again() { fetch('/news?at=' + Math.random()).then(again) })()",
        "fetch('/held')",
        "fetch('/held').catch(console.log)",
        "(function again() { fetch('/held').then(again) })()",
        "(async function poll() { while (true) time.textContent = await (await fetch('/held')).text() })()",
        "new EventSource('/held')",
        "new SharedWorker('/shared.js')",
        "new WebSocket(`ws://${location.host}/held`)",
        "setInterval(() => time.textContent = new Date().toISOString(), 100)",
        "(function draw(at) { time.textContent = at; requestAnimationFrame(draw) })(0)",
    ],
)
async def test_a_ready_page_is_not_held_up_by_endless_activity(reader, site, script):
    site.page("/news", "{}")
    site.page("/shared.js", "", "text/javascript")
    site.handle("/held", never_answer)
    url = site.page("/", scripted(f"{SHOW}; {script}", f"{APP}<span id=time></span>"))
    assert ARRIVED in await asyncio.wait_for(reader.text(url, deadline_s=3600), 20)


@pytest.mark.usefixtures("endless_wait_limits")
@pytest.mark.parametrize("page", [html("<p>All done</p>"), scripted("app.textContent = 'All' + ' done'")])
async def test_a_finished_page_of_two_words_is_not_waited_for(reader, site, page):
    assert "All done" in await asyncio.wait_for(reader.text(site.page("/", page), deadline_s=3600), 20)


@pytest.mark.usefixtures("endless_wait_limits")
@pytest.mark.parametrize(
    "script",
    [
        "fetch('/held')",
        "(async function listen() { console.log(await (await fetch('/held')).text()); listen() })()",
    ],
)
async def test_a_short_page_that_no_script_can_change_is_not_held_up(reader, site, script):
    site.handle("/held", never_answer)
    url = site.page("/", scripted(script, f"<h1>Harbour</h1><p>{PROSE}</p>"))
    assert PROSE in await asyncio.wait_for(reader.text(url, deadline_s=3600), 20)


@pytest.mark.usefixtures("endless_wait_limits")
async def test_late_data_is_waited_for_wherever_its_code_is_and_whatever_came_first(reader, site):
    late = f"fetch('/data').then(() => {{ {SHOW} }})"
    site.page("/data", "{}", delay_s=1.5)
    site.page("/app.js", late, "text/javascript")
    static = f"<p>{PROSE}</p><div id=app>Tides</div>"
    header = "<h1>Harbour office</h1>" + "<div>Berths and moorings</div>" * 20
    pages = [
        html(f"{static}<script src=/app.js></script>"),
        html(f'{static}<svg onload="{late}"></svg>'),
        scripted(f"{late}; document.currentScript.remove()", static),
        scripted(f"app.innerHTML = '{header}'; {late}"),
    ]
    texts = await asyncio.gather(*(reader.text(site.page(f"/{n}", page)) for n, page in enumerate(pages)))
    assert [n for n, text in enumerate(texts) if "THE CARGO ARRIVED" not in text] == []


@pytest.mark.parametrize(
    "asking",
    [
        "fetch('/data').then(show)",
        "fetch('/data').catch(() => {}).then(show)",
        "(async () => show(await fetch(new Request('/data'))))()",
        "Promise.all([fetch('/data')]).then(show)",
        "const x = new XMLHttpRequest(); x.onload = show; x.open('GET', '/data'); x.send()",
    ],
)
async def test_a_page_that_looks_finished_gets_the_answer_that_it_awaits(reader, site, asking):
    site.page("/data", "{}", delay_s=0.8)
    script = f"app.textContent = '{PROSE}'.repeat(9); const show = () => {{ {SHOW} }}; {asking}"
    assert ARRIVED in await reader.text(site.page("/", scripted(script)))


async def test_a_distant_timer_is_not_brought_forward(reader, site):
    url = site.page("/", scripted(f"{SHOW}; setTimeout(() => app.remove(), 60000)"))
    assert ARRIVED in await reader.text(url)


@pytest.mark.usefixtures("endless_wait_limits")
async def test_when_waiting_time_is_up_what_is_there_comes_back(reader, site, monkeypatch):
    monkeypatch.setattr(reading.Timing, "waiting_s", 1.5)
    site.handle("/held", never_answer)
    url = site.page("/", scripted("fetch('/held')", "<h1>Harbour</h1><div>Loading…</div>"))
    assert "Harbour" in await reader.text(url)


async def test_wait_for_outlasts_a_page_that_looks_finished(reader, site):
    site.page("/data", "{}", delay_s=0.8)
    script = f"{SHOW}; fetch('/data').then(() => app.append(document.createElement('output')))"
    assert "<output>" in await reader.text(site.page("/", scripted(script)), wait_for="#app > output")


async def test_wait_for_that_never_matches_says_so(reader, site, monkeypatch):
    monkeypatch.setattr(reading, "USUAL", WaitLimits(0.3, 0.3, 0.3))
    error = await failure(reader.get(site.page("/", article("Here")), wait_for="#absent"))
    assert error.code is ErrorCode.TIMEOUT
    assert "#absent" in error.message


async def test_a_bad_selector_is_refused_before_the_visit(reader, site):
    error = await failure(reader.get(site.url(), wait_for="p[["))
    assert error.code is ErrorCode.INVALID_ARGUMENT
    assert site.paths == []


@pytest.mark.parametrize("style", ["", "height: 100vh; overflow: auto"])
async def test_a_plain_trigger_is_scrolled_to_and_enhanced_scrolls_any_page(reader, site, style):
    site.page("/data", "{}", delay_s=0.1)
    body = (
        f"<style>body {{ margin: 0 }}</style><div style='{style}'>"
        f"<p style='height: 6000px; margin: 0'>{PROSE}</p><div id=app>More</div></div>"
    )
    load = f"fetch('/data').then(() => {{ {SHOW} }})"
    watching = f"new IntersectionObserver(([seen]) => seen.isIntersecting && {load}).observe(app)"
    assert ARRIVED in await reader.text(site.page("/watching", scripted(watching, body)))
    # Half of all pages listen for scrolling, so that alone is no sign of more to come.
    listening = f"addEventListener('scroll', () => {load}, {{capture: true, once: true}})"
    url = site.page("/", scripted(listening, body))
    assert ARRIVED not in await reader.text(url)
    assert ARRIVED in await reader.text(url, enhanced=True)
