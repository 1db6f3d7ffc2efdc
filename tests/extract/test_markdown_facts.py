"""Facts that markup holds in something other than plain text."""

import difflib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawl_mcp.extract.html import extract_html
from crawl_mcp.models import ExtractOptions
from tests.support.site import PROSE

ORIGIN = "https://example.org"


def document(html, **options):
    return extract_html(f"<!doctype html>{html}", f"{ORIGIN}/", ExtractOptions(content="full", **options))


def write(html, **options):
    return document(html, **options).markdown


def scrambled(text, key=0x5A):
    return bytes([key, *(byte ^ key for byte in text.encode())]).hex()


@pytest.mark.parametrize("links", [True, False])
@pytest.mark.parametrize(
    ("icon", "meaning"),
    [
        ('<svg class="icon-x" role="img" aria-label="Not included"><path/></svg>', "Not included"),
        ("<div><svg><title>Supported</title><path/></svg></div>", "Supported"),
        ('<img src="/static/admin/img/icon-yes.svg" alt="True">', "True"),
        ('<img src="/i/4.png" width="16" height="16" title="Partly">', "Partly"),
        ('<img src="/img/tick.png">', "✓"),
        ('<span class="dot" aria-label="Online"></span>', "Online"),
        ('<i class="fa-solid fa-check fa-2x"></i>', "✓"),
        ('<i class="bi bi-check2-circle"></i>', "✓"),
        ('<iconify-icon icon="mdi:check-bold"></iconify-icon>', "✓"),
        ('<ion-icon name="close-outline"></ion-icon>', "✗"),
        ('<i class="fa fa-times"></i> Phone <i class="fa fa-check"></i> Email', "✗ Phone ✓ Email"),
        ('<progress value="7" max="10"></progress>', "70%"),
        ('<div role="progressbar" aria-label="Done" aria-valuenow="25"></div>', "25%"),
        ('<i class="fas fa-star"></i><i class="fas fa-star-half"></i><i class="far fa-star"></i>', "★½☆"),
        ('<i class="bi bi-x-lg"></i>', "✗"),
        ('<span class="glyphicon glyphicon-ok"></span>', "✓"),
        ('<svg class="lucide lucide-check translate-x-1"></svg>', "✓"),
        ('<svg data-testid="CloseIcon"></svg>', "✗"),
        ('<svg><use href="/sprite.svg#minus"></use></svg>', "–"),
        ('<span class="material-icons">done</span>', "✓"),
        ('<svg class="icon-check"></svg><span class="sr-only">Yes</span>', "Yes"),
        ('<svg class="icon-check"></svg> Up to 5', "Up to 5"),
        ('<input type="checkbox" checked>', "[x]"),
    ],
)
def test_an_icon_cell_gives_its_meaning(icon, meaning, links):
    table = f"<table><tr><th>Feature<th>Plan<tr><td>Bicycle<td>{icon}</table>"
    assert write(table, links=links).splitlines()[-1] == f"| Bicycle | {meaning} |"


def test_a_picture_in_a_cell_gives_its_alt_text_without_links():
    table = '<table><tr><th>Boat<th>Flag<tr><td>Heron<td><img src="/f.jpg" alt="Norway"></table>'
    assert write(table).endswith(f"| ![Norway]({ORIGIN}/f.jpg) |")
    assert write(table, links=False).endswith("| Heron | Norway |")


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (
            '<ul><li><i class="fa fa-check"></i> Dogs<li><i class="fa fa-times"></i> Cars</ul>',
            "- ✓ Dogs\n- ✗ Cars",
        ),
        (
            '<ul><li><i class="fa fa-check"></i> Dogs<li><i class="fa fa-check"></i> Cars</ul>',
            "- Dogs\n- Cars",
        ),
        ('<p>Rated <span role="img" aria-label="4 out of 5"><svg></svg></span></p>', "Rated 4 out of 5"),
        (
            "<ul><li><input type=checkbox checked> Oil<li><label><input type=checkbox> Rope</label></ul>",
            "- [x] Oil\n- [ ] Rope",
        ),
        (
            "<label><input type=radio name=a> Day</label> <label><input type=radio name=a checked> Night</label>",
            "[ ] Day [x] Night",
        ),
        ('<div role="checkbox" aria-checked="true">Paid</div>', "[x] Paid"),
        ('<p><button role="switch" aria-checked="false"></button> Alerts</p>', "[ ] Alerts"),
        ('<ul><li data-checked="true">Oil<li data-list="unchecked">Rope</ul>', "- [x] Oil\n- [ ] Rope"),
        ('<input type=checkbox id=m class="menu-toggle" checked><label for=m>Menu</label>', "Menu"),
        ("<p><input type=radio checked disabled>S<input type=radio disabled>M</p>", "[x] S [ ] M"),
        ('<p class="d-none d-md-block">Deep</p><p class="d-md-none">Deep</p>', "Deep"),
        ('<p><button role="radio" aria-checked="true" aria-label="Navy"></button></p>', "[x] Navy"),
        ('<label><input type=radio name=c checked><span title="Navy"></span></label>', "[x] Navy"),
        ('<pre><span style="padding-right: 5px">1</span>x = <span>2</span></pre>', "```\nx = 2\n```"),
        ('<label>Email <input value="a@example.org"></label>', "Email a@example.org"),
        ('<label>Secret <input type=password value="x"><input type=hidden value="y"></label>', "Secret"),
        ("<textarea readonly>a\n  b</textarea>", "```\na\n  b\n```"),
        ("<label>Berth <select><option>1<option selected>2</select></label>", "Berth 2"),
        ("<p>By <select name=sort_by><option selected>Price<option>Name</select></p>", "By"),
        (
            "<form action=/cart>Size <select><option value=''>Choose<option>S<option disabled>M</select></form>",
            "Size S; M (unavailable)",
        ),
    ],
)
def test_marks_and_fields(html, expected):
    assert write(html) == expected


