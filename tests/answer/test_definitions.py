"""Definitions: which of many alike comes first, and how many fit in an answer."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawl_mcp.answer.budget import text_bytes
from crawl_mcp.answer.definitions import defined_names, name_words
from crawl_mcp.answer.sections import Section
from crawl_mcp.answer.view import View
from tests.answer.showing import show_pages
from tests.answer.test_structure import FILLER, ask, page_of

TRIMS = "".join(
    f"**--trim{n}**\n\nTrims the sail, e.g. in a wind of {n} knots from any side. {FILLER * 10}End{n}.\n\n"
    for n in range(60)
)


def terms_in(markdown):
    return re.findall(r"\*\*(-.+?)\*\*", markdown)


@pytest.mark.parametrize(
    ("name", "names"),
    [
        ("-m, --max-time <seconds>", ["-m", "--max-time"]),
        ("work_mem (integer)", ["work_mem"]),
        ("QuerySet.exists(some_argument)", ["QuerySet", "exists"]),
        ("SSLProtocol Directive", ["SSLProtocol"]),
        ("Well-known URLs and HTTP (a note)", []),
        ("GET /boats/{boat_id}: Show a boat", []),
    ],
)
def test_a_heading_defines_the_names_that_prose_would_not_have(name, names):
    assert defined_names(Section((name,), 0)) == names


def test_an_endpoint_is_named_by_its_summary_first():
    section = Section(("PUT /boats/{boat_id}/crew: Hire a sailor",), 0)
    assert name_words(section) == ["hire", "sailor", "put", "boats", "crew"]


@pytest.mark.parametrize("option", ["--port", "--starboard"])
def test_an_example_that_matches_the_query_lifts_the_option_that_it_uses(option):
    markdown = (
        "## Options\n\n**--port**\n\nTurns the boat.\n\n**--starboard**\n\nTurns the boat.\n\n"
        f"## Examples\n\nTurn away from a reef:\n\n    steer {option}\n"
    )
    assert terms_in(ask("turn away from a reef", markdown)["markdown"])[0] == option


def test_the_best_definitions_are_whole_and_the_rest_are_marked_as_brief():
    shown = ask("trim the sail", TRIMS)["markdown"].split("## ")[1:]
    whole = ["End" in each for each in shown]
    assert whole[0] and whole == sorted(whole, reverse=True)
    assert len(shown) > 20 and all(each.rstrip().endswith("any side. …") for each in shown[sum(whole) :])


def test_room_that_is_left_goes_to_the_rest_of_brief_definitions():
    markdown = ask("trim the sail", TRIMS[: TRIMS.index("**--trim9**")])["markdown"]
    assert markdown.count("End") == 9 and "…" not in markdown


@given(st.integers(200, 9000), st.booleans())
def test_definitions_fit_their_room_and_come_once(max_chars, one_site):
    view = View(max_chars, "trim the sail to take up room", one_site=one_site)
    (entry,) = show_pages([page_of(TRIMS)], view)
    terms = terms_in(entry["markdown"])
    assert terms and len(terms) == len(set(terms)) == len(entry["citations"])
    assert len(entry["markdown"]) <= max_chars and (not one_site or text_bytes(entry) <= view.site_bytes)
