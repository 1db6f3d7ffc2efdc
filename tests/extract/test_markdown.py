import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from crawl_mcp.extract.markdown.prepare import prepare
from crawl_mcp.extract.markdown.writer import write_markdown

BASE = "https://example.com/a/page"
RENDERER = MarkdownIt().enable(["table", "strikethrough"])


def written(html, select="body", leave_out="", links=True):
    tree = LexborHTMLParser(f"<!doctype html><body>{html}")
    prepare(tree)
    skip = {node.mem_id for node in tree.css(leave_out)} if leave_out else ()
    return write_markdown(tree.css(select), BASE, links=links, skip=skip)


def markdown(html, **options):
    return written(html, **options).markdown


@pytest.mark.parametrize(
    "text",
    ["snake_case and __init__", "a * b * c", "List<String> x", "5 > 3 & [1]", r"C:\Users\me", "#1 seller",
     "- typed by hand", "2. Stir", "$a_{1} * b_{2}*c$", "中文（测试）_下划线"],
)  # fmt: skip
def test_harmless_text_is_not_escaped(text):
    assert markdown(f"<p>{text.replace('<', '&lt;')}</p>") == text


@pytest.mark.parametrize(
    "text",
    ["# not a heading", "```", "~~~ x", "> 5 knots", "---", "===", "| a | b |", "1986. A good year", "+ 5",
     "*stars*", "_under_", "~~gone~~", "a `tick`", "[a](b)", "[a]: b", "<script>x</script>", "a <b>c</b>",
     "<!-- x -->", "<div", "&lt; &amp;", "\\`x`"],
)  # fmt: skip
def test_text_never_becomes_structure(text):
    source = text.replace("&", "&amp;").replace("<", "&lt;")
    rendered = LexborHTMLParser(RENDERER.render(markdown(f"<p>Before<br>{source}</p><p>{source}</p>"))).body
    assert [(node.tag, node.text()) for node in rendered.css("body *")] == [
        ("p", f"Before\n{text}"),
        ("p", text),
    ]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<span>#</span><span> split</span>", r"\# split"),
        ("<b>W</b>ord and <i>un</i>done", "Word and undone"),
        ("<b>one</b><b>!two</b> <b><strong>three</strong></b>", "**one!two** **three**"),
        ("<b>one<p>two</p></b>", "**one**\n\n**two**"),
        ("<code>a</code><code>b</code> <code><b>c</b> *d*</code>", "`ab` `c *d*`"),
        ("x<sup>n+1</sup> a<sub>i</sub> Oars<sup>®</sup>", "x^(n+1) a_i Oars®"),
        ("hy&shy;phen Enter<wbr>Guard", "hyphen EnterGuard"),
        ("<span>2026</span><span>Drama</span> <span style='color:red'>th</span><span>ere</span>", "2026 Drama there"),
        ("<h2>One<br>line <b>only</b></h2><h3></h3>", "## One line only"),
        ("<h2>Issue #</h2>", r"## Issue \#"),
        ("<ol start=9><li>a<li>b<ul><li>c</ul><li value=20>d</ol>", "9. a\n10. b\n    - c\n20. d"),
        ("<ol reversed><li>a<li>b</ol>", "2. a\n1. b"),
        ("<ul><li><p>a<p>b<li></li><li>c</ul>", "- a\n\n  b\n- c"),
        ("<ul><div><li>a</li></div>text<li>b</ul>", "- a\n\ntext\n\n- b"),
        ("<table><tr><td>a<td><td>1<tr><td>b<td><td>2</table>", "| | |\n|---|---|\n| a | 1 |\n| b | 2 |"),
        ("<table><tr><th>a<th>b<tr><td><pre>x|y\nz</pre><td>2</table>", "| a | b |\n|---|---|\n| `x\\|y`<br>`z` | 2 |"),
        ("<table><tr><td>only<tr><td>one column</table>", "only\n\none column"),
        ("<a href='b c'>x</a> <a href='/d)'>y]</a>", r"[x](https://example.com/a/b%20c) [y\]](https://example.com/d%29)"),
        ("<a href='/x/../y'>up</a> <a href='//example.org'>out</a>", "[up](https://example.com/y) [out](https://example.org/)"),
        ("<a href='https://example.org/'>https://example.org/</a>", "<https://example.org/>"),
        ("Go!<a href='/x'>now</a>", r"Go\![now](https://example.com/x)"),
        (f"<a href='#top'>a</a> <a href='{BASE}#end'>b</a> <a href='//['>c</a> <a href='/x'> </a>", "a b c"),
        ("<a href='#/route'>a</a>", f"[a]({BASE}#/route)"),
        ("<pre data-language='a`b\nc'>x</pre>", "```\nx\n```"),
        ("<div class='lang-de'><p>a</p><pre>x</pre></div>", "a\n\n```\nx\n```"),
    ],
)  # fmt: skip
def test_markup(html, expected):
    assert markdown(html) == expected


