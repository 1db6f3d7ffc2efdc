"""The tool, through a real client and a real site."""

import json

import pytest
from aiohttp import web

from crawl_mcp.answer.budget import CONTEXT_BUDGET
from crawl_mcp.tools.extract import EXTRACT_TOOL
from tests.support.site import article, html, serve_site

MENU = (
    "<nav><ul>" + "".join(f"<li><a href='/m{n}'>Department {n}</a></li>" for n in range(30)) + "</ul></nav>"
)


def card(n):
    return (
        f"<li class=card><a href='/lamp/{n}'><img src='/{n}.jpg'></a><h3><a href='/lamp/{n}'>Lamp {n}</a></h3>"
        f"<p>Burns for {n} hours.</p><del>€90,00</del> <b class=price>€{n},50</b></li>"
    )


def listing(numbers, after=""):
    return html(f"{MENU}<main><h1>Lamps</h1><ul id=lamps>{''.join(map(card, numbers))}</ul>{after}</main>")


def serve_pages(site, pages):
    for number, numbers in enumerate(pages, 1):
        link = f"<a href='/page/{number + 1}'>Next</a>" if number < len(pages) else ""
        site.page(f"/page/{number}", listing(numbers, link))
    return site.url("/page/1")


def titles(result):
    return [record["title"] for record in result["records"]]


def lamps(numbers):
    return [f"Lamp {n}" for n in numbers]


async def test_one_page_gives_its_items_and_says_that_more_follow(server, site):
    result = await server.call("extract_data", url=serve_pages(site, [range(1, 5), range(5, 9)]))
    assert (result["kind"], result["count"], result["complete"]) == ("items", 4, False)
    assert result["next_page_url"] == site.url("/page/2")
    assert result["records"][0] == {
        "title": "Lamp 1",
        "url": site.url("/lamp/1"),
        "text": "Burns for 1 hours.\n~~€90,00~~ €1,50",
        "price": "1.50",
        "currency": "EUR",
        "image": site.url("/1.jpg"),
    }
    assert (await server.read(site.url("/page/1")))["next_page_url"] == site.url("/page/2")


async def test_pages_are_followed_without_repeats_to_a_last_page_of_one(server, site):
    url = serve_pages(site, [range(1, 5), range(4, 9), [9]])
    result = await server.call("extract_data", url=url, pages=10)
    assert titles(result) == lamps(range(1, 10))
    assert (result["complete"], result["pages_read"]) == (True, 3)
    assert "next_page_url" not in result
    assert "1 repeats" in result["note"]


async def test_a_page_that_fails_keeps_the_earlier_records(server, site):
    url = serve_pages(site, [range(1, 5), range(5, 9)])
    site.page("/page/2", "Gone", status=404)
    result = await server.call("extract_data", url=url, pages=5)
    assert (result["success"], result["count"], result["complete"]) == (True, 4, False)
    assert "404" in result["incomplete"]
    assert result["next_page_url"] == site.url("/page/2")


async def test_a_pager_that_never_ends_is_left_once_it_adds_nothing(server, site):
    async def same_every_time(request):
        link = f"<a href='?page={int(request.query.get('page', 1)) + 1}'>Next</a>"
        return web.Response(text=listing(range(4), link), content_type="text/html")

    result = await server.call("extract_data", url=site.handle("/lamps", same_every_time), pages=50)
    assert (result["count"], result["complete"], len(site.requests)) == (4, False, 2)


async def test_offsets_give_every_record_once_and_whole(server, site):
    url = serve_pages(site, [range(start, start + 150) for start in range(1, 750, 150)])
    found, offset = [], 0
    while offset is not None:
        result = await server.call("extract_data", url=url, pages=5, offset=offset)
        assert (
            len(json.dumps(result, ensure_ascii=False, separators=(",", ":")).encode())
            <= CONTEXT_BUDGET.limit
        )
        assert result["complete"] == ("next_offset" not in result)
        found += titles(result)
        offset = result.get("next_offset")
    assert found == lamps(range(1, 751))
    assert len(site.requests) == 5
    assert (await server.call("extract_data", url=url, pages=5, max_chars=0))["count"] == 750


async def test_a_record_over_the_budget_comes_alone_and_whole(server, site):
    url = site.page("/big.csv", f"name,text\na,{'x' * 200_000}\nb,short\n", "text/csv")
    result = await server.call("extract_data", url=url)
    assert (result["records"], result["next_offset"]) == ([{"name": "a", "text": "x" * 200_000}], 1)


