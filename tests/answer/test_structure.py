"""A passage carries what it needs to be read alone."""

import json
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawl_mcp.answer.blocks import plain_text, split_blocks
from crawl_mcp.answer.passages import split_page
from crawl_mcp.answer.sections import Sizes
from crawl_mcp.answer.view import View
from crawl_mcp.extract.document import extract
from crawl_mcp.models import Document, ExtractOptions, Page, Response
from tests.answer.showing import show_pages
from tests.answer.test_paging import TEXTS

FILLER = "Some more words go here to take up room. "
BREAKS = ("\n\n", "\n", ", ")
OPTIONS = "# oar\n\n## Options\n\n" + "".join(
    f"**-{n}**{BREAKS[n % 3]}**--mode{n}**\n\nRows the boat{n}. {FILLER * (n % 9)}\n\n"
    f"{FILLER * 20}\n\nBeware of reef{n}.\n\n"
    for n in range(30)
)


def page_of(markdown, url="https://a.example/p", content_type="text/html", **document):
    return Page(url, url, 200, content_type, document=Document(markdown, **document))


def ask(query, markdown, max_chars=None, **page):
    return show_pages([page_of(markdown, **page)], View(max_chars, query))[0]


@pytest.mark.parametrize("max_chars", [None, 1500, 400])
def test_every_part_of_a_definition_comes_under_its_own_terms(max_chars):
    for n in range(0, 30, 4):
        for word in (f"boat{n}", f"reef{n}"):
            markdown = ask(word, OPTIONS, max_chars)["markdown"]
            assert re.findall(r"\*\*(.+?)\*\*", markdown) == [f"-{n}", f"--mode{n}"]
            assert word in markdown or max_chars == 400


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_terms_are_found_whatever_ends_the_lines(newline):
    assert re.findall(r"--mode\d+", ask("reef7", OPTIONS.replace("\n", newline))["markdown"]) == ["--mode7"]


def test_an_options_values_stay_under_the_option():
    markdown = (
        f"**--trim**\n\nSets the sail. {FILLER * 15}\n\n**slack**\n\nLets it flap.\n\n**--moor**\n\nTies up."
    )
    shown = ask("flap", markdown)["markdown"]
    assert re.findall(r"\*\*(.+?)\*\*", shown) == ["--trim", "slack"]


def test_an_endpoint_keeps_its_method():
    markdown = "".join(
        f"`{method} /boats/{{id}}`\n\n{FILLER * 15}\n\n{effect}\n\n"
        for method, effect in (("GET", "Lists the crew."), ("DELETE", "Scuttles it."), ("PUT", "Renames it."))
    )
    assert re.findall(r"`(\w+) /", ask("scuttle", markdown)["markdown"]) == ["DELETE"]


@pytest.mark.parametrize("above", ["", "Soundings,,\r\nTaken in May\r\n"])
def test_a_csv_row_is_whole_and_under_its_header(above):
    rows = "".join(f'harbour{n},{n},"calm,\nthen wind{n}"\r\n' for n in range(2000))
    markdown = ask("wind1500", above + "port,depth,weather\r\n" + rows, content_type="text/csv")["markdown"]
    assert markdown.split("\n\n")[1].startswith(above + "port,depth,weather\r\nharbour")
    assert 'harbour1500,1500,"calm,\nthen wind1500"' in markdown and len(markdown) < 800


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_value_comes_under_its_path(indent):
    ports = [
        {"name": f"port{n}", "about": FILLER * 20, "tide table": {"gauge": f"staff{n}"}} for n in range(50)
    ]
    markdown = ask("staff31", json.dumps({"data": {"ports": ports}}, indent=indent))["markdown"]
    assert markdown.startswith("## $.data.ports[31] (offset") and '"gauge": "staff31"' in markdown


@given(
    st.recursive(
        st.integers() | st.text(max_size=60) | st.none(),
        lambda inner: st.lists(inner, max_size=5) | st.dictionaries(st.text(max_size=5), inner, max_size=5),
    )
)
def test_no_json_value_is_lost_between_passages(value):
    text = json.dumps([value, "end"])
    found = "".join(each.text for each in split_page(page_of(text), Sizes(40, 1000)).passages)

    def leaves(node):
        children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else None
        return [node] if children is None else [leaf for child in children for leaf in leaves(child)]

    assert all(json.dumps(leaf).replace(" ", "") in found.replace(" ", "") for leaf in leaves(value))