def test_a_very_long_list_of_options_says_how_many_are_left_out():
    options = "".join(f"<option>{n}</option>" for n in range(50_000))
    assert write(f"<select name=size>{options}</select>").endswith("; 99; and 49,900 more")


def test_an_aria_grid_is_a_table_whose_pinned_columns_rejoin_their_rows():
    def row(number, role, **cells):
        inner = "".join(
            f"<div role={role} aria-colindex={name[1:]}>{text}</div>" for name, text in cells.items()
        )
        return f"<div role=row aria-rowindex={number}>{inner}</div>"

    pinned = row(1, "columnheader", c1="Id") + row(3, "gridcell", c1="8") + row(2, "gridcell", c1="7")
    rest = (
        row(1, "columnheader", c2="Note", c3="Sum")
        + row(2, "gridcell", c3="0", c2='<svg aria-label="rush"></svg>')
        + row(3, "gridcell", c3="37")
    )
    page = document(f"<div role=grid aria-rowcount=501><div>{pinned}</div><div>{rest}</div></div>")
    assert page.markdown == "| Id | Note | Sum |\n|---|---|---|\n| 7 | rush | 0 |\n| 8 | | 37 |"
    assert "3 of its 501 rows" in page.incomplete


def test_an_aria_heading_is_a_heading():
    assert write('<div role="heading" aria-level="3">Fares</div>') == "### Fares"


def rows(template, *lines):
    return "".join(template.format(n=n, kind=kind, text=text) for n, (kind, text) in enumerate(lines, 1))


DIFF = "```diff\n if a:\n-  b = 1\n+  b = 2\n```"


@pytest.mark.parametrize(
    ("row", "kinds"),
    [
        (
            '<tr class="{kind}-code"><td class="lines-num" data-line-num={n}><td class="lines-type-marker">'
            '<td class="lines-code"><code class="code-inner">{text}\n</code>',
            "same del add",
        ),
        (
            '<tr><td class="blob-num" data-line-number={n}><td class="blob-num"><td class="blob-code blob-code-{kind}">'
            '\n  <button>+</button><span class="blob-code-inner">{text}</span>',
            "context deletion addition",
        ),
        (
            '<tr class="line_holder"><td class="diff-line-num">{n}<td class="line_content {kind}">{text}',
            "x old new",
        ),
    ],
    ids=["gitea", "github", "gitlab"],
)
def test_a_diff_in_table_rows(row, kinds):
    lines = zip(kinds.split(), ["if a:", "  b = 1", "  b = 2"], strict=True)
    assert write(f"<table>{rows(row, *lines)}</table>") == DIFF


def test_a_side_by_side_diff_becomes_a_unified_one():
    assert (
        write(difflib.HtmlDiff().make_table(["if a:", "  b = 1"], ["if a:", "  b = 2"], "old", "new")) == DIFF
    )


