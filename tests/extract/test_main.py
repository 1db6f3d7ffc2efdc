"""What the default selection keeps and drops, on pages of each kind."""

import random

import pytest

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.extract.html import extract_html
from crawl_mcp.models import ExtractOptions

URL = "https://example.org/page"
VOCABULARY = (
    "the river council ferry winter bridge village opened after repairs and residents said that work would "
    "continue through spring while engineers measured a new channel for small boats near old mill"
)
MENU = "".join(
    f'<li class="menu-item"><a href="/{name}">{name}</a></li>' for name in ("Weather", "Sport", "Puzzles")
)
TEASERS = "".join(
    f'<li class="teaser"><a href="/s/{n}">Elsewhere today, story number {n} of the week</a></li>'
    for n in range(6)
)


def sentence(seed, length=16):
    words = random.Random(seed).choices(VOCABULARY.split(), k=length)
    return f"{' '.join(words[:7]).capitalize()}, {' '.join(words[7:])}."


def prose(seed, sentences=3):
    return " ".join(sentence(f"{seed}/{n}") for n in range(sentences))


def paragraphs(seed, count):
    return [prose(f"{seed}:{n}") for n in range(count)]


def markup(texts):
    return "".join(f"<p>{text}</p>" for text in texts)


def site(content, title="The ferry returns", head=""):
    return f"""<!doctype html><html><head><title>{title} | Valley Post</title>{head}</head><body class="page">
    <div class="cookie-banner"><p>We use cookies to measure visits. <a href="/cookies">Settings</a></p></div>
    <header class="site-header"><a class="logo" href="/"><img src="/logo.png" alt="Valley Post"></a>
    <nav class="main-nav"><ul class="menu">{MENU}</ul></nav></header>
    <div class="layout"><div class="column">{content}</div>
    <aside class="sidebar"><h3 class="widget-title">Most read</h3><ul class="popular">{TEASERS}</ul></aside></div>
    <footer class="site-footer"><p class="copyright">© Valley Post. All rights reserved.</p></footer></body></html>"""


def story(inner="", title="The ferry returns"):
    before, after = markup(paragraphs("before", 3)), markup(paragraphs("after", 3))
    return site(
        f'<article class="post"><h1 class="headline">{title}</h1><div class="entry-content">{before}{inner}{after}'
        "</div></article>",
        title,
    )


def read(html, url=URL, **options):
    return extract_html(html, url, ExtractOptions(**options)).markdown


def missing(texts, markdown):
    return [text for text in texts if text not in markdown]


def assert_no_boilerplate(markdown):
    assert not [
        text
        for text in ("Puzzles", "Elsewhere", "cookies to", "rights reserved", "logo.png")
        if text in markdown
    ]


@pytest.mark.parametrize("content", ["main", "article"])
def test_a_story_comes_back_whole_and_alone(content):
    markdown = read(story(), content=content)
    assert markdown.split("\n\n") == [
        "# The ferry returns",
        *paragraphs("before", 3),
        *paragraphs("after", 3),
    ]


def test_full_keeps_the_boilerplate():
    assert not missing(
        ["Puzzles", "Elsewhere", "rights reserved", prose("after:2")], read(story(), content="full")
    )


def test_structure_amid_a_story_stays():
    markdown = read(
        story(
            "<h2>Fares</h2><table><tr><th>Who</th><th>Fare</th></tr><tr><td>Adult</td><td>4</td></tr></table>"
            "<pre>ferry --book</pre><ul><li>Bicycles</li><li>Dogs</li></ul>"
            '<p><img src="/deck.jpg" alt="The deck"></p>'
            '<figure class="wp-caption"><img src="/bow.jpg" alt="The bow"><figcaption>Photo: Post</figcaption></figure>'
        )
    )
    assert not missing(
        ["## Fares", "| Adult | 4 |", "ferry --book", "- Dogs", "deck.jpg", "bow.jpg"], markdown
    )
    assert_no_boilerplate(markdown)


def test_sections_whose_ids_look_like_boilerplate_stay():
    names = ["tags", "cookies", "sidebar", "related-work", "navigation", "comments", "share"]
    inner = "".join(
        f'<section id="{name}"><h2>On {name}</h2><p>{sentence(name)}</p></section>' for name in names
    )
    assert not missing([*map(sentence, names), *(f"## On {name}" for name in names)], read(story(inner)))


