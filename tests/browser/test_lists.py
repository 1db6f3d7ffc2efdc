import re

import pytest
from selectolax.lexbor import LexborHTMLParser

from crawl_mcp.browser import reading
from crawl_mcp.models import ExtractOptions
from tests.browser.pages import scripted
from tests.support.site import PROSE, html

ROWS = 60
PANE = "<div id=pane style='height: 300px; overflow: auto'>{}</div>"
# Each draws rows `first` to `last` in one of the ways that libraries use.
VIRTUAL_LISTS = {
    "positioned": (
        "<div id=list style='height: 3000px; position: relative'></div>",
        "list.innerHTML = rows.map(n => `<p style='position: absolute; margin: 0; height: 50px; top: ${n * 50}px'>"
        "${label(n)}</p>`).join('')",
    ),
    "recycled": (
        f"<div id=list style='height: 3000px; position: relative'>{'<p></p>' * 8}</div>",
        "rows.forEach(n => Object.assign(list.children[n % 8], {textContent: label(n), "
        "style: `position: absolute; margin: 0; height: 50px; transform: translateY(${n * 50}px)`}))",
    ),
    "spacer rows": (
        "<table cellspacing=0><tbody id=list></tbody></table>",
        "list.innerHTML = `<tr style='height: ${rows[0] * 50}px'></tr>` + "
        "rows.map(n => `<tr style='height: 50px'><td>${label(n)}</td></tr>`).join('') + "
        "`<tr style='height: ${(59 - rows.at(-1)) * 50}px'></tr>`",
    ),
}


def virtual_list(kind, label="'Berth ' + n"):
    markup, draw = VIRTUAL_LISTS[kind]
    script = f"""let label = n => {label};
        (pane.onscroll = () => {{
            const first = Math.min(Math.floor(pane.scrollTop / 50), {ROWS - 8});
            const rows = Array.from({{length: 8}}, (_, n) => first + n);
            {draw}
        }})()"""
    return scripted(script, f"<button>Sort</button>{PANE.format(markup)}")


def berths(text):
    return [int(number) for number in re.findall(r"Berth (\d+)", text)]


@pytest.mark.parametrize("kind", VIRTUAL_LISTS)
async def test_a_virtual_list_keeps_every_row_once_and_in_order(reader, site, kind):
    response = await reader.get(site.page("/", virtual_list(kind)), load_more=0)
    assert (berths(response.body.decode()), response.incomplete) == (list(range(ROWS)), None)