@pytest.mark.parametrize(
    ("around", "line"),
    [
        ("<pre>{}</pre>", "<code><span>{text}</span></code>"),
        ("<pre>{}</pre>", '<span style="display:block">{text}</span>'),
        (
            '<div class="fragment">{}</div>',
            '\n<div class="line"><span class="lineno"> {n}</span>{text}</div>',
        ),
        ("<div>{}</div>", '<div class="token-line">{text}</div>'),
        ('<div style="font-family: Consolas, monospace; white-space: pre">{}</div>', "<div>{text}</div>"),
        ("<div>{}</div>", "<pre>{text}</pre>\n"),
        ("<table>{}</table>", '<tr><td class="line-number">{n}<td class="line-content">{text}'),
        ('<table class="code">{}</table>', '<tr><th id="L{n}">{n}<td>{text}'),
    ],
)
def test_code_with_an_element_for_each_line(around, line):
    html = around.format(rows(line, ("", "if a:"), ("", "  b()"), ("", "7")))
    assert write(html) == "```\nif a:\n  b()\n7\n```"


def test_signs_that_a_highlighter_only_draws_are_written():
    html = '<pre><span class="line diff remove">a</span>\n<span class="line diff add">b</span></pre>'
    assert write(html) == "```\n-a\n+b\n```"


@pytest.mark.parametrize(
    "html",
    [
        '<p><code><span class="pre">git</span> <span class="pre">add</span></code></p>',
        '<div class="poem"><div class="line">One</div><div class="line">Two</div></div>',
        "<table><tr><th>No<th>Item"
        + '<tr><td class="line-number">1<td class="line-item">Rope' * 2
        + "</table>",
    ],
)
def test_other_lines_are_not_code(html):
    assert "```" not in write(html)


def test_links_in_code_follow_the_fence():
    html = '<pre>see <a href="/rfc/2119">RFC 2119</a> and <a class="type" href="/t#int">int</a></pre>'
    fence = "```\nsee RFC 2119 and int\n```"
    assert write(html) == f"{fence}\n\nLinks: [RFC 2119]({ORIGIN}/rfc/2119)"
    assert write(html, links=False) == fence


def test_an_index_of_files_is_a_list_of_links():
    html = '<pre><a href="../">../</a>\n<a href="a.tgz">a.tgz</a>     01-May-2026 10:00    512\n</pre>'
    assert write(html) == f"- [../]({ORIGIN}/)\n- [a.tgz]({ORIGIN}/a.tgz) 01-May-2026 10:00 512"


def stack(*parts):
    inner = "".join(f"<span>{part}</span>" for part in parts)
    return f'<span class="vlist-t vlist-t2"><span class="vlist-r"><span class="vlist">{inner}</span></span></span>'


DRAWN = f'<span class="katex-html"><span class="mfrac">{stack("b", "", "a")}</span></span>'


@pytest.mark.parametrize(
    "html",
    [
        r'<img src="/e.svg" alt="[公式]" data-formula="\frac{a}{b}">',
        r'<span data-latex="\frac{a}{b}"><svg></svg></span>',
        r'<span class="ql-formula" data-value="\frac{a}{b}">ab</span>',
        r'<code class="language-math">\frac{a}{b}</code>',
        r'<img class="math" src="/1.png" alt="\frac{a}{b}">',
        r'<span class="math inline">\frac{a}{b}</span>',
        r"<d-math>\frac{a}{b}</d-math>",
        r'<img src="/img1.png" alt="$\frac{a}{b}$">',
        '<img src="/equation?tex=%5Cfrac%7Ba%7D%7Bb%7D">',
        r'<img src="https://latex.codecogs.com/svg.image?\inline&space;\frac{a}{b}">',
        f'<span class="katex"><span class="katex-mathml">\n a\n \n b\n \n \\frac{{a}}{{b}}\n</span>{DRAWN}</span>',
        f'<span class="katex"><span class="katex-mathml">a b \\frac{{a}}{{b}}</span>{DRAWN}</span>',
        f'<span class="katex">{DRAWN}</span>',
    ],
)
def test_tex_is_found_wherever_it_is_kept(html):
    assert write(f"<p>So {html}.</p>", links=False) == r"So $\frac{a}{b}$."


def test_cloudflares_scrambling_is_undone():
    path = "/cdn-cgi/l/email-protection"
    hidden = '<{0} class="__cf_email__" data-cfemail="{1}">[email&#160;protected]</{0}>'.format
    page = document(
        f"<pre>npm i {hidden('a', scrambled('kit@4.2'))}</pre>"
        f'<a href="{path}#{scrambled("jo@example.org")}">{hidden("span", scrambled("jo@example.org"))}</a>',
        list_links=True,
    )
    assert page.markdown == "```\nnpm i kit@4.2\n```\n\n[jo@example.org](mailto:jo@example.org)"
    assert page.links == ()


