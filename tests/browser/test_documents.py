import ssl

import pytest
import trustme
from aiohttp import web
from selectolax.lexbor import LexborHTMLParser

from crawl_mcp.browser import snapshot
from crawl_mcp.errors import ErrorCode, NotAWebPageError
from tests.browser.pages import ARRIVED, SHOW, failure, never_answer, scripted
from tests.support.site import PROSE, article, html, serve_site


async def test_the_response_is_utf8_with_its_head_and_headers(reader, site):
    head = "<meta charset=gbk><base href='/b/'><script type='application/ld+json'>{\"a\": \"1<2\"}</script>"
    page = html("<p>灯塔 a &lt; b</p>", "港口", head).encode("gbk")
    response = await reader.get(site.page("/", page, "text/html", headers={"X-Harbour": "north"}))
    assert (response.url, response.status) == (site.url(), 200)
    assert response.headers["x-harbour"] == "north"
    assert response.headers["content-type"] == "text/html; charset=utf-8"
    for piece in ("<title>港口</title>", "<p>灯塔 a &lt; b</p>", '<base href="/b/">', '{"a": "1<2"}'):
        assert piece in response.body.decode()


@pytest.mark.parametrize(("status", "body"), [(404, article("Gone")), (500, ""), (204, ""), (401, "No")])
async def test_any_status_is_a_response(reader, site, status, body):
    url = site.page("/", body, status=status, headers={"WWW-Authenticate": "Basic realm=x"})
    assert (await reader.get(url)).status == status


@pytest.mark.parametrize(
    ("status", "page"),
    [
        (302, ""),
        (200, scripted("location.replace('/end')")),
        (200, scripted("setTimeout(() => location = '/end', 2000)", f"<p>{PROSE}</p>")),
        (200, html("Moved", head="<meta http-equiv=refresh content='0; url=/end'>")),
        (200, html("Moved", head="<meta http-equiv=Refresh content='3;URL=/end'>")),
        (503, scripted("setTimeout(() => location = '/end', 300)", "Checking your browser")),
    ],
    ids=["http", "script", "late script", "meta", "late meta", "challenge"],
)
async def test_redirects_are_followed(reader, site, status, page):
    end = site.page("/end", scripted(SHOW))
    response = await reader.get(site.page("/", page, status=status, headers={"Location": "/end"}))
    assert (response.url, response.status) == (end, 200)
    assert ARRIVED in response.body.decode()


async def test_redirect_loops_end(reader, site):
    for url in (site.redirect("/http", "/http"), site.page("/script", scripted("location.reload()"))):
        assert (await failure(reader.get(url))).code is ErrorCode.TOO_MANY_REDIRECTS


async def test_a_page_that_reloads_now_and_then_is_read(reader, site):
    url = site.page("/", scripted(f"{SHOW}; setTimeout(() => location.reload(), 3000)"))
    assert ARRIVED in await reader.text(url)
    assert site.paths.count("/") <= 2


@pytest.mark.parametrize(
    "kind", ["application/pdf", "application/json", "text/plain", "image/png", "text/xml"]
)
async def test_other_types_are_left_to_plain_http(reader, site, kind):
    with pytest.raises(NotAWebPageError):
        await reader.get(site.page("/", "{}", kind))


async def test_network_failures_are_named(reader, site):
    async def hang_up(request):
        request.transport.abort()
        return web.Response()

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    async with serve_site(ssl_context=context) as untrusted:
        assert (await failure(reader.get(untrusted.url()))).code is ErrorCode.TLS_FAILED
    assert (await failure(reader.get(untrusted.url()))).code is ErrorCode.CONNECT_FAILED
    assert (await failure(reader.get(site.handle("/reset", hang_up)))).code is ErrorCode.BROKEN_RESPONSE
    silent = site.handle("/silent", never_answer)
    assert (await failure(reader.get(silent, deadline_s=2))).code is ErrorCode.TIMEOUT


async def test_shadow_roots_are_flattened_in_drawn_order(reader, site):
    body = (
        "<x-card><template shadowrootmode=open>one <slot name=a></slot> three <slot>unused</slot> "
        "<slot name=b>five</slot> <x-inner></x-inner></template>four<b slot=a>two</b><i slot=z>undrawn</i></x-card>"
        "<script>document.querySelector('x-card').shadowRoot.querySelector('x-inner')"
        ".attachShadow({mode: 'open'}).innerHTML = 'six'</script>"
    )
    page = LexborHTMLParser(await reader.text(site.page("/", html(body))))
    assert page.css_first("x-card").text() == "one two three four five six"