async def test_equal_rows_are_all_kept(reader, site):
    page = await reader.text(site.page("/", virtual_list("positioned", "'Berth ' + n % 2")), enhanced=True)
    assert berths(page) == [0, 1] * (ROWS // 2)


async def test_a_list_that_was_not_read_through_says_so(reader, site, monkeypatch):
    monkeypatch.setattr(reading, "USUAL_LIST_S", 0)
    assert "first rows" in (await reader.get(site.page("/", virtual_list("positioned")))).incomplete


async def test_a_tall_box_is_no_virtual_list(reader, site, monkeypatch):
    monkeypatch.setattr(reading, "USUAL_LIST_S", 0)
    page = html(f"<div style='height: 5000px'>{f'<p>{PROSE}</p>' * 30}</div>")
    assert (await reader.get(site.page("/", page))).incomplete is None


async def test_rows_from_before_a_sort_are_not_mixed_in(server, site):
    page = virtual_list("positioned").replace(
        "<button>", "<button onclick=\"label = n => 'Berth ' + (100 + n); pane.onscroll()\">"
    )
    steps = [{"action": "scroll"}, {"action": "click", "target": "Sort"}]
    shown = await server.call("browse_page", url=site.page("/", page), actions=steps)
    assert berths(shown["markdown"]) == list(range(152, 160))
    assert "scroll" in shown["incomplete"]


ADD_TEN = """let count = 0;
    const add = () => {
        for (let n = 0; n < 10 && count < 30; n++) {
            list.insertAdjacentHTML('beforeend', `<p style='height: 150px'>Berth ${count++}</p>`);
        }
        if (count == 30) more.remove();
    };
    const load = () => fetch('/part?' + count).then(add);
    add();"""
ON_SCROLL = "new IntersectionObserver(([seen]) => seen.isIntersecting && load()).observe(more);"
FEEDS = {
    "button": ("<a id=more href=/next>Mehr laden</a>", "more.onclick = () => (load(), false)"),
    "scroll": ("<div id=more>&nbsp;</div>", ON_SCROLL),
    "dropping old rows": (
        "<div id=more>&nbsp;</div>",
        ON_SCROLL
        + "new MutationObserver(() => { while (list.children.length > 14) list.firstChild.remove() })"
        ".observe(list, {childList: true})",
    ),
}


@pytest.mark.parametrize(
    ("feed", "limit", "rows"),
    [
        ("button", 1, 20),
        ("button", 9, 30),
        ("scroll", 1, 20),
        ("scroll", 2, 30),
        ("dropping old rows", 9, 30),
    ],
)
async def test_more_is_loaded_up_to_the_limit_and_the_end_is_told(reader, site, feed, limit, rows):
    trigger, script = FEEDS[feed]
    site.page("/part", "{}")
    url = site.page("/", scripted(ADD_TEN + script, f"<div id=list></div>{trigger}"))
    response = await reader.get(url, load_more=limit)
    assert berths(response.body.decode()) == list(range(rows))
    assert (response.more_loads, response.incomplete is None) == (rows // 10 - 1, rows == 30)


@pytest.mark.parametrize("script", [FEEDS["button"][1].replace("load()", "fetch('/broken')"), ""])
async def test_a_button_that_brings_nothing_is_not_the_end(reader, site, script):
    site.page("/broken", "", status=500)
    url = site.page("/", scripted(ADD_TEN + script, f"<div id=list></div>{FEEDS['button'][0]}"))
    response = await reader.get(url, load_more=3)
    assert (response.url, response.more_loads) == (url, 0) and response.incomplete


@pytest.mark.parametrize(("limit", "pages"), [(1, 2), (9, 3)])
async def test_a_pager_without_urls_gives_each_of_its_pages(reader, site, limit, pages):
    script = (
        "let n = 0; (next.onclick = () => { list.textContent = 'Berth ' + n++; next.disabled = n == 3 })()"
    )
    url = site.page(
        "/", scripted(script, "<p id=list></p><div class=pager><button id=next>Next</button></div>")
    )
    response = await reader.get(url, load_more=limit)
    assert berths(b"".join((*response.earlier_bodies, response.body)).decode()) == list(range(pages))
    assert (response.incomplete is None) == (pages == 3)


async def test_a_crawl_gets_the_links_that_scrolling_adds(reader, site):
    script = "const load = () => more.innerHTML = '<a href=/second>Second</a>';" + ON_SCROLL
    url = site.page("/", scripted(script, f"<p style='height: 3000px'>{PROSE}</p><div id=more>&nbsp;</div>"))
    page = await reader.text(url, extract=ExtractOptions(list_links=True))
    assert LexborHTMLParser(page).css_first("a[href='/second']")


@pytest.mark.parametrize(
    ("feed", "length", "rows"), [("scroll", 30, 30), ("scroll", 90, 40), ("dropping old rows", 90, 40)]
)
async def test_an_ordinary_read_loads_a_little_more_and_tells_if_more_remains(
    reader, site, feed, length, rows
):
    trigger, script = FEEDS[feed]
    site.page("/part", "{}")
    page = scripted(ADD_TEN.replace("30", str(length)) + script, f"<div id=list></div>{trigger}")
    response = await reader.get(site.page("/", page))
    assert berths(response.body.decode()) == list(range(rows))
    assert ("enhanced=true" in (response.incomplete or "")) == (rows < length)


@pytest.mark.parametrize(
    "layout",
    ["<article><h1>Tides</h1>{}</article><div id=more></div>", "{}<div id=more class=ad-slot></div>"],
    ids=["the next article", "an advert"],
)
async def test_an_ordinary_read_does_not_scroll_for_what_is_not_content(reader, site, layout):
    body = layout.format(f"<p style='height: 3000px'>{PROSE}</p>")
    response = await reader.get(
        site.page("/", scripted("const load = () => fetch('/part');" + ON_SCROLL, body))
    )
    assert "/part" not in site.paths and response.incomplete is None