@pytest.mark.parametrize(
    ("html", "link"),
    [
        ('<iframe src="/m" title="Route map"></iframe>', f"[Route map]({ORIGIN}/m)"),
        ('<iframe src="about:blank" data-src="https://youtu.be/a"></iframe>', "[Video](https://youtu.be/a)"),
        ('<video controls><source src="/v.mp4">No player</video>', f"[Video]({ORIGIN}/v.mp4)"),
        ('<object data="/a.pdf"><embed src="/a.pdf"></object>', f"[Embedded content]({ORIGIN}/a.pdf)"),
        ('<lite-youtube videoid="a"></lite-youtube>', "[Video](https://www.youtube.com/watch?v=a)"),
        (
            '<body><script src="https://gist.github.com/jo/1.js"></script>',
            "[Gist](https://gist.github.com/jo/1)",
        ),
        ('<iframe src="/t" width="0" height="0"></iframe><iframe src="/u" hidden></iframe>', ""),
        ('<iframe src="https://ad.doubleclick.net/x"></iframe>', ""),
    ],
)
def test_frames_and_players_leave_their_link(html, link):
    assert write(html) == link


def faq(body):
    answers = {"Dogs?": "On a <b>lead</b>.", "Cards & cash?": "Both."}
    entries = [{"name": name, "acceptedAnswer": {"text": text}} for name, text in answers.items()]
    return write(f'<script type="application/ld+json">{json.dumps({"mainEntity": entries})}</script>{body}')


@pytest.mark.parametrize(
    "body",
    [
        "<h2>FAQ</h2><h3><button>Dogs?</button></h3><div hidden></div><h3>Cards &amp; cash?</h3>",
        "<h2>FAQ</h2>",
    ],
)
def test_answers_held_only_in_json_ld_follow_their_questions(body):
    assert faq(body) == "## FAQ\n\n### Dogs?\n\nOn a **lead**.\n\n### Cards & cash?\n\nBoth."


@pytest.mark.parametrize(
    "body",
    [
        "<p>Ferry</p>",
        "<h3>Dogs?</h3><p>They must be kept close at all times.</p><h3>Cards &amp; cash?</h3><p>Yes</p>",
    ],
)
def test_json_ld_adds_nothing_to_a_page_with_no_empty_answer(body):
    assert faq(body) == write(body)


def test_each_term_of_a_shared_description_is_bold():
    assert write("<dl><dt>-a<dt>--all<dd>Stage.</dl>") == "**-a**\n\n**--all**\n\nStage."


@pytest.mark.parametrize(
    "html",
    [
        "<div role=grid><div role=row><div role=cell>one</div></div><div role=row class=x><div role=cell>two",
        '<div class="code"><div class="line">one</div><div class="line x">two</div></div>',
        '<table><tr><td class="line-num">1<td class="code">one<tr><td class="line-num">2<td class="code x">two',
    ],
    ids=["grid", "lines", "rows"],
)
def test_a_selector_reaches_into_what_would_be_rebuilt(html):
    assert write(html, selector=".x") == "two"


PIECES = [
    *(
        "<div role=grid aria-rowcount=9>",
        "<div role=row>",
        "<div role=gridcell aria-colindex=3>",
        "<p role=heading>",
    ),
    *(
        "<table>",
        "<tr>",
        "<td class=line-num>",
        "<td class='code add'>",
        "<th>",
        "<pre>",
        "<code>",
        "<ul>",
        "<li>",
    ),
    *(
        "<div class=code>",
        "<div class=line>",
        "<a href=/x>",
        "<i class=fa-times>",
        "<svg aria-label=No>",
        "<label>",
    ),
    *(
        "<span class=katex><span class=katex-html>",
        "<span class=mfrac><span class=vlist-t><span class=vlist>",
    ),
    *(
        "<b data-tex=x>",
        "<span class=__cf_email__ data-cfemail=5a3b>",
        "<span class=material-icons>",
        "<button>",
    ),
    *(
        "<input type=checkbox checked>",
        "<select name=size><option>",
        "<div role=switch aria-checked=true>",
        "<dl><dt>",
    ),
    *(
        "<object data=/o>",
        "<img src=/i.svg alt=Yes>",
        "<div class='post author'>",
        "<time>1:00",
        "<h1>",
        "<div hidden>",
    ),
    *(
        "<div class=cookie role=dialog>",
        "<span role=img aria-label='4 stars'>",
        "<li data-checked=true>",
        "<main>",
    ),
    *("</div>", "</span>", "</table>", "</pre>", "</a>", "</select>", "</svg>", "text", "1", "\n") * 3,
]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40), st.booleans())
def test_no_mix_of_these_shapes_loses_the_text_before_it(pieces, links):
    html = f"<h1>Title</h1><p>{PROSE}</p><div>{''.join(pieces)}"
    assert PROSE in write(html, links=links)
    assert extract_html(html, f"{ORIGIN}/forum/1", ExtractOptions(links=links)).markdown
