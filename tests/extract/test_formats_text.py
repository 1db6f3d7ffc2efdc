import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawl_mcp.errors import CrawlError
from crawl_mcp.extract.document import extract
from crawl_mcp.extract.formats.text import without_links
from crawl_mcp.models import ExtractOptions, Link, Response

RSS = """
<?xml version="1.0" encoding="gbk"?><?xml-stylesheet href="a.xsl"?>
<rss version="2.0" xmlns:content="http://purl.org/rss/1.0/modules/content/"><channel>
<title>港口 & news</title><language>zh</language>
<item><title>Oil &amp; wicks</title><link>/posts/oil</link><pubDate>Mon, 15 Jan 2024 10:30:00 +0100</pubDate>
<description>Short.</description>
<content:encoded><![CDATA[<h1>Stores</h1><p>See <a href="list">the list</a>.</p><script>x()</script>]]>
</content:encoded></item></channel></rss>"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><title>Log</title>
<entry><title type="text">Using Vec&lt;T&gt;</title><id>tag:example.com,2024:1</id>
<link href="https://example.com/vec"/><summary>Calm seas.</summary></entry></feed>"""
MARKDOWN = """---
title: "Guide"
author: Harbour Office
---
```sh
# not a title
echo [a](in-code)
```
# Start

See [the *tides*](tides_(2024).md "Tides"), `[b](span)` and [![logo](logo.png)](/home). Or [this][ref].

[ref]: https://example.org/ref
"""


def read(body, label="", path="/docs/a", **options):
    data = body.encode() if isinstance(body, str) else body
    response = Response(f"https://example.com{path}", 200, {"content-type": label}, data)
    return extract(response, ExtractOptions(**options))


@pytest.mark.parametrize(
    "label", ["application/rss+xml", "text/xml", "text/html", "application/octet-stream"]
)
def test_rss_under_any_label(label):
    document = read(RSS.encode("gbk"), label, list_links=True)
    assert document.markdown == (
        "# 港口 & news\n\n## Oil & wicks\n\n2024-01-15T09:30:00Z · <https://example.com/posts/oil>\n\n"
        "### Stores\n\nSee [the list](https://example.com/posts/list)."
    )
    assert document.links == (Link("https://example.com/posts/oil", "Oil & wicks"),)
    assert (document.title, document.metadata) == ("港口 & news", {"language": "zh"})


def test_atom_without_links():
    assert read(ATOM, links=False).markdown == "# Log\n\n## Using Vec<T>\n\nCalm seas."


def test_a_feed_that_breaks_off_keeps_its_entries():
    for end in range(ATOM.index("<id>"), len(ATOM)):
        assert "## Using Vec<T>" in read(ATOM[:end]).markdown


def test_a_feed_reads_no_outside_entity(tmp_path):
    (secret := tmp_path / "secret").write_text("hidden")
    doctype = f'<!DOCTYPE rss [<!ENTITY x SYSTEM "{secret.as_uri()}">]>'
    feed = f"{doctype}<rss><channel><title>a &x;</title></channel></rss>"
    assert "hidden" not in read(feed, "application/rss+xml").markdown


@pytest.mark.parametrize(("label", "path"), [("text/markdown", "/docs/a"), ("text/plain", "/docs/llms.txt")])
def test_markdown_is_intact_with_its_title_and_links(label, path):
    document = read(MARKDOWN, label, path, list_links=True)
    assert (document.markdown, document.title) == (MARKDOWN, "Guide")
    assert document.metadata == {"author": "Harbour Office"}
    assert [link.url for link in document.links] == [
        "https://example.com/docs/tides_(2024).md",
        "https://example.com/home",
        "https://example.org/ref",
    ]
    assert read(MARKDOWN.split("---\n")[2], label, path).title == "Start"


def test_markdown_without_links_keeps_its_code():
    markdown = read(MARKDOWN, "text/markdown", links=False).markdown
    assert "echo [a](in-code)" in markdown and "See the *tides*, `[b](span)` and ." in markdown


@pytest.mark.parametrize(
    ("body", "label"),
    [
        ('Write <meta charset="koi8-r"> in the café’s page.', "text/plain"),
        ('{"html": "<meta charset=\\"gbk\\">é"}', "application/json"),
        ('{"a": [1, 2]}', "text/html"),
        ("a,b\r\n1,<b>2</b>\r\n", "text/csv"),
        ("<!-- note --><feed><kind>hay</kind></feed>", "application/xml"),
        ('<svg xmlns="http://www.w3.org/2000/svg"><text>é</text></svg>', "image/svg+xml"),
        ("<html><body>Source to be shown</body></html>", "text/plain"),
        ("A PDF file opens with %PDF-1.7 and BMP with BM.", "text/plain"),
    ],
)
def test_other_text_is_intact(body, label):
    assert read(body, label).markdown == body


@pytest.mark.parametrize(
    ("encoding", "label"), [("utf-16", "text/csv"), ("gbk", "text/csv; charset=gbk"), ("gbk", "")]
)
def test_text_in_other_encodings(encoding, label):
    text = "灯塔的看守人每天晚上都会爬上塔楼，并且在日志里记录天气。"
    assert read(text.encode(encoding), label).markdown == text


def test_a_page_sent_in_place_of_a_file_is_read_as_a_page():
    assert read("<!doctype html><title>Moved</title><p>Gone.</p>", "application/pdf").title == "Moved"


def test_a_selector_on_text_and_binary_data_are_refused():
    with pytest.raises(CrawlError, match="only on HTML"):
        read("{}", "application/json", selector="p")
    with pytest.raises(CrawlError, match="binary data"):
        read(bytes(range(256)), "application/octet-stream")


@given(st.text("ab []!`\\\n~#<>", max_size=80))
def test_text_with_no_link_is_untouched(text):
    assert without_links(text) == text


@pytest.mark.parametrize(
    ("heading", "title"),
    [
        ('# How it works<a name="how-it-works"></a>', "How it works"),
        ("# ![build](badge.svg) Using Vec<T> and `f[i](x)` #", "Using Vec<T> and f[i](x)"),
    ],
)
def test_a_title_is_the_text_of_its_heading(heading, title):
    assert read(heading, "text/markdown").title == title


def test_links_within_mdx_tags_are_found():
    mdx = "<Card>\nSee [tides](/tides) or https://example.org/_a/b_c?d=1&e=2.\n</Card>"
    document = read(mdx, "text/markdown", links=False, list_links=True)
    assert "See tides or" in document.markdown
    assert [(link.url, link.text) for link in document.links] == [
        ("https://example.com/tides", "tides"),
        ("https://example.org/_a/b_c?d=1&e=2", ""),
    ]