async def test_headers_follow_the_pages_of_one_origin_only(server, site):
    async with serve_site() as other:
        other.page("/page/3", listing(range(9, 13)))
        url = serve_pages(site, [range(1, 5), range(5, 9)])
        site.page("/page/2", listing(range(5, 9), f"<a rel=next href='{other.url('/page/3')}'>Next</a>"))
        result = await server.call("extract_data", url=url, pages=3, headers={"X-Key": "k"})
        assert result["count"] == 12
        assert [request.headers.get("X-Key") for request in site.requests + other.requests] == [
            "k",
            "k",
            None,
        ]


async def test_failures_are_those_of_any_read(server, site, closed_site):
    closed = await server.call("extract_data", url=closed_site.page("/", listing(range(5))))
    assert (closed["success"], closed["error_code"], closed["records"]) == (False, "blocked_address", [])
    assert not closed_site.requests
    login = site.page("/login", html("<h1>Sign in</h1><form><input type=password></form>", "Sign in"))
    assert (await server.call("extract_data", url=login))["error_code"] == "login_wall"


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"selector": ".absent"}, "selector_unmatched"),
        ({"selector": "li["}, "invalid_argument"),
        ({"selector": "li", "fields": {"name": "h3["}}, "invalid_argument"),
    ],
)
async def test_a_bad_selector_is_named(server, site, arguments, code):
    result = await server.call("extract_data", url=site.page("/", listing(range(5))), **arguments)
    assert (result["success"], result["error_code"]) == (False, code)


async def test_a_page_with_no_records_says_so(server, site):
    result = await server.call("extract_data", url=site.page("/", article("Tides", links=["/a", "/b", "/c"])))
    assert (result["success"], result["count"]) == (True, 0)
    assert "no records" in result["note"]


async def test_a_list_that_scripts_build_is_read_in_the_browser(server, site):
    script = f"<script>lamps.innerHTML = {json.dumps(''.join(map(card, range(5))))}</script>"
    result = await server.call("extract_data", url=site.page("/", listing([], script)))
    assert titles(result) == lamps(range(5))


def test_the_tool_is_described_in_1500_bytes():
    described = [EXTRACT_TOOL.description, EXTRACT_TOOL.arguments.input_schema()]
    assert len(json.dumps(described, separators=(",", ":"))) <= 1500


def growing(trigger):
    """Three batches of 8 lamps, the first in the markup."""
    batches = json.dumps(["".join(map(card, range(start, start + 8))) for start in (8, 16)])
    script = f"""<style>li {{ height: 200px }}</style><script>const batches = {batches};
    function more() {{
      if (batches.length) lamps.insertAdjacentHTML("beforeend", batches.shift());
      if (!batches.length) document.querySelector("button")?.remove();
    }}</script>"""
    return listing(range(8), script + trigger)


@pytest.mark.parametrize(
    "trigger",
    [
        "<button onclick=more()>Load more</button>",
        "<script>onscroll = () => scrollY + innerHeight > document.body.scrollHeight - 50 && more()</script>",
    ],
)
async def test_load_more_and_endless_scroll_count_as_pages(server, site, trigger):
    url = site.page("/", growing(trigger))
    first = await server.call("extract_data", url=url)
    assert (first["count"], first["complete"]) == (8, False)
    whole = await server.call("extract_data", url=url, pages=9)
    assert (titles(whole), whole["complete"], whole["pages_read"]) == (lamps(range(24)), True, 3)


async def test_a_pager_with_no_urls_is_pressed(server, site):
    batches = json.dumps(["".join(map(card, range(start, start + 4))) for start in (4, 8)])
    pager = f"""<nav class=pagination><button>Next</button></nav><script>const batches = {batches};
    document.querySelector("button").onclick = ({{target}}) => {{
      lamps.innerHTML = batches.shift();
      target.disabled = !batches.length;
    }}</script>"""
    url = site.page("/", listing(range(4), pager))
    two = await server.call("extract_data", url=url, pages=2)
    assert (titles(two), two["complete"]) == (lamps(range(8)), False)
    whole = await server.call("extract_data", url=url, pages=9)
    assert (titles(whole), whole["complete"]) == (lamps(range(12)), True)
