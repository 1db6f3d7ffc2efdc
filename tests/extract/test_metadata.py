import json

import pytest
from selectolax.lexbor import LexborHTMLParser

from crawl_mcp.extract.element_index import ElementIndex
from crawl_mcp.extract.metadata import read_metadata


def read(html, url="https://example.com/"):
    return read_metadata(ElementIndex(LexborHTMLParser(html)), url)


def linked(data):
    return f"<script type='application/ld+json'>{json.dumps(data)}</script>"


@pytest.mark.parametrize(
    ("html", "title"),
    [
        ("<title> Tide\n tables </title><meta property='og:title' content='Other'>", "Tide tables"),
        ("<title></title><meta property='og:title' content='Shared'><h1>Other</h1>", "Shared"),
        ("<svg><title>Icon</title></svg><h1>Heading<a>¶</a></h1>", "Heading"),
        ("<p>Nothing</p>", ""),
    ],
)
def test_title(html, title):
    assert read(html) == (title, {})


def test_meta_tags():
    html = (
        "<html lang='EN_GB'><meta name='Author' content='By The Harbour Office'>"
        "<meta name='description' content='Tides'>"
        "<meta property='article:published_time' content='2024-03-05T08:00:00.123Z'>"
    )
    assert read(html)[1] == {
        "author": "The Harbour Office",
        "published": "2024-03-05T08:00:00+00:00",
        "language": "en-GB",
        "description": "Tides",
    }


def test_linked_data_follows_references_and_ignores_reviews():
    graph = [
        {"@type": "Review", "author": "A customer", "datePublished": "2020-01-01"},
        {"@type": ["NewsArticle"], "author": [{"@id": "#a"}, "Quay &amp; Co"], "datePublished": "2024-03-05"},
        {"@type": "Organization", "@id": "#a", "name": "The Office"},
    ]
    assert read(linked({"@graph": graph}))[1] == {
        "author": "The Office, Quay & Co",
        "published": "2024-03-05",
    }


@pytest.mark.parametrize(
    ("written", "published"),
    [
        ("2024/3/5", "2024-03-05"),
        ("2024年3月5日 08:00", "2024-03-05"),
        ("March 5, 2024", "2024-03-05"),
        ("20240305", "2024-03-05"),
        ("Tue, 05 Mar 2024 08:00:00 +0100", "2024-03-05T08:00:00+01:00"),
        ("1709625600", "2024-03-05T08:00:00+00:00"),
        ("0001-01-01T00:00:00Z", None),
        ("2024-13-45", None),
        ("03/05/2024", None),
        ("yesterday", None),
    ],
)
def test_dates_are_iso_or_absent(written, published):
    assert read(f"<meta name='date' content='{written}'>")[1].get("published") == published


def test_a_date_in_the_body_or_the_address_counts_only_when_it_is_the_pages_own():
    time = "<time datetime='2024-03-05'>then</time>"
    assert read(time)[1] == {"published": "2024-03-05"}
    assert read(time * 2)[1] == {}
    assert read(f"<div class='comment'>{time}<a rel='author'>A reader</a></div>")[1] == {}
    assert read("", "https://example.com/2024/03/05/tides")[1] == {"published": "2024-03-05"}


@pytest.mark.parametrize(
    "source", ["{broken", "[" * 5000, "null", '{"@type": "Article", "author": [[1], {"name": 2}]}']
)
def test_broken_linked_data_costs_nothing_else(source):
    html = f"<script type='application/ld+json'>{source}</script><meta name='author' content='The Office'>"
    assert read(html)[1] == {"author": "The Office"}


def test_values_are_bounded_and_can_be_encoded():
    long = "word " * 5000
    title, found = read(
        f"<title>{long}</title>"
        + linked({"@type": "Article", "author": "\ud800" + long, "description": long})
    )
    assert [len(value) for value in (title, found["author"], found["description"])] == [300, 200, 400]
    assert found["author"].encode().startswith(b"word")


def test_any_element_can_name_the_author():
    index = ElementIndex(LexborHTMLParser('<p>By <span rel="author">Harbour Office</span></p>'))
    assert read_metadata(index, "https://example.org/")[1]["author"] == "Harbour Office"
