import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawl_mcp.answer.blocks import split_blocks
from crawl_mcp.answer.budget import fair_shares, text_bytes, wire_bytes
from crawl_mcp.answer.view import View
from crawl_mcp.models import Document, Page
from tests.answer.showing import show_pages

PIECES = [
    "# Title\n",
    "## Part\n\n",
    "\n",
    "\n\n",
    "```\n",
    "word ",
    "灯塔。",
    '"\\',
    "| a |\n",
    "😀",
    "\r\n",
    "\x01",
]
TEXTS = st.lists(st.tuples(st.sampled_from(PIECES), st.integers(1, 40)), min_size=1, max_size=30).map(
    lambda runs: "".join(piece * times for piece, times in runs)
)


def page_of(markdown, url="https://a.example/", **document):
    return Page(url, url, 200, "text/html", "fast_extract", document=Document(markdown, "Title", **document))


def shown(markdown, **view):
    return show_pages([page_of(markdown)], View(**view))[0]


def pieces_of(markdown, **view):
    piece = {"next_offset": 0}
    while "next_offset" in piece:
        piece = shown(markdown, offset=piece["next_offset"], **view)
        assert piece["markdown"]
        yield piece


@given(TEXTS)
def test_blocks_join_to_the_whole(markdown):
    assert "".join(markdown[block.start : block.end] for block in split_blocks(markdown)) == markdown


@given(TEXTS, st.integers(20, 400) | st.just(1))
def test_pieces_keep_to_max_chars_and_join_to_the_whole(markdown, max_chars):
    markdown = markdown[: 60 * max_chars]
    pieces = [piece["markdown"] for piece in pieces_of(markdown, max_chars=max_chars)]
    assert "".join(pieces) == markdown and max(map(len, pieces)) <= max_chars


@given(TEXTS)
def test_pieces_keep_to_the_byte_budget_and_join_to_the_whole(markdown):
    pieces = list(pieces_of(markdown * 6, reserved=34_000))
    assert "".join(piece["markdown"] for piece in pieces) == markdown * 6
    assert max(map(text_bytes, pieces)) <= 4000


@given(
    st.lists(TEXTS, min_size=1, max_size=12),
    st.sampled_from([None, "word title 灯塔", "absent"]),
    st.booleans(),
)
def test_any_pages_fit_the_budget_together(markdowns, query, one_site):
    pages = [page_of(markdown * 3) for markdown in markdowns]
    entries = show_pages(pages, View(query=query, one_site=one_site, reserved=30_000))
    assert text_bytes(entries) <= 8000
    assert len(entries) == len(pages) or (query and one_site)


@given(TEXTS, st.integers(100, 600))
def test_passages_keep_to_max_chars(markdown, max_chars):
    assert len(shown(markdown, query="word 灯塔 part", max_chars=max_chars)["markdown"]) <= max_chars


@given(st.lists(st.integers(0, 1000), max_size=9), st.integers(0, 4000))
def test_shares_use_the_room_and_nobody_cut_gets_less_than_another(needs, room):
    shares = fair_shares(needs, room)
    assert sum(shares) == min(room, sum(needs))
    assert all(share == need or share >= max(shares) - 1 for share, need in zip(shares, needs, strict=True))


@pytest.mark.parametrize("unit", ["word ", "灯塔。", '"\n', "😀"])
def test_max_chars_zero_stays_under_the_event_limit(unit):
    piece = shown(unit * 600_000, max_chars=0)
    assert 900_000 < wire_bytes(piece) < 2**20 and piece["next_offset"]


def test_cuts_fall_between_blocks_and_before_headings():
    code = "```\n" + "x = 1\n\n# not a heading\n" * 3 + "```\n\n"
    blocks = ["Opening words. " * 4 + "\n\n", "## Code\n\n" + code, "## End\n\n" + "Closing words. " * 4]
    assert [piece["markdown"] for piece in pieces_of("".join(blocks), max_chars=100)] == blocks


def test_the_outline_points_at_headings_and_drops_the_deepest_first():
    markdown = "".join(f"## Part {n}\n\n" + "### Detail\n\nSome words here.\n\n" * 300 for n in range(12))
    outline = shown(markdown)["outline"]
    assert all(markdown.startswith(entry["heading"], entry["offset"]) for entry in outline)
    assert sum(entry["heading"].startswith("## ") for entry in outline) == 12
    assert text_bytes(outline) <= 4000


def test_short_pages_hand_their_share_to_long_ones():
    entries = show_pages(
        [page_of("Short."), page_of("Long one.\n\n" * 9000), page_of("Long two.\n\n" * 9000)], View()
    )
    assert entries[0]["markdown"] == "Short." and "next_offset" not in entries[0]
    assert all(text_bytes(entry) > 18_000 for entry in entries[1:])


def test_hundreds_of_pages_keep_their_entries_within_the_budget():
    entries = show_pages([page_of("Some words. " * 500) for _ in range(230)], View())
    assert len(entries) == 230 and text_bytes(entries) <= 38_000
    assert all("next_offset" in entry for entry in entries) and "offset=" in entries[0]["note"]


@pytest.mark.parametrize("fragment", ["known", "second-part", "Second%20Part"])
def test_a_fragment_starts_at_its_section(fragment):
    page = page_of(
        "# First\n\nOne.\n\n## Second part\n\nTwo.", f"https://a.example/#{fragment}", anchors={"known": 15}
    )
    (entry,) = show_pages([page], View())
    assert (entry["markdown"], entry["offset"]) == ("## Second part\n\nTwo.", 15)


def test_an_unknown_fragment_says_so():
    (entry,) = show_pages([page_of("Text.", "https://a.example/#gone")], View())
    assert entry["markdown"] == "Text." and "#fragment" in entry["note"]


def test_a_site_shows_its_boilerplate_once_and_offsets_still_hold():
    menu, footer, recurring = (
        "[A](/a) [B](/b) [C](/c)\n\n",
        "Kept by the harbour trust.",
        "New in version 2.\n\n",
    )
    markdowns = [
        f"{menu}# Page {n}\n\n{recurring}Own text {n}.\n\nMore of {n}.\n\n{footer}" for n in range(3)
    ]
    entries = show_pages(list(map(page_of, markdowns)), View(one_site=True))
    assert entries[0]["markdown"] == markdowns[0]
    assert entries[2]["markdown"] == f"# Page 2\n\n{recurring}Own text 2.\n\nMore of 2.\n\n"
    cut = show_pages(list(map(page_of, markdowns)), View(max_chars=45, one_site=True))[2]
    assert markdowns[2][cut["next_offset"] :].startswith("More of 2.")


def test_pages_with_the_same_text_are_not_emptied():
    entries = show_pages([page_of(f"# Page {n}\n\nThe same notice.") for n in range(4)], View(one_site=True))
    assert all("The same notice." in entry["markdown"] for entry in entries)