def test_a_page_wrapped_in_a_form_is_read():
    html = story().replace(
        '<body class="page">', '<body><form id="aspnetForm"><input type="hidden" value="c3RhdGU">'
    )
    markdown = read(html)
    assert not missing(paragraphs("before", 3), markdown)
    assert "c3RhdGU" not in markdown
    assert_no_boilerplate(markdown)


def test_chinese_needs_no_spaces():
    texts = [
        f"第{n}段：渡轮在冬季维修之后重新开航，村民们表示，工程将持续到明年春天，工程师正在测量新的航道。" * 2
        for n in range(5)
    ]
    html = site(f'<h1>渡轮重新开航</h1><div class="a1">{markup(texts)}</div>', "渡轮重新开航")
    assert read(html).split("\n\n") == ["# 渡轮重新开航", *texts]


@pytest.mark.parametrize("kind", ["post", "answer reply", "comment"])
def test_a_thread_keeps_every_post(kind):
    texts = [
        prose("question", 4),
        "Same here.",
        prose("long", 5),
        "Try turning it over.",
        prose("last", 1),
        "Thanks!",
    ]
    posts = "".join(
        f'<div class="{kind}" id="p{n}"><div class="user-info"><a href="/u/{n}">member{n}</a></div>'
        f'<div class="text"><p>{text}</p></div><div class="actions"><a href="#r">Reply</a></div></div>'
        for n, text in enumerate(texts)
    )
    markdown = read(
        site(f'<h1>Damp books</h1><div class="thread">{posts}</div>', "Damp books"), f"{URL}/threads/12"
    )
    assert not missing(texts, markdown)
    assert_no_boilerplate(markdown)


def test_a_listing_keeps_its_items_with_their_prices():
    cards = "".join(
        f'<li class="product-card"><a href="/p/{n}"><img src="/{n}.jpg" alt=""></a><div class="info">'
        f'<h3 class="name"><a href="/p/{n}">Canvas rucksack, model {n}</a></h3><div class="price">${n}9.00</div>'
        '<div class="stock">In stock</div></div></li>'
        for n in range(1, 31)
    )
    markdown = read(site(f'<main><h1>Rucksacks</h1><ul class="grid">{cards}</ul></main>', "Rucksacks"))
    assert not missing([text for n in range(1, 31) for text in (f"model {n}]", f"${n}9.00")], markdown)
    assert_no_boilerplate(markdown)


def test_a_page_of_links_keeps_them():
    groups = "".join(
        f'<h2>Year {year}</h2><ul class="files">'
        + "".join(f'<li><a href="/{year}/{n}">Minutes {year}-{n}</a></li>' for n in range(12))
        + "</ul>"
        for year in range(2015, 2022)
    )
    markdown = read(site(f"<main><h1>Minutes</h1><p>{prose('intro', 2)}</p>{groups}</main>", "Minutes"))
    assert markdown.count("[Minutes 20") == 7 * 12
    assert_no_boilerplate(markdown)


def test_a_generated_manual_is_kept_whole():
    entries = "".join(f'<li><a href="api.html#f{n}">f{n}()</a></li>' for n in range(40))
    body = f'<div class="body" role="main"><h1>Index</h1><ul>{entries}</ul><aside>See also.</aside></div>'
    markdown = read(site(body, head='<script src="_static/doctools.js"></script>'))
    assert markdown.count("api.html#f") == 40
    assert markdown.endswith("See also.")
    assert_no_boilerplate(markdown)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("It works", "It works"),
        ("<h1>Closed</h1><p>Back on Monday.</p><p>Jo</p>", "# Closed\n\nBack on Monday.\n\nJo"),
        ('<ul><li><a href="/a">a.txt</a></li><li><a href="/b">b.txt</a></li></ul>', "- a.txt\n- b.txt"),
        (
            '<nav><a href="/">Home</a></nav><h1>Hours</h1><p>9 to 5</p><footer>Legal</footer>',
            "# Hours\n\n9 to 5",
        ),
        ("<footer>Only this</footer>", "Only this"),
        ('<nav><a href="/">Only a menu</a></nav>', "Only a menu"),
        ('<div class="sidebar-layout"><p>All there is.</p></div>', "All there is."),
        (
            f"<h1>Log</h1>{markup([prose(1)] * 20)}<p>End.</p>",
            "\n\n".join(["# Log", *[prose(1)] * 20, "End."]),
        ),
        ("", ""),
    ],
    ids=range(9),
)
def test_plain_pages_keep_all_their_text(body, expected):
    assert read(f"<!doctype html><title>Notice</title>{body}", links=False) == expected