async def test_frames_are_inlined_where_they_stand(reader, site):
    site.page("/data", "{}", delay_s=0.2)
    site.page(
        "/in/late",
        scripted(f"fetch('/data').then(() => {{ {SHOW} }})", "<a href=next>on</a><div id=app></div>"),
    )
    site.page("/pixel", html("tracker"))
    other = f"http://localhost:{site.port}/in"
    body = (
        f"<p>before</p><iframe src='{other}/late'></iframe><p>between</p>"
        "<iframe srcdoc=\"outer<iframe srcdoc='nested' height=60></iframe>\"></iframe><p>after</p>"
        "<iframe src=/pixel width=1 height=1></iframe><iframe src=/pixel style='display: none'></iframe>"
    )
    page = await reader.text(site.page("/", html(body)))
    places = [page.index(piece) for piece in ("before", ARRIVED, "between", "outer", "nested", "after")]
    assert places == sorted(places)
    assert f'href="{other}/next"' in page
    assert "tracker" not in page


async def test_a_frameset_becomes_a_body(reader, site):
    site.page("/left", html("<p>left</p>"))
    site.page("/right", html("<p>right</p>"))
    url = site.page("/", "<frameset cols='30%,*'><frame src=left><frame src=right></frameset>")
    assert LexborHTMLParser(await reader.text(url)).body.text() == "leftright"


async def test_what_no_reader_can_see_is_left_out_but_not_what_a_click_opens(server, site):
    sentence = "the gate closes at nine, and the last boat leaves ten minutes earlier."
    body = f"""<style>.off {{ display: none }} .hidden {{ display: block }} .tip {{ visibility: hidden }}
        .away {{ position: absolute; left: -9999px }}</style><p>{PROSE * 5}</p>
        <div><p class=off>LEAK saved</p><div class='off panel'>LEAK {PROSE[::-1] * 3}</div><p class=tip>LEAK</p>
          <p class=away>LEAK</p><form class=off><input name=parentElement>LEAK</form><p class=hidden>KEPT</p></div>
        <div><button>Close</button><p class='off panel'>LEAK: {sentence}</p><p>KEPT: {sentence}</p></div>
        <div class=off role=tabpanel>KEPT <span class=off>LEAK</span></div>
        <div><a href=#fares>Fares</a></div><p></p><div><p id=fares class=off>KEPT</p></div>
        <div><h3 style='cursor: pointer'>Dogs?</h3><p class='off answer'>KEPT</p></div>"""
    markdown = (await server.read(site.page("/", html(body)), prefer_fast=False, content="full"))["markdown"]
    assert (markdown.count("LEAK"), markdown.count("KEPT")) == (0, 5)


async def test_a_query_keeps_the_encoding_of_its_page(reader, site):
    page = html("<a href='/s?q=港'>Search</a>", head="<meta charset=gbk>").encode("gbk")
    assert "/s?q=%B8%DB" in await reader.text(site.page("/", page, "text/html"))


async def test_images_media_and_fonts_are_not_fetched(reader, site):
    body = (
        "<style>@font-face { font-family: f; src: url(/font) } p { font-family: f; background: url(/back) }</style>"
        f"<p>{PROSE}</p><img src=/photo onerror='this.remove()'><video src=/film autoplay></video>"
    )
    assert 'src="/photo"' in await reader.text(site.page("/", html(body)))
    assert site.paths == ["/"]
    assert "Headless" not in str(site.requests[0].headers)


async def test_an_oversized_page_is_refused(reader, site, monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_HTML_BYTES", 10_000)
    for text in ("a" * 11_000, "灯" * 4_000):
        assert (await failure(reader.get(site.page("/", html(text))))).code is ErrorCode.TOO_LARGE


async def test_a_document_that_forbids_scripts_is_read(reader, site):
    url = site.page(
        "/", article("Locked"), headers={"Content-Security-Policy": "sandbox; default-src 'none'"}
    )
    assert PROSE in await reader.text(url, enhanced=True)


async def test_a_forms_control_names_do_not_hide_its_text(reader, site):
    controls = "".join(
        f"<input name={name}>" for name in ("nodeType", "childNodes", "matches", "getAttribute")
    )
    assert PROSE in await reader.text(site.page("/", html(f"<form id=f>{controls}<p>{PROSE}</p></form>")))
