"""What the real ddgs engines put on the wire for each filter, and which of them are left out."""

import json

import pytest

from crawl_mcp.tools.server import describe_tools


@pytest.fixture
def ask_all(engines, server):
    """The first request of every engine that a search reaches when none of them has a hit."""

    async def ask(kind, query="tides", status=200, **filters):
        for engine in engines.of(kind):
            engine.pages, engine.status = [], status
            engine.requests.clear()
        await server.call(f"search_{kind}", query=query, **filters)
        return {name: engines[name, kind].requests[0] for name in engines.asked(kind)}

    return ask


async def test_no_region_is_no_region_on_every_engine(ask_all):
    text = await ask_all("text", status=500)
    assert text["duckduckgo"]["l"] == text["duckduckgo"]["kl"] == "wt-wt"
    assert text["startpage"]["qsr"] == "all"
    assert text["yahoo"]["p"] == "tides"
    assert text["wikipedia"]["host"] == "en.wikipedia.org"
    news = await ask_all("news")
    assert news["duckduckgo"]["l"] == "wt-wt"
    assert not {"cc", "setlang"} & set(news["bing"])
    assert news["bing"]["first"] == "1"
    assert "lang" not in (await ask_all("books"))["openlibrary"]


async def test_a_region_reaches_each_engine_in_its_own_terms(ask_all):
    text = await ask_all("text", status=500, region="ja_JP")
    assert set(text) == {"duckduckgo", "startpage", "wikipedia"}
    assert text["duckduckgo"]["l"] == "jp-jp"
    assert text["startpage"]["qsr"] == "ja_JP"
    assert text["wikipedia"]["host"] == "ja.wikipedia.org"
    news = await ask_all("news", region="uk-en")
    assert set(news) == {"duckduckgo", "bing"}
    assert (news["duckduckgo"]["l"], news["bing"]["cc"], news["bing"]["setlang"]) == ("uk-en", "gb", "en")
    for kind in ("images", "videos"):
        sent = await ask_all(kind, region="cn-zh")
        assert {name: params["l"] for name, params in sent.items()} == {"duckduckgo": "cn-zh"}
    assert (await ask_all("books", region="fr-fr"))["openlibrary"]["lang"] == "fr"


@pytest.mark.parametrize(
    ("typed", "duckduckgo", "startpage"),
    [
        ("vn-vi", "vn-en", "vi_VN"),
        ("he", "il-en", "he_IL"),
        ("nb-NO", "no-no", "no_NO"),
        ("uk-en", "uk-en", "en-GB_GB"),
    ],
)
async def test_regions_that_engines_name_differently(ask_all, typed, duckduckgo, startpage):
    text = await ask_all("text", region=typed)
    assert (text["duckduckgo"]["kl"], text["startpage"]["qsr"]) == (duckduckgo, startpage)


async def test_a_query_too_long_for_duckduckgo_goes_elsewhere(ask_all, server):
    assert "duckduckgo" in await ask_all("text", query="x" * 499)
    assert set(await ask_all("text", query="x" * 500)) == {"startpage", "yahoo"}
    result = await server.call("search_videos", query="x" * 500)
    assert result["error"].endswith("at most 499 characters. Shorten the query.")


@pytest.mark.parametrize("title", ["It", "三体"])
async def test_a_short_book_query_is_a_title(ask_all, title):
    assert (await ask_all("books", query=title))["openlibrary"]["title"] == title


@pytest.mark.parametrize(
    ("level", "duckduckgo", "images", "startpage"), [("on", "1", "1", "heavy"), ("off", "-2", "-1", "none")]
)
async def test_safesearch(ask_all, level, duckduckgo, images, startpage):
    text = await ask_all("text", status=500, safesearch=level)
    assert set(text) == {"duckduckgo", "startpage"}
    assert (text["duckduckgo"]["kp"], text["startpage"]["qadf"]) == (duckduckgo, startpage)
    for kind, value in (("news", duckduckgo), ("images", images), ("videos", duckduckgo)):
        sent = await ask_all(kind, safesearch=level)
        assert {name: params["p"] for name, params in sent.items()} == {"duckduckgo": value}


async def test_timelimit(ask_all):
    text = await ask_all("text", status=500, timelimit="Week")
    assert set(text) == {"duckduckgo", "startpage", "yahoo"}
    assert text["duckduckgo"]["df"] == text["startpage"]["with_date"] == text["yahoo"]["btf"] == "w"
    news = await ask_all("news", timelimit="m")
    assert (news["duckduckgo"]["df"], news["bing"]["qft"], news["yahoo"]["btf"]) == ("m", 'interval="9"', "m")
    assert set(await ask_all("news", timelimit="d")) == {"duckduckgo", "yahoo"}
    assert set(await ask_all("news", timelimit="y")) == {"duckduckgo"}
    images = await ask_all("images", timelimit="d")
    assert (images["duckduckgo"]["f"], images["bing"]["qft"]) == ("time:Day,,,,,", "filterui:age-lt1440")
    assert (await ask_all("videos", timelimit="y"))["duckduckgo"]["f"] == "publishedAfter:y,,,"


async def test_image_filters_go_only_where_they_are_applied(ask_all):
    for name, typed, expected in [
        ("size", "large", ",size:Large,,,,"),
        ("color", "grey", ",,color:Gray,,,"),
        ("type_image", "Photo", ",,,type:photo,,"),
        ("layout", "wide", ",,,,layout:Wide,"),
    ]:
        sent = await ask_all("images", **{name: typed})
        assert {engine: params["f"] for engine, params in sent.items()} == {"duckduckgo": expected}


async def test_a_query_is_never_a_command_or_a_parameter(ask_all):
    sent = await ask_all("text", query="\\frac  !important &kp=-2 潮汐")
    assert sent["duckduckgo"]["q"] == '"\\frac" "!important" &kp=-2 潮汐'
    assert sent["duckduckgo"]["kp"] == "-1"
    assert sent["startpage"]["query"] == "\\frac !important &kp=-2 潮汐"


async def test_bad_arguments_are_refused_before_any_request(engines, server):
    assert "us-en" in await server.refusal("search_text", query="tides", region="atlantis")
    assert "`query`" in await server.refusal("search_news", query="  ")
    assert "`timelimit`" in await server.refusal("search_videos", query="tides", timelimit="decade")
    assert not engines.tunnels


def test_the_descriptions_are_small_and_the_annotations_true():
    tools = {tool.name: tool for tool in describe_tools() if tool.name.startswith("search_")}
    assert sum(len(json.dumps([tool.description, tool.input_schema])) for tool in tools.values()) < 7500
    assert [name for name, tool in tools.items() if not tool.annotations.read_only_hint] == ["search_images"]
    common = ["query", "region", "safesearch", "timelimit", "max_results"]
    assert {name: list(tool.input_schema["properties"])[:6] for name, tool in tools.items()} == {
        "search_text": [*common, "read"],
        "search_news": [*common, "read"],
        "search_images": [*common, "size"],
        "search_videos": common,
        "search_books": ["query", "region", "max_results"],
    }