def test_article_mode_never_empties_a_page():
    assert read("<p>Two words</p>", content="article") == "Two words"


def test_a_selector_keeps_each_outermost_match_in_page_order():
    html = '<nav class="x">one <b class="x">two</b></nav><p>left out</p><footer class="x y">three</footer>'
    assert read(html, selector=".y, .x") == "one **two**\n\nthree"


def test_a_selector_that_matches_nothing_still_gives_signals():
    html = '<div id="root"></div><script src="/app.js"></script>'
    document = extract_html(html, URL, ExtractOptions(selector="table"))
    assert (document.markdown, document.signals.placeholder) == ("", True)


@pytest.mark.parametrize("selector", ["div[", "p >", "::", "//div[@id='a']", " "])
def test_a_bad_selector_is_named(selector):
    with pytest.raises(CrawlError, match="selector") as caught:
        read("<p>text</p>", selector=selector)
    assert caught.value.code is ErrorCode.INVALID_ARGUMENT


@pytest.mark.parametrize("content", ["main", "article", "full"])
def test_a_deep_page_gives_its_text(content):
    assert prose(1) in read("<div>" * 2000 + prose(1), content=content)


@pytest.mark.parametrize(
    "level",
    ["<div>", "<DIV></span>", "<ul><li>", "<x-y>a", "<div><!--</div>-->", "<div></div></div><div><div>"],
)
def test_an_absurdly_deep_page_is_refused(level):
    with pytest.raises(CrawlError, match="5,000 levels") as caught:
        read(level * 100_000)
    assert caught.value.code is ErrorCode.TOO_LARGE


def test_a_long_table_with_unclosed_tags_is_kept_whole():
    rows = "".join(f"<tr><td><font>Row {n}<td>{n}" for n in range(10_000))
    assert (
        read(site(f"<h1>Readings</h1><table><tr><th>Name<th>Value{rows}</table>")).count("| Row ") == 10_000
    )


def test_a_page_with_more_blocks_than_the_model_takes_loses_only_its_boilerplate():
    markdown = read(site("".join(f'<div><a href="/{n}">Entry {n}</a></div>' for n in range(15_000))))
    assert markdown.count("[Entry ") == 15_000
    assert_no_boilerplate(markdown)


def test_selected_rows_stay_a_table():
    html = "<table><tr class=on><th>Day<th>Boats<tr><td>Monday<td>1<tr class=on><td>Friday<td>4</table>"
    assert read(html, selector="tr.on") == "| Day | Boats |\n|---|---|\n| Friday | 4 |"


def test_a_script_that_is_asked_for_is_given():
    assert read('<p>text</p><script id="data">{"a": 1}</script>', selector="#data") == '```\n{"a": 1}\n```'


def test_a_product_keeps_its_price_and_specifications():
    html = site(
        '<main class="product"><div class="info"><h1>Kettle</h1><div class="price">39,00 €</div></div>'
        f'<div class="description">{markup(paragraphs("kettle", 3))}</div><h2>Specifications</h2>'
        "<table><tr><th>Volume<td>1.7 l<tr><th>Power<td>3 kW</table></main>",
        "Kettle",
    )
    assert not missing(["39,00 €", "## Specifications", "| Power | 3 kW |"], read(html))


@pytest.mark.parametrize(
    ("ending", "wanted"),
    [
        ("<address>1 Quay Street</address>", "1 Quay Street"),
        ('<h2>Files</h2><ul><li><a href="/a.zip">Linux</a><li><a href="/b.zip">Windows</a></ul>', "b.zip"),
        (f'<aside class="footnotes"><p>{prose("note")}</p></aside>', prose("note")),
    ],
    ids=["address", "downloads", "footnote"],
)
def test_the_last_lines_of_the_content_stay(ending, wanted):
    assert wanted in read(
        site(f"<main><h1>Office</h1>{markup(paragraphs('office', 4))}{ending}</main>", "Office")
    )
