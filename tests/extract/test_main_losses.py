"""Short facts that stand beside long prose, where a classifier of text is most likely to drop them."""

import json

import pytest

from tests.extract.test_main import (
    URL,
    assert_no_boilerplate,
    markup,
    missing,
    paragraphs,
    prose,
    read,
    sentence,
    site,
    story,
)

ARTICLE = '<meta property="og:type" content="article">'
NAMES = ("heron42", "Mira Okafor", "tidewatch", "j_lund", "Pascal")
REPLIES = (prose("q", 4), "Same here.", prose("a", 5), "Try turning it over.", prose("z", 2))


def page(inner, title="Ferry", head=""):
    return site(f'<main class="site-main"><h1>{title}</h1>{inner}</main>', title, head)


def assert_kept(html, wanted, url=URL):
    markdown = read(html, url)
    assert not missing(wanted, markdown), markdown
    assert_no_boilerplate(markdown)
    return markdown


@pytest.mark.parametrize("url", [URL, "https://example.org/threads/12"])
@pytest.mark.parametrize(
    "post",
    [
        '<div class="answer"><div class="votecell"><button>Up</button><div class="vote-count">{votes}</div></div>'
        '<div class="postcell"><div class="s-prose"><p>{text}</p></div><div class="menu"><a href="/s">Share</a></div>'
        '<div class="user-info"><div class="when">answered {date}</div><div class="user-details">'
        '<a href="/u">{name}</a>'
        "</div></div></div></div>",
        '<article class="message"><aside class="message-user"><h4><a href="/u">{name}</a></h4><div>Joined Jan 2, 2019'
        '</div></aside><div class="message-main"><header><time>{date}</time></header>'
        '<div class="bbWrapper">{text}</div>'
        '<footer><div class="likes">{votes} likes</div><a href="/r">Share</a></footer></div></article>',
        '<div class="comment"><div class="meta">'
        '<a class="author" href="/u">{name}</a> <span class="score">{votes} points'
        '</span> <time>{date}</time></div><div class="md"><p>{text}</p></div><div><a href="/r">Share</a></div></div>',
        '<div class="x1"><div class="x2"><a href="/u">{name}</a></div><div class="x3">{date}</div>'
        '<div class="x4"><p>{text}</p></div><div class="x5">{votes} votes</div></div>',
    ],
    ids=["answers", "board", "comments", "unnamed"],
)
def test_each_post_keeps_its_author_date_and_votes_and_stands_apart(post, url):
    facts = [
        {"name": name, "date": f"March {n + 11}, 2026", "votes": str(317 + n), "text": text}
        for n, (name, text) in enumerate(zip(NAMES, REPLIES, strict=True))
    ]
    html = page(f'<div class="thread">{"".join(post.format(**fact) for fact in facts)}</div>', "Damp books")
    posts = assert_kept(html, [], url).split("\n---\n")[-len(facts) :]
    assert [missing(fact.values(), written) for fact, written in zip(facts, posts, strict=True)] == [
        []
    ] * len(facts)


@pytest.mark.parametrize("head", ["", ARTICLE])
@pytest.mark.parametrize(
    "entry",
    [
        '<section class="release"><aside class="meta">'
        '<a class="badge" href="#v">{version}</a> <time>{date}</time></aside>'
        '<div class="prose"><h3>Release {n}</h3><p>{text}</p></div></section>',
        '<h2><a href="/compare/{n}">{version}</a></h2><p class="date">{date}</p><p>{text}</p>',
        '<article class="entry"><div class="tag"><a href="/t/{n}">{version}</a></div>'
        '<div class="body"><p>{text}</p></div>'
        "<footer>{date}</footer></article>",
        '<div class="release"><div class="tag"><a href="/t/{n}">{version}</a></div><div class="author">'
        '<a href="/u">jo{n}</a></div><div class="when">{date}</div><div class="body"><p>{text}</p></div></div>',
    ],
    ids=["aside", "flat", "footer", "authored"],
)
def test_a_changelog_keeps_its_versions_and_dates(entry, head):
    facts = [{"version": f"v4.{n}.0", "date": f"2026-0{n}-14", "text": prose(n)} for n in range(1, 5)]
    html = page("".join(entry.format(n=n, **fact) for n, fact in enumerate(facts)), "Changelog", head)
    assert_kept(html, [value for fact in facts for value in fact.values()])