def test_without_links_only_their_text_stays():
    assert (
        markdown("<p>See <a href='/x'>this</a><img src='/y.png' alt='Y'>now</p>", links=False)
        == "See this now"
    )


@pytest.mark.parametrize(
    ("select", "expected"), [("td", "a\n\nb"), ("li", "- c"), ("span", "d\n\ne"), ("tr", "a\n\nb")]
)
def test_any_element_can_be_a_root(select, expected):
    html = "<table><tr><td>a<td>b</table><ul><li>c</ul><p><span>d</span> and <span>e</span></p>"
    assert markdown(html, select=select) == expected


def test_skipped_nodes_leave_their_neighbours_apart():
    assert markdown("<div>a<span>x</span>b<nav>y</nav>c</div>", leave_out="span, nav") == "a b\n\nc"


def test_anchors_point_at_the_line_where_their_text_starts():
    result = written(
        "<p>Intro</p><section id=section><span id=empty></span><h2>Title<a class=anchor id=link href='#link'>#</a></h2>"
        "<p>One<br><a name=old></a>Two</p><ul><li>a<li id=item>b</ul><dl><dt id=term>Term<dd>Sense</dl>"
        "<table><tr><th>h<th>i<tr id=row><td rowspan=2>j<td>k<tr><td id=cell>l</table><pre id=code>x</pre></section>"
    )
    assert {name: result.markdown[at:].partition("\n")[0] for name, at in result.anchors.items()} == {
        "section": "## Title", "empty": "## Title", "link": "## Title", "old": "Two", "item": "- b",
        "term": "**Term**", "row": "| j | k |", "cell": "| j | l |", "code": "```",
    }  # fmt: skip


@pytest.mark.parametrize(
    "level",
    [
        "<div>",
        "<ul><li>",
        "<blockquote>",
        "<table><tr><td>",
        "<b><span>",
        "<dl><dt>",
        "<math><mrow>",
        "<pre>",
    ],
)
def test_a_very_deep_page_gives_its_text(level):
    text = markdown(f"{level}word " * 2000 + "end")
    assert (text.count("word"), text.count("end")) == (2000, 1)
    assert len(text) < 2000 * 120  # indentation stops growing


def test_huge_spans_stay_in_proportion():
    text = markdown("<table><tr><th>a<th>b" + "<tr><td colspan=99999 rowspan=99999>x<td>y" * 500)
    assert text.count("| x | y |") == 500


def test_one_wide_row_does_not_pad_all_the_others():
    assert len(markdown("<table><tr>" + "<th>h" * 1000 + "<tr><td>x<td>y" * 1000)) < 30_000


WRAPPERS = [
    "<p>{}</p>", "<div id='{id}'>{}</div>", "<b>{}</b>", "<em>{}</em>", "<del>{}</del>", "<code>{}</code>",
    "<a href='/x' id='{id}'>{}</a>", "<h2 id='{id}'>{}</h2>", "<ul><li>{}</li></ul>", "<ol>{}</ol>", "<li>{}</li>",
    "<blockquote>{}</blockquote>", "<pre id='{id}'>{}</pre>", "<dl><dt class='sig' id='{id}'>{}</dt><dd>-</dd></dl>",
    "<table><tr><th>-</th><th>-</th></tr><tr><td id='{id}'>{}</td><td colspan='2'>-</td></tr></table>",
    "<table><caption>{}</caption></table>", "<details><summary>{}</summary></details>", "{}<br>", "{}<hr>",
    "<span hidden>unseen</span>{}",
]  # fmt: skip
TREES = st.recursive(
    st.sampled_from([" WORD ", " WORD *", " `WORD` ", "# WORD | ", " [WORD\\ ", " ", "\n"]),
    lambda inner: st.builds(
        lambda wrapper, parts: wrapper.replace("{}", "".join(parts)),
        st.sampled_from(WRAPPERS),
        st.lists(inner, min_size=1, max_size=4),
    ),
    max_leaves=25,
)


@settings(max_examples=300)
@given(TREES)
def test_every_visible_word_appears_once_in_order_and_anchors_start_lines(template):
    numbers = iter(range(10_000))
    html = re.sub(r"WORD|\{id\}", lambda match: f"{match[0][1]}{next(numbers)}z", f"<p>A page</p>{template}")
    result = written(html)

    assert re.findall(r"\bO\d+z\b", result.markdown) == re.findall(r"O\d+z", html)
    assert "\0" not in result.markdown
    assert result.markdown == result.markdown.strip()
    for offset in result.anchors.values():
        assert 0 < offset < len(result.markdown)
        assert result.markdown[offset - 1] == "\n"


def test_the_code_within_a_block_is_written_as_that_block():
    assert (
        markdown("<pre><code class='language-c' id='x'>a;\n  b;</code></pre>", select="#x")
        == "```c\na;\n  b;\n```"
    )
