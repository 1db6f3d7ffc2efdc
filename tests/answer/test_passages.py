import re

import pytest

from crawl_mcp.answer.blocks import visible_text
from crawl_mcp.answer.candidates import find_candidates
from crawl_mcp.answer.excerpts import show_passages
from crawl_mcp.answer.view import View
from crawl_mcp.models import Document, Page
from tests.answer.showing import show_pages

CODE = "```python\n" + "".join(f"lamp.turn({n})\n\n" for n in range(150)) + "```"
TABLE = "| Port | Depth |\n|---|---|\n" + "".join(f"| harbour{n} | {n} |\n" for n in range(2000))
MANUAL = f"""# Manual

An overview of everything, where you can learn how it is all done.

## Strings

### str.removeprefix(text)

Gives a copy without that beginning.

### Clock.fromisoformat(text)

Parses a stamp.

## Machine

### cpu_count()

Tells the processors.

### Cancelling

A running job stops at its next step.

### Rotation

{CODE}

### Soundings

{TABLE}
## 灯塔

守塔人每天傍晚修剪灯芯。

## 码头

补给船只在风浪平静时靠岸，灯光会引导它。

## Café

Crème is served.
"""


def ask(query, markdown=MANUAL, **view):
    return show_pages([Page("https://a.example/", document=Document(markdown))], View(query=query, **view))[0]


@pytest.mark.parametrize(
    ("query", "path"),
    [
        ("how do I remove a prefix?", "Manual > Strings > str.removeprefix(text)"),
        ("removeprefix", "Manual > Strings > str.removeprefix(text)"),
        ("fromISOFormat", "Manual > Strings > Clock.fromisoformat(text)"),
        ("CPU count", "Manual > Machine > cpu_count()"),
        ("how many CPUs", "Manual > Machine > cpu_count()"),
        ("cpucount", "Manual > Machine > cpu_count()"),
        ("cancelled jobs", "Manual > Machine > Cancelling"),
        ("什么时候修剪灯芯？", "Manual > 灯塔"),
        ("ＣＲＥＭＥ", "Manual > Café"),
    ],
)
def test_the_best_passage_comes_first_under_its_path_and_offset(query, path):
    found, offset = re.match(r"## (.*) \(offset (\d+)\)\n", ask(query)["markdown"]).groups()
    assert found == path
    assert MANUAL[int(offset) :].lstrip("# ").startswith(path.rpartition(" > ")[2])


def test_little_else_is_returned():
    assert len(ask("what does cpu_count tell?")["markdown"]) < 100


def test_code_is_whole_where_it_fits_and_stays_fenced_where_it_does_not():
    assert CODE in ask("lamp turn")["markdown"]
    part = ask("lamp.turn 77", max_chars=500)["markdown"]
    assert "lamp.turn(77)" in part and part.count("```") == 2


def test_part_of_a_long_table_keeps_its_header():
    markdown = ask("harbour1500")["markdown"]
    assert "| Port | Depth |\n|---|---|\n" in markdown and "| harbour1500 | 1500 |" in markdown


def test_no_match_says_so_and_gives_the_outline():
    result = ask("what is a zeppelin?")
    assert result["markdown"] == "" and "Nothing" in result["note"]
    assert result["outline"][0] == {"heading": "# Manual", "offset": 0}


def test_words_that_the_page_lacks_are_named():
    assert ask("zeppelin processors")["note"] == "No passage mentions: zeppelin."


def test_text_beats_a_list_of_links_to_it():
    markdown = "## Contents\n\n- [Tide tables](/t)\n- [Tide gates](/g)\n\n## Water\n\nThe tide turns twice a day here."
    assert ask("tide", markdown)["markdown"].startswith("## Water")


def test_an_identifier_is_found_whatever_its_case():
    markdown = "## date.fromisoformat\n\nA date for a clock.\n\n## clock.fromisoformat\n\nTakes a stamp of any length."
    assert ask("Clock.fromISOFormat", markdown)["markdown"].startswith("## clock.fromisoformat")


def test_an_index_is_all_links_whatever_stands_between_them():
    assert visible_text("- [tide](/a), [[1]](/b)\n  - [ebb](/c) | [flood](/d_(e))\n").link_share == 1


def test_a_match_with_no_room_says_so():
    result = ask("cpu_count", max_chars=10)
    assert result["markdown"] == "" and "`max_chars`" in result["note"]


@pytest.mark.parametrize(
    ("searched", "query", "similarity", "verdict"),
    [
        (2, "lamp oil", 0.3, "loosely"),
        (500, "lamp oil", 0.3, "Nothing"),
        (500, "lamp oil", 0.38, "loosely"),
        (500, "lamp oil", 0.6, ""),
        (500, "lamp zeppelin", 0.43, "Nothing"),
    ],
)
def test_a_large_site_or_one_that_lacks_a_word_needs_a_closer_passage(searched, query, similarity, verdict):
    pages = [Page(f"https://a.example/{word}", document=Document(f"The {word}.")) for word in ("lamp", "oil")]
    view = View(query=query, one_site=True, chosen_from=searched)
    shown = show_passages(pages, view, find_candidates(pages, view), {0: similarity, 1: 0})
    assert "".join(re.findall("loosely|Nothing", shown.note)) == verdict
    assert bool(shown.results) == (verdict != "Nothing")


def test_the_only_passage_with_a_code_is_not_lost_among_closer_ones():
    texts = [f"Lamp {n} burns oil{' kx93' * (n == 7)}." for n in range(40)]
    pages = [Page(f"https://a.example/{n}", document=Document(text)) for n, text in enumerate(texts)]
    view = View(query="kx93 lamp burns oil", one_site=True)
    shortlist = find_candidates(pages, view)
    similarities = {at: 0.1 if each.page == 7 else 0.9 for at, each in enumerate(shortlist.candidates)}
    assert "kx93" in show_passages(pages, view, shortlist, similarities).results[1]["markdown"]
