from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawl_mcp.answer.budget import CONTEXT_BUDGET, Budget, text_bytes
from crawl_mcp.errors import ErrorCode
from crawl_mcp.search.advice import SearchSetup, advice_for
from crawl_mcp.search.dates import iso_date
from crawl_mcp.search.hits import FIELDS, LINK_FIELD, merge, rank
from crawl_mcp.search.query import SearchRequest
from crawl_mcp.search.regions import parse_region
from crawl_mcp.tools.search_results import within_budget


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *[(text, "2026-01-10T09:00:00+00:00") for text in ("3 hours ago", "3h", "vor 3 Stunden", "3 小时前")],
        *[(text, "2026-01-09T12:00:00+00:00") for text in ("a day ago", "· 1 day ago", "il y a 1 jour")],
        ("1767225600", "2026-01-01T00:00:00+00:00"),
        *[(text, text) for text in ("03/04/2026", "3 Jan", "3 часа назад", "2026年", "")],
    ],
)
def test_dates(text, expected):
    assert iso_date(text, datetime(2026, 1, 10, 12, tzinfo=UTC)) == expected


@pytest.mark.parametrize(
    ("code", "spellings"),
    [
        ("us-en", "US-EN en_US en us"),
        ("uk-en", "en-GB gb-en uk"),
        ("cn-zh", "zh-CN zh"),
        ("tw-tzh", "zh-TW tw-zh"),
    ],
)
def test_regions_as_people_type_them(code, spellings):
    assert {parse_region(typed).code for typed in spellings.split()} == {code}


ANY_TEXT = st.text(st.characters(exclude_categories=()), max_size=20)
VALUES = (
    st.none()
    | st.integers()
    | ANY_TEXT
    | ANY_TEXT.map("https://example.com/{}".format)
    | ANY_TEXT.map("http://{}".format)
)


@given(st.sampled_from(list(FIELDS)), st.data())
def test_whatever_an_engine_sends_becomes_whole_hits(kind, data):
    found = data.draw(st.lists(st.fixed_dictionaries(dict.fromkeys(FIELDS[kind], VALUES)), max_size=3))
    ranking = rank(kind, "one", found)
    merged = merge([ranking, rank(kind, "two", found)])
    assert merged == list(ranking.values())
    assert text_bytes(merged)  # can be sent as UTF-8
    assert all(
        list(hit) == [*FIELDS[kind], "engine"] and hit[LINK_FIELD[kind]].startswith("http") for hit in merged
    )


@given(st.lists(st.tuples(st.integers(0, 400), st.integers(0, 3000)), max_size=40), st.sampled_from('a"潮'))
def test_the_budget_holds_and_keeps_the_best_hits_with_their_urls_whole(sizes, letter):
    results = [{"href": "u" * url, "body": letter * body} for url, body in sizes]
    whole = {"count": len(results), "results": results}
    shown = within_budget(whole, Budget(8000))
    assert text_bytes(shown) <= 8000
    assert ("trimmed" in shown) == (text_bytes(whole) > 8000)
    assert [hit["href"] for hit in shown["results"]] == [hit["href"] for hit in results[: shown["count"]]]
    assert shown["count"] >= min(len(results), 9)


def test_hits_are_dropped_before_the_entries_of_downloads():
    entries = {"results": [{"url": "u" * (CONTEXT_BUDGET.limit // 125)}] * 100}
    shown = within_budget({"search_results": entries | {"count": 100}, "download_results": entries})
    assert len(shown["download_results"]["results"]) == 100
    assert 10 <= shown["search_results"]["count"] < 100
    assert text_bytes(shown) <= CONTEXT_BUDGET.limit


@pytest.mark.parametrize("code", [ErrorCode.SEARCH_BLOCKED, ErrorCode.TIMEOUT, ErrorCode.BROKEN_RESPONSE])
def test_advice_never_asks_for_what_is_already_set(code):
    query = SearchRequest("text", "tides")
    assert "set CRAWL_MCP_" in advice_for(code, query, ["yahoo"], SearchSetup(False, None))
    assert "set " not in advice_for(code, query, ["searxng", "yahoo"], SearchSetup(True, "DDGS_PROXY"))
    assert "PROXY" not in advice_for(code, query, ["searxng"], SearchSetup(True, None))
