"""Hits arrive whole, in one shape, and within the budget."""

from datetime import UTC, datetime, timedelta

import pytest

from crawl_mcp.answer.budget import CONTEXT_BUDGET, text_bytes
from tests.support.engines import hit, hits
from tests.support.site import PROSE, article

URL = "https://example.com/a%20b%2Fc+d?x=1%262&y=%25"
TEXT = "Vec<T> & the <b> tag, a=1&copy=2, &lt; 潮汐 👩‍🔬"


def only(engines, name, kind, found):
    for engine in engines.of(kind):
        engine.pages = []
    engines[name, kind].pages = [found]


@pytest.mark.parametrize(
    ("name", "kind", "link", "texts"),
    [
        *[(name, "text", "href", ("title", "body")) for name in ("duckduckgo", "startpage", "yahoo")],
        *[(name, "news", "url", ("title", "body")) for name in ("duckduckgo", "bing", "yahoo")],
        *[(name, "images", "image", ("title",)) for name in ("duckduckgo", "bing")],
        ("duckduckgo", "videos", "content", ("title", "description")),
    ],
)
async def test_urls_text_and_dates_are_undamaged(engines, server, name, kind, link, texts):
    only(engines, name, kind, [hit(1, url=URL, title=TEXT, body=TEXT)])
    result = await server.call(f"search_{kind}", query="vec")
    [found] = result.get("search_results", result)["results"]
    assert (found[link], found["engine"]) == (URL, name)
    assert {found[field] for field in texts} == {TEXT}
    if kind == "images":
        assert (found["width"], found["height"]) == (640, 480)
    if kind == "news":
        three_hours_ago = datetime.now(UTC) - timedelta(hours=3)
        expected = datetime(2026, 1, 1, tzinfo=UTC) if name == "duckduckgo" else three_hours_ago
        assert abs(datetime.fromisoformat(found["date"]) - expected) < timedelta(minutes=5)
        assert found["source"] == "The Example"


async def test_null_and_broken_fields_cost_nothing_else(engines, server):
    nulls = dict.fromkeys(("date", "excerpt", "image", "source"))
    found = [hit(1, raw=nulls), hit(2, raw={"url": None}), hit(3, raw={"excerpt": "<b>half</b> \ud83d pair"})]
    only(engines, "duckduckgo", "news", found)
    first, second = (await server.call("search_news", query="tides"))["results"]
    assert first == dict.fromkeys(("date", "body", "image", "source"), "") | {
        "title": "Title 1",
        "url": "https://example.com/1",
        "engine": "duckduckgo",
    }
    assert second["body"] == "half pair"

    only(engines, "duckduckgo", "videos", hits(3))
    videos = (await server.call("search_videos", query="tides"))["results"]
    assert [(video["embed_url"], video["images"], video["statistics"]) for video in videos] == [
        ("", {}, {"viewCount": 7})
    ] * 3


async def test_adverts_and_script_links_are_not_hits(engines, server):
    urls = ["https://www.google.com/aclk?x=1", "javascript:alert(1)", "https://www.google.com/maps"]
    only(engines, "startpage", "text", [hit(1, url=url) for url in urls])
    assert [found["href"] for found in (await server.call("search_text", query="maps"))["results"]] == urls[
        2:
    ]


async def test_books(engines, server):
    edition = {"title": "Le Phare", "publisher": ["Marée"], "isbn": ["9780000000002"], "cover_i": 9}
    work = {
        "author_name": ["A", "B"],
        "first_publish_year": 1927,
        "cover_i": 5,
        "editions": {"docs": [edition]},
    }
    bare = {"key": "OL2W", "author_name": None, "cover_i": -1}
    engines["openlibrary", "books"].pages = [[hit(1, raw=work), hit(2, raw=bare)]]
    first, second = (await server.call("search_books", query="lighthouse", max_results=5))["results"]
    assert first == {
        "title": "Le Phare",
        "author": "A, B",
        "publisher": "Marée",
        "info": "first published: 1927, ISBN: 9780000000002",
        "url": "https://openlibrary.org/works/OL1W",
        "thumbnail": "https://covers.openlibrary.org/b/id/9-M.jpg",
        "engine": "openlibrary",
    }
    assert (second["url"], second["author"], second["thumbnail"]) == (
        "https://openlibrary.org/works/OL2W",
        "",
        "",
    )
    [sent] = engines["openlibrary", "books"].requests
    assert (sent["q"], sent["limit"], sent["page"]) == ("lighthouse", "5", "1")


async def test_snippets_are_cut_before_hits_are_dropped(engines, server):
    only(engines, "duckduckgo", "text", [hit(number, body="潮" * 2000) for number in range(50)])
    result = await server.call("search_text", query="tides", max_results=50)
    assert CONTEXT_BUDGET.limit - 1000 < text_bytes(result) <= CONTEXT_BUDGET.limit
    assert result["count"] == 50
    assert "50 texts were cut" in result["trimmed"]


async def test_read_adds_passages_and_a_failed_page_keeps_its_snippet(engines, server, site, closed_site):
    filler = f"<h2>Weather</h2><p>{PROSE}</p>" * 200
    good = site.page(
        "/good", article("Light", f"{filler}<h2>Foghorn</h2><p>The foghorn sounds twice a minute.</p>")
    )
    urls = [good, site.url("/missing"), closed_site.page("/", article("Private")), site.url("/unread")]
    only(engines, "duckduckgo", "text", [hit(number, url=url) for number, url in enumerate(urls)])
    result = await server.call("search_text", query="foghorn", read=3)
    read, missing, private, unread = result["results"]
    assert "twice a minute" in read["passages"]
    assert len(read["passages"]) < read["total_chars"] / 4
    assert ("404" in missing["read_error"], missing["body"]) == (True, "Snippet 1")
    assert private["read_error_code"] == "blocked_address"
    assert not closed_site.requests
    assert set(unread) == {"title", "href", "body", "engine"}
    assert "passages" not in (await server.call("search_text", query="foghorn"))["results"][0]


async def test_reading_many_long_pages_stays_within_the_budget(engines, server, site):
    sections = "".join(f"<h2>Foghorn {n}</h2><p>Foghorn {n}: {PROSE}</p>" for n in range(100))
    site.page("*", article("Light", sections))
    only(engines, "duckduckgo", "news", [hit(n, url=site.url(f"/{n}"), body="x " * 2000) for n in range(20)])
    result = await server.call("search_news", query="foghorn", max_results=20, read=10)
    assert text_bytes(result) <= CONTEXT_BUDGET.limit
    assert [bool(found.get("passages")) for found in result["results"]] == [True] * 10 + [False] * 10
