import asyncio

import pytest

from crawl_mcp.browser import reading
from crawl_mcp.browser.readiness import WaitLimits
from tests.browser.pages import ARRIVED, SHOW, never_answer, scripted
from tests.support.site import PROSE, html

HEADING = "app.innerHTML = '<h1>Orders</h1>'"
LOADING = f"app.innerHTML = '<p>{PROSE * 8}</p><p>Loading...</p>'"
FETCH = f"fetch('/data').then((answer) => {{ if (answer.ok) {{ {SHOW} }} }})"


async def test_a_plainly_unfinished_page_gets_the_longer_wait(reader, site, monkeypatch):
    monkeypatch.setattr(reading, "USUAL", WaitLimits(empty_s=30, partial_s=0.2, complete_s=0.1))
    site.page("/data", "{}", delay_s=1)
    urls = [site.page(f"/{n}", scripted(f"{first}; {FETCH}")) for n, first in enumerate((HEADING, LOADING))]
    for response in await asyncio.gather(*map(reader.get, urls)):
        assert ARRIVED in response.body.decode() and response.incomplete is None


@pytest.mark.parametrize(("answer", "cause"), [(500, "HTTP 500"), (None, "not answered in time")])
async def test_a_page_that_never_finishes_fails_or_is_incomplete(server, site, monkeypatch, answer, cause):
    monkeypatch.setattr(reading, "USUAL", WaitLimits(1, 0.5, 0.1))
    site.page("/data", "", status=answer) if answer else site.handle("/data", never_answer)
    urls = [site.page(f"/{n}", scripted(f"{first}; {FETCH}")) for n, first in enumerate((HEADING, LOADING))]
    bare, useful = await asyncio.gather(*map(server.read, urls))
    assert not bare["success"] and cause in bare["error"]
    assert useful["success"] and cause in useful["incomplete"]


@pytest.mark.parametrize(
    ("body", "script"),
    [
        (f"<h2>Loading</h2><p>{PROSE}</p><pre>Loading...</pre><p id=app></p>", "app.textContent = 'Tides'"),
        (f"<p>{PROSE}</p>", "fetch('/me').then((answer) => document.title = answer.status)"),
        ("<h1>News</h1>" + "<a href=/a>A story</a>" * 20, "fetch('/me').then(() => document.title = 'News')"),
        (f"<p>{PROSE}</p><p id=app>Loading…</p>", "fetch('/me').then(() => app.style.display = 'none')"),
    ],
    ids=["words about loading", "not signed in", "a list of links", "sign hidden by style"],
)
async def test_a_finished_page_is_not_called_incomplete(reader, site, body, script):
    site.page("/me", "", status=401, delay_s=0.1)
    assert (await reader.get(site.page("/", scripted(script, body)))).incomplete is None


NOTICE = "<p>We and our partners use cookies to measure visits and to show adverts.</p>"


def choices(refusal, text=NOTICE):
    buttons = f"<button name=said value=yes>Accept all</button><button name=said value=no>{refusal}</button>"
    return f"<div>{text}<form action=/choice>{buttons}</form></div>"


async def test_a_consent_wall_is_refused_in_the_page_or_in_a_frame(reader, site):
    site.page("/choice", scripted(SHOW))
    site.page("/frame", html(choices("Continuer sans accepter →").replace("<form", "<form target=_top")))
    for wall in (choices("Reject all"), "<iframe src=/frame></iframe>"):
        response = await reader.get(site.page("/", html(wall)))
        assert response.url == site.url("/choice?said=no") and ARRIVED in response.body.decode()


@pytest.mark.parametrize(
    "body",
    [
        f"<p>{PROSE * 5}</p>{choices('Reject all')}",
        choices("Reject", "<p>The harbour office has asked you to approve order 4471 today.</p>") + NOTICE,
    ],
    ids=["a banner", "another question"],
)
async def test_no_other_button_is_pressed(reader, site, body):
    await reader.get(site.page("/", html(body)))
    assert site.paths == ["/"]


def asking_by_xhr(handling):
    sending = "x.open('GET', '/changes'); x.send()"
    return f"var n = 0; function watch() {{ const x = new XMLHttpRequest(); {handling}; {sending} }} watch()"


async def test_an_old_announcement_is_no_loading_sign(reader, site, monkeypatch):
    monkeypatch.setattr(reading, "USUAL", WaitLimits(empty_s=3600, partial_s=3600, complete_s=0.3))
    body = "<div aria-live=polite style='height: 1px; overflow: hidden'>Loading...</div><div id=app></div>"
    url = site.page("/", scripted(f"{SHOW}; setInterval(() => {{}}, 9e6)", body))
    assert ARRIVED in await asyncio.wait_for(reader.text(url, deadline_s=3600), 20)


WITH_ROOM = f"<h1>Harbour</h1><p>{PROSE}</p><div id=app></div>"


@pytest.mark.parametrize(
    "script",
    [
        asking_by_xhr("x.onload = () => { app.textContent = x.responseText; watch() }"),
        asking_by_xhr("x.addEventListener('load', function () { app.append(x.response); watch() })"),
        asking_by_xhr(
            "x.onreadystatechange = () => { if (x.readyState === 4) { app.append(x.response); watch() } }"
        ),
    ],
)
async def test_a_long_poll_by_any_name_is_not_missing_content(reader, site, monkeypatch, script):
    monkeypatch.setattr(reading, "USUAL", WaitLimits(empty_s=3600, partial_s=3600, complete_s=0.3))
    site.handle("/changes", never_answer)
    reading_it = reader.get(site.page("/", scripted(script, WITH_ROOM)), deadline_s=3600)
    assert (await asyncio.wait_for(reading_it, 20)).incomplete is None


@pytest.mark.parametrize(
    "again", ["if (n++ < 0) watch()", "n++ < 0 && watch()", "setTimeout(() => watch(), 9e6)"]
)
async def test_a_loop_that_ends_or_pauses_is_no_long_poll(reader, site, monkeypatch, again):
    monkeypatch.setattr(reading, "USUAL", WaitLimits(0.3, 0.2, 0.1))
    site.handle("/changes", never_answer)
    script = asking_by_xhr(f"x.onload = () => {{ app.append(x.response); {again} }}")
    assert "not answered" in (await reader.get(site.page("/", scripted(script, WITH_ROOM)))).incomplete