def cards(template):
    return "".join(template.format(n=n) for n in range(6))


@pytest.mark.parametrize("place", ["{prose}{insert}", "{insert}{prose}", "{prose}{insert}{more}"])
@pytest.mark.parametrize(
    ("insert", "wanted"),
    [
        (
            '<div class="grid">'
            + cards(
                '<div class="card"><h3><a href="/b/{n}">Berth {n}</a></h3><span>{n}2 metres long</span></div>'
            )
            + "</div>",
            ["Berth 0", "Berth 5", "52 metres long"],
        ),
        (
            '<div class="cols"><div class="col"><h4>Pros</h4><ul><li>Light<li>Cheap</ul></div>'
            '<div class="col"><h4>Cons</h4><ul><li>Loud<li>Slow</ul></div></div>',
            ["Pros", "Cheap", "Cons", "Slow"],
        ),
        (
            "<h2>Before you sail</h2><ul>"
            + cards('<li>Check item {n}: <a href="/f/{n}">the form for it</a>')
            + "</ul>",
            ["Before you sail", "Check item 5"],
        ),
        (
            '<table class="files">'
            + cards(
                '<tr><td><a href="/f/{n}">file{n}.py</a><td><a href="/c/{n}">Mend the ramp</a><td>{n} days ago'
            )
            + "</table>",
            ["file0.py", "file5.py"],
        ),
        (
            '<div id="repo-files-table">'
            + cards(
                '<div class="repo-file-item"><div class="name"><a href="/f/{n}">file{n}.py</a></div>'
                '<div class="message"><a href="/c/{n}">Mend the ramp</a></div>'
                '<div class="age">{n} days ago</div></div>'
            )
            + "</div>",
            ["file0.py", "file5.py"],
        ),
    ],
    ids=["cards", "pros", "checklist", "file-table", "file-rows"],
)
def test_terse_parts_stay_beside_long_prose(insert, wanted, place):
    text, more = (f'<div class="prose">{markup(paragraphs(seed, 5))}</div>' for seed in "ab")
    assert_kept(page(place.format(prose=text, insert=insert, more=more)), wanted)


def test_an_article_keeps_what_its_author_set_around_the_text():
    wanted = [sentence("lead"), "The bow in 1962", "Mind the ramp", sentence("aside"), "Harbour log, page 4"]
    html = site(
        f'<article class="post"><header><h1>The ferry returns</h1><p class="dek">{wanted[0]}</p></header>'
        f'<figure><img src="/a.jpg"><figcaption>{wanted[1]}</figcaption></figure>'
        f'<div class="entry-content">{markup(paragraphs("a", 4))}<div class="callout">{wanted[2]}</div>'
        f"{markup(paragraphs('b', 3))}<aside><p>{wanted[3]}</p></aside>{markup(paragraphs('c', 3))}"
        '<figure><img src="/b.jpg"><figcaption>Photo: Valley Agency</figcaption></figure></div>'
        f'<footer><ol><li id="fn1"><a href="/log">{wanted[4]}</a></ol></footer></article>',
        head=ARTICLE,
    )
    assert "Valley Agency" not in assert_kept(html, wanted)


def test_a_manual_page_keeps_its_name_line():
    sections = "".join(
        f'<div class="sect1"><h2>PART {n}</h2>{markup(paragraphs(n, 4))}</div>' for n in range(4)
    )
    html = site(
        '<div id="header"><h1>ferry(1) Manual Page</h1><h2>NAME</h2><div class="sectionbody"><p>ferry - cross a river'
        f'</p></div></div><div id="content">{sections}</div>',
        "ferry(1)",
    )
    assert_kept(html, ["## NAME", "ferry - cross a river"])


def test_a_description_never_loses_its_terms():
    entries = "".join(
        f'<dt id="o{n}"><a href="#o{n}"><b>-{n}</b></a><dt><a href="#o{n}">--option{n}</a><dd>{sentence(n)}'
        for n in range(6)
    )
    html = page(f"{markup(paragraphs('about', 3))}<dl>{entries}</dl>")
    assert_kept(html, [f"**-{n}**\n\n**--option{n}**\n\n{sentence(n)}" for n in range(6)])