@given(TEXTS, st.integers(30, 300))
def test_passages_hold_all_text_once(markdown, size):
    passages = [each.passage for each in split_page(page_of(markdown), Sizes(size, 2 * size)).passages]
    held = Counter(at for each in passages for at in range(each.start, each.end))
    blocks = [block for block in split_blocks(markdown) if not block.level]
    assert all(
        held[at] == 1 for block in blocks for at in range(block.start, block.end) if markdown[at].strip()
    )


def test_a_headline_with_no_text_under_it_is_found():
    assert "[Ferry sinks](/f)" in ask("ferry", "## [Ferry sinks](/f)\n\n## [Pier opens](/p)")["markdown"]


@pytest.mark.parametrize(
    ("markdown", "text"),
    [
        ("`f[i](x)`", "f[i](x)"),
        ("```\nf[i](x)\n```", "f[i](x)"),
        ("[a *b*](/c_(d)) num\\_classes", "a b num_classes"),
        ('--file <path><a name="x"></a>', "--file <path>"),
    ],
)
def test_plain_text_drops_markup_and_keeps_code(markdown, text):
    assert plain_text(markdown) == text


def test_headings_are_those_that_commonmark_sees():
    markdown = "---\ntitle: Tides\n---\nÉbb\n===\n\n    # code\n\n~~~\n# code\n~~~\n\n## `f[i](x)` ##\n"
    headings = [block for block in split_blocks(markdown) if block.level]
    assert [(block.title, markdown[block.start]) for block in headings] == [("Ébb", "É"), ("f[i](x)", "#")]


def test_each_page_is_stemmed_in_its_own_language():
    pages = [
        page_of("The lamps were burning.", metadata={"language": "en"}),
        page_of(
            "Die Häuser sind alt, und das ist es, was man von der Insel sieht.", metadata={"language": "en"}
        ),
        page_of("Здесь стоит новый маяк."),
    ]
    for number, query in enumerate(("burns", "Haus", "новые")):
        assert [bool(entry["markdown"]) for entry in show_pages(pages, View(query=query))] == [
            each == number for each in range(3)
        ]


GUIDE = (
    "# Guide\n\nHello.\n\n## Sails\n\nCanvas.\n\n"
    "### Jib\n\n**--furl**\n\nRolls.\n\n**--set**\n\nOpens.\n\n## Oars\n\nWood."
)
ANCHORS = {"sails": GUIDE.index("## Sails"), "opt-furl": GUIDE.index("**--furl")}


@pytest.mark.parametrize(
    ("fragment", "first", "following"),
    [("sails", "## Sails", "## Oars"), ("jib", "### Jib", "## Oars"), ("opt-furl", "**--furl", "**--set")],
)
def test_a_fragment_returns_its_section_and_the_offset_of_the_rest(fragment, first, following):
    (entry,) = show_pages([page_of(GUIDE, f"https://a.example/#{fragment}", anchors=ANCHORS)], View())
    assert entry["markdown"] == GUIDE[GUIDE.index(first) : GUIDE.index(following)]
    assert entry["next_offset"] == GUIDE.index(following)


@pytest.mark.parametrize(
    ("anchors", "query", "fragment"),
    [
        (ANCHORS, "rolls", "opt-furl"),
        (ANCHORS, "opens", "sails"),
        ({}, "wood", "oars"),
        ({"page=1": 0, "page=2": GUIDE.index("## Oars")}, "wood", "page=2"),
    ],
)
def test_a_citation_leads_back_to_its_passage(anchors, query, fragment):
    (citation,) = ask(query, GUIDE, anchors=anchors)["citations"]
    assert citation["url"] == f"https://a.example/p#{fragment}"
    assert (
        query in show_pages([page_of(GUIDE, citation["url"], anchors=anchors)], View())[0]["markdown"].lower()
    )


def test_the_terms_of_an_html_definition_list_are_recognised():
    items = "".join(
        f"<dt>-{n}<dt><code>--mode{n}</code><dd><p>{FILLER * 20}<p>Beware of reef{n}." for n in range(9)
    )
    response = Response(
        "https://a.example/", 200, {"content-type": "text/html"}, f"<dl>{items}</dl>".encode()
    )
    markdown = extract(response, ExtractOptions("full")).markdown
    assert re.findall(r"-\w*\d", ask("reef4", markdown)["markdown"]) == ["-4", "-mode4"]
