"""The array code, checked against plain readings of random pages."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from crawl_mcp.extract.html import extract_html
from crawl_mcp.extract.main_content.blocks import cut_blocks
from crawl_mcp.extract.main_content.context import feature_names, in_context, pooled_predictions, surroundings
from crawl_mcp.extract.main_content.features import describe
from crawl_mcp.extract.main_content.forest import DEPTH, Forest
from crawl_mcp.extract.main_content.hints import read_hints
from crawl_mcp.extract.main_content.model import WEIGHTS, Model
from crawl_mcp.extract.main_content.names import stems_of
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


def test_the_forest_agrees_with_walking_each_tree():
    random = np.random.default_rng(0)
    forest = Forest(
        random.integers(5, size=40),
        random.random(40, np.float32),
        random.integers(40, size=(2**DEPTH - 1, 3)),
        random.random((3, 2**DEPTH), np.float32),
    )
    features = random.random((5, 700), np.float32)

    def walk(column, tree):
        place = 0
        for level in range(DEPTH):
            test = forest.tests[2**level - 1 + place, tree]
            place += int(column[forest.feature[test]] > forest.threshold[test]) << level
        return forest.leaves[tree, place]

    expected = [sum(walk(column, tree) for tree in range(3)) for column in features.T]
    assert np.allclose(forest.predict(features), expected)


def test_every_row_that_the_trees_read_has_a_name():
    tree = LexborHTMLParser("<h1>One</h1><p>two</p>")
    page = describe(cut_blocks(tree.body), read_hints(tree, "https://example.org/"))
    around = surroundings(page)
    rows = len(in_context(page, around)) + len(pooled_predictions(page, around, np.zeros(2))) + len(page.box)
    assert len(set(feature_names(page))) == rows


def test_weights_trained_on_other_features_are_refused(tmp_path):
    arrays = dict(np.load(WEIGHTS))
    arrays["feature_names"][0] = "block.colour"
    np.savez(tmp_path / "old.npz", **arrays)
    with pytest.raises(ValueError, match=r"other features \(block.colour, block.size\)"):
        Model.load(tmp_path / "old.npz")
