import pytest
from pydantic import ValidationError

from crawl_mcp.deadline import Deadline
from crawl_mcp.search.query import SearchRequest
from crawl_mcp.services import open_services
from crawl_mcp.settings import Settings
from tests.support.engines import hit, hits


@pytest.fixture
async def server(start, searxng):
    """No address is open to callers, as the operator's own need not be."""
    return await start(searxng_url=f"{searxng.url}/search?q=", search_backends=["searxng"], allow_hosts=[])


async def test_every_kind(searxng, server):
    extra = {
        "publishedDate": "2026-01-01T00:00:00",
        "thumbnail": "//example.com/t",
        "resolution": "640 x 480",
        "length": 185.0,
        "iframe_src": "https://example.com/embed",
        "author": "A",
        "authors": ["A", "B"],
    }
    searxng.pages = [[hit(1, raw=extra)]]
    url = "https://example.com/1"
    for kind, expected in {
        "text": {"title": "Title 1", "href": url, "body": "Snippet 1", "engine": "searxng"},
        "news": {"url": url, "date": "2026-01-01T00:00:00", "source": "example.com"},
        "images": {"image": url, "thumbnail": "https://example.com/t", "width": 640, "height": 480},
        "videos": {"content": url, "duration": "0:03:05", "embed_url": extra["iframe_src"], "uploader": "A"},
        "books": {"url": url, "author": "A, B", "info": "first published: 2026. Snippet 1"},
    }.items():
        result = await server.call(f"search_{kind}", query="tides", max_results=1)
        assert result.get("search_results", result)["results"][0].items() >= expected.items()
    sources = [sent.get("categories") or sent["engines"] for sent in searxng.requests]
    assert sources == ["general", "news", "able", "able", "openlibrary"]
    assert {(sent["format"], sent["language"], sent["safesearch"]) for sent in searxng.requests} == {
        ("json", "all", "1")
    }


async def test_a_filter_goes_only_to_the_engines_that_apply_it(searxng, server):
    for filters, expected in [
        ({"region": "uk-en"}, {"language": "en-GB"}),
        ({"safesearch": "on"}, {"safesearch": "2"}),
        ({"timelimit": "w"}, {"time_range": "week"}),
    ]:
        await server.call("search_text", query="tides", **filters)
        assert searxng.requests[-1].items() >= (expected | {"engines": "able"}).items()
        assert "categories" not in searxng.requests[-1]
    result = await server.call("search_images", query="tides", color="red")
    assert (result["error_code"], "with color" in result["error"]) == ("no_engine", True)


async def test_a_query_is_never_a_command(searxng, server):
    await server.call("search_text", query="css :not !images <3 a:b")
    assert searxng.requests[0]["q"] == 'css ":not" "!images" "<3" a:b'


async def test_paging(searxng, server):
    searxng.pages = [hits(10), hits(10, start=10)]
    assert (await server.call("search_text", query="tides", max_results=15))["count"] == 15


async def test_an_empty_answer_fails_only_if_no_web_engine_gave_it(searxng, server):
    searxng.engines.append(searxng.engines[1] | {"name": "currency", "paging": False})
    searxng.unresponsive = [["able", "Suspended: CAPTCHA"]]
    for searxng.pages in ([hits(2)], [[]]):
        result = await server.call("search_text", query="one")
        assert (result["count"], "able: Suspended: CAPTCHA" in result["warning"]) == (
            len(searxng.pages[0]),
            True,
        )
    searxng.unresponsive.append(["plain", "timeout"])
    result = await server.call("search_text", query="two")
    assert result["error_code"] == "search_blocked"
    assert result["error"].endswith("Wait a minute and try again.")


@pytest.mark.parametrize(
    ("kind", "raw", "expected"),
    [
        (
            "news",
            {"metadata": "1767225600 | The Tide"},
            {"date": "2026-01-01T00:00:00+00:00", "source": "The Tide"},
        ),
        (
            "news",
            {"engine": "google news", "content": "The Tide / Yesterday"},
            {"date": "Yesterday", "source": "The Tide"},
        ),
        ("news", {"metadata": "World"}, {"date": "", "source": "example.com"}),
        ("videos", {"metadata": "Keeper | example.com"}, {"uploader": "Keeper"}),
        (
            "books",
            {
                "url": "https://openlibrary.org//works/OL1W",
                "publishedDate": "1927-05-05T00:00:00",
                "isbn": ["97"],
            },
            {
                "url": "https://openlibrary.org/works/OL1W",
                "info": "first published: 1927, ISBN: 97. Snippet 1",
            },
        ),
    ],
)
async def test_details_are_read_from_where_searxng_puts_them(searxng, server, kind, raw, expected):
    searxng.pages = [[hit(1, raw=raw)]]
    result = await server.call(f"search_{kind}", query="tides", region="no-no")
    assert result["results"][0].items() >= expected.items()
    assert searxng.requests[0]["language"] == "nb-NO"


async def test_bing_news_is_not_asked_for_periods_that_it_lacks(searxng, server):
    searxng.engines.append(searxng.engines[0] | {"name": "bing news"})
    for period in "dwy":
        await server.call("search_news", query="tides", timelimit=period)
    assert [sent["engines"] for sent in searxng.requests] == ["able", "able,bing news", "able"]


async def test_open_library_is_asked_for_books_before_searxng(searxng, start):
    result = await (await start(searxng_url=searxng.url)).call("search_books", query="tides")
    assert (result["engines"], searxng.requests) == (["openlibrary"], [])


async def test_an_instance_without_json_says_how_to_turn_it_on(searxng, server):
    searxng.status = 403
    assert "search.formats" in (await server.call("search_text", query="tides"))["error"]


async def test_it_comes_first_and_the_others_stand_in(searxng, engines, start):
    searxng.engines.pop()
    searxng.body = "<html>"
    server = await start(searxng_url=searxng.url.replace("//", "//me:pw@"))
    assert (await server.call("search_text", query="tides"))["results"][0]["engine"] != "searxng"
    assert searxng.site.requests[0].headers["Authorization"] == "Basic bWU6cHc="
    engines["openlibrary", "books"].pages = [hits(2)]
    books = await server.call("search_books", query="tides")
    assert (books["count"], books["engines"], "partial" in books) == (2, ["openlibrary"], False)


async def test_the_service_searches_and_probes_without_mcp(searxng, engines):
    engines["bing", "images"].status = 429
    async with open_services(Settings(searxng_url=searxng.url)) as services:
        results = await services.search.find(SearchRequest("books", "tides"), Deadline(30))
        probes = await services.search.probe(SearchRequest("images", "tides"))
    assert len(results.hits) == 10
    assert [(probe.engine, len(probe.hits), probe.error and probe.error.code) for probe in probes] == [
        ("searxng", 10, None),
        ("duckduckgo", 10, None),
        ("bing", 0, "search_blocked"),
    ]


@pytest.mark.parametrize(
    "settings", [{"search_backends": "google"}, {"search_backends": "searxng"}, {"searxng_url": "ftp://x"}]
)
def test_bad_settings_stop_the_start(settings):
    with pytest.raises(ValidationError):
        Settings(**settings)