def test_a_product_keeps_its_options_and_stock():
    html = page(
        '<div class="price">£18.50</div><p class="product__sku">RP-3310</p><p>Only 4 left in stock</p>'
        '<form action="/cart"><div><label for="v">Length</label></div><div><select id="v"><option>10 metres'
        f'<option>25 metres</select></div></form><div class="description">{markup(paragraphs("rope", 4))}</div>'
    )
    assert_kept(html, ["£18.50", "RP-3310", "Only 4 left", "Length", "10 metres; 25 metres"])


def test_answers_from_json_ld_stay_in_an_article():
    entries = [{"name": f"Question {n}?", "acceptedAnswer": {"text": f"Answer {n}."}} for n in range(3)]
    data = f'<script type="application/ld+json">{json.dumps({"@type": "Article", "mainEntity": entries})}</script>'
    html = story().replace("</article>", f"</article>{cards('<div><h3>Question {n}?</h3></div>')}{data}")
    assert_kept(html, ["Question 2?", "Answer 2."])


NOTICE = f"<h2>Your choices</h2><p>We and our partners use cookies. {prose('consent', 6)}</p>"


@pytest.mark.parametrize("content", ["main", "article"])
@pytest.mark.parametrize("text", ["", "<main><h1>Closed</h1><p>Back on Monday.</p></main>"])
@pytest.mark.parametrize(
    "dialog",
    [
        f'<div id="onetrust-consent-sdk"><div>{NOTICE * 3}</div></div>',
        f'<div class="x9" role="dialog">{NOTICE}</div>',
        f"<dialog open><h1>Welcome</h1>{NOTICE}</dialog>",
        f'<div><div><div><section class="cookie-notice">{NOTICE}</section></div></div></div>',
    ],
    ids=range(4),
)
def test_a_consent_dialog_is_never_content(dialog, text, content):
    assert read(f"<title>Notice</title>{dialog}{text}", content=content) == (
        text and "# Closed\n\nBack on Monday."
    )


@pytest.mark.parametrize(
    ("title", "box"),
    [
        ("Cookie policy", 'div class="cookie-policy"'),
        ("Sessions", 'section id="cookies"'),
        ("Baking", 'div class="tag-cookies"'),
    ],
)
def test_a_page_about_cookies_is_content(title, box):
    texts = [f"These cookies last a week. {text}" for text in paragraphs("cookies", 6)]
    assert_kept(page(f"<{box}>{markup(texts)}</{box.split()[0]}>", title), texts)


def test_comments_under_an_article_are_no_thread():
    comments = cards(
        '<li class="comment"><div class="comment-author"><a href="/u">reader{n}</a></div><time>May 1{n}, 2026</time>'
        '<div class="comment-body"><p>Remark number {n}, which agrees with all of the above.</p></div></li>'
    )
    html = (
        story()
        .replace("</head>", f"{ARTICLE}</head>")
        .replace("</article>", f"</article><ol>{comments}</ol>")
    )
    assert "Remark" not in read(html)


@pytest.mark.parametrize(
    "notice",
    [
        '<p>Also read: <a href="/other">Why the harbour wall was built twice in ten years</a></p>',
        '<p><b>Related:</b> <a href="/other">Why the harbour wall was built twice in ten years</a></p>',
        '<p>相关阅读：<a href="/other">港口的防波堤为何在十年之内修建了两次</a></p>',
    ],
)
def test_an_article_leaves_out_pointers_to_other_articles_but_not_sentences_that_open_alike(notice):
    alike = (
        'Related work on <a href="/tides">tides</a> shows that the wall stands too low for a spring flood.'
    )
    html = page(
        f"<article><p>{prose(1, 6)}</p>{notice}<p>{alike}</p><p>{prose(2, 6)}</p></article>", head=ARTICLE
    )
    assert "/other" not in assert_kept(html, [prose(1, 6), "stands too low", prose(2, 6)])


def test_a_thread_leaves_out_signatures():
    post = (
        '<div class="post"><a class="author" href="/u">{}</a><div class="date">March 1{}, 2026</div>'
        '<div class="content"><p>{}</p><p class="signature">{}</p></div></div>'
    )
    signatures = [prose(f"s{n}", 2) for n in range(len(NAMES))]
    posts = map(post.format, NAMES, range(len(NAMES)), REPLIES, signatures)
    markdown = assert_kept(page("".join(posts)), [*NAMES, *REPLIES], "https://example.org/threads/12")
    assert missing(signatures, markdown) == signatures
