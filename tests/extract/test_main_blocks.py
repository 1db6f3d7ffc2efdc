"""The array code, checked against plain readings of random pages."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from crawl_mcp.extract.html import extract_html
from crawl_mcp.extract.main_content.blocks import cut_blocks
from crawl_mcp.extract.main_content.features import describe, feature_names
from crawl_mcp.extract.main_content.graph import TAG_TOKENS, graph_of
from crawl_mcp.extract.main_content.hints import read_hints
from crawl_mcp.extract.main_content.model import WEIGHTS, Model
from crawl_mcp.extract.main_content.names import stems_of
from crawl_mcp.extract.main_content.network import Backend
from crawl_mcp.extract.main_content.page import measure_page
from crawl_mcp.extract.main_content.prune import nodes_to_skip
from crawl_mcp.extract.markdown.writer import write_markdown
from crawl_mcp.models import ExtractOptions

TAGS = [
    "div",
    "p",
    "span",
    "a href=/x",
    "ul",
    "li",
    "h1",
    "nav",
    "table",
    "td",
    "footer",
    "x-y",
    "div class=sideBar",
]
PIECES = [" WORD ", " WORD ", " WORD ", "<br>", "<img src=/i.png>", "<!-- -->", "\xa0"]
seeded = settings(max_examples=80, derandomize=True, deadline=None)


@st.composite
def pages(draw):
    choices = PIECES * 3 + [f"<{tag}>" for tag in TAGS] + [f"</{tag.split()[0]}>" for tag in TAGS]
    html = "".join(draw(st.lists(st.sampled_from(choices), max_size=60))) + " WORD"
    return re.sub("WORD", lambda found: f"w{found.start()}", html)


def numbered_words(text):
    return sorted(re.findall(r"w\d+", text))


@seeded
@given(pages(), st.randoms())
def test_exactly_the_chosen_blocks_are_written(html, random):
    tree = LexborHTMLParser(html)
    blocks = cut_blocks(tree.body)
    keep = np.array([random.random() < 0.5 for _ in range(len(blocks))])
    keep[random.randrange(len(keep))] = True
    chosen = " ".join(
        text for text, block in zip(blocks.texts, blocks.text_block, strict=True) if keep[block]
    )
    written = write_markdown(
        [tree.body], "https://example.org/", links=False, skip=nodes_to_skip(blocks, keep)
    )
    assert numbered_words(" ".join(blocks.texts)) == numbered_words(html)
    assert numbered_words(written.markdown) == numbered_words(chosen)


@seeded
@given(pages())
def test_a_page_with_text_is_never_empty(html):
    assert numbered_words(extract_html(html, "https://example.org/", ExtractOptions()).markdown)


@seeded
@given(st.lists(st.text("abXY-_ 1é[", max_size=20)))
def test_names_split_into_words(names):
    expected = [
        (int.from_bytes(word[:6].lower().encode(), "little"), index)
        for index, name in enumerate(names)
        for word in re.findall("[A-Z]+[a-z]*|[a-z]+", name)
        if len(word) > 1
    ]
    assert list(zip(*stems_of(names), strict=True)) == expected


def measured(html):
    tree = LexborHTMLParser(html)
    return measure_page(cut_blocks(tree.body), read_hints(tree, "https://example.org/"))


@seeded
@given(pages())
def test_groups_are_the_distinct_runs_of_blocks_that_boxes_hold(html):
    page = measured(html)
    groups, count = page.groups, len(page.blocks)
    runs = {(start, stop) for start, stop in zip(page.blocks.start, page.blocks.stop, strict=True)}
    found = list(zip(groups.start, groups.stop, strict=True))
    assert sorted(found) == sorted({run for run in runs if run[1] - run[0] > 1} | {(0, count)})
    for block in range(count):
        assert found[groups.of_block[block]] == [run for run in found if run[0] <= block < run[1]][-1]
    for (start, stop), parent in list(zip(found, groups.parent, strict=True))[1:]:
        assert found[parent] == [run for run in found if run[0] <= start and stop <= run[1]][-2]


@seeded
@given(pages())
def test_a_block_has_the_flags_of_all_the_boxes_around_it(html):
    page = measured(html)
    for name in ("h1", "nav", "p"):
        boxes = np.array([page.blocks.nodes.all[node].tag == name for node in page.blocks.box_node])
        assert page.outline.tagged(name).tolist() == page.blocks.within(boxes).tolist()
        assert page.outline.has(f"<{name}>") == boxes.any()


@seeded
@given(pages(), st.text("a 渡😀\u200b.", max_size=6))
def test_every_feature_has_a_name_and_a_finite_value(html, text):
    page = measured(f"<title>{text}</title>{html}<p>{text}")
    features = describe(page)
    assert len(set(feature_names(page))) == sum(map(len, features))
    assert all(np.isfinite(rows).all() for rows in features)


def test_each_item_has_the_known_words_of_its_boxes_once():
    page = measured(
        '<div class="post odd"><div id=post>one</div></div><div class="side post">two</div><div class="post odd">three'
    )
    vocabulary = np.sort(stems_of(["post side"])[0])
    graph = graph_of(page, vocabulary)
    words = [int(stem).to_bytes(4, "little").decode() for stem in vocabulary]
    pairs = zip(graph.token_item, graph.token - TAG_TOKENS, strict=True)
    assert sorted((item, words[word]) for item, word in pairs if word >= 0) == [
        (0, "post"),
        (1, "post"),
        (1, "side"),
        (2, "post"),
    ]


def test_text_is_compared_with_the_title_and_with_other_blocks():
    text = measured(
        "<title>Ferry returns today</title><h1>FERRY returns today</h1><p>$19.00<p><a href=/x>$19.50</a><p>$19.00"
    ).text
    assert text.words[0].tolist() == [1, 0, 0, 0]
    assert text.links[0].tolist() == [0, 0, 1, 0]
    assert (text.copies.tolist(), text.is_repeat.tolist()) == ([0, 1, 0, 1], [False, False, False, True])


def test_the_networks_array_operations_agree_with_loops():
    random, backend = np.random.default_rng(0), Backend()
    values = random.random((9, 4), np.float32)
    segment, start, stop = random.integers(5, size=9), np.array([0, 2, 8]), np.array([9, 5, 9])
    assert np.allclose(backend.sum_by(values, segment, 6), [values[segment == n].sum(0) for n in range(6)])
    sums = [values[first:last].sum(0) for first, last in zip(start, stop, strict=True)]
    assert np.allclose(backend.sum_ranges(values, start, stop), sums)


def test_weights_trained_on_other_features_are_refused(tmp_path):
    arrays = dict(np.load(WEIGHTS))
    arrays["feature_names"][0] = "item.colour"
    np.savez(tmp_path / "old.npz", **arrays)
    with pytest.raises(ValueError, match=r"other features \(item.colour, item.size\)"):
        Model.load(tmp_path / "old.npz")
