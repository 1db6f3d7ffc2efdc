import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.records.pages import URL, read, rows
from tests.support.site import PROSE

MARGINS = "".join(
    f"<{tag}><ul>{''.join(f'<li><a href=/{tag}{n}>A long label for link {n}</a>' for n in range(40))}</ul></{tag}>"
    for tag in ("nav", "footer")
)
SHAPES = {
    "cards": "<div class='card c{n}'><a href=/i/{n}><img src=/{n}.png></a>"
    "<h2>Story {n}</h2><a href=/i/{n}>Read more</a></div>",
    "links": "<li><a href=/i/{n}>Story {n}</a> told by the keeper of the light</li>",
    "whole links": "<a class=hit href=/i/{n}><div class=title>Story {n}</div><div>Told by the keeper.</div></a>",
    "flat": "<h3><a href=/i/{n}>Story {n}</a></h3><p>Told by the keeper.</p>",
    "terms": "<dt><a href=/i/{n}>Story {n}</a></dt><dd>Told by the keeper.</dd>",
    "tagged": "<article><h2><a href=/i/{n}>Story {n}</a></h2><p>"
    + "".join(f"<a href=/t/{{n}}{tag}>tag {tag}</a> " for tag in "abcde")
    + "</p></article>",
}


@settings(max_examples=40)
@given(st.sampled_from(sorted(SHAPES)), st.integers(3, 30), st.sampled_from([None, 3]))
def test_the_list_is_found_among_menus_whatever_its_markup(shape, count, per_row):
    items = [SHAPES[shape].format(n=n) for n in range(count)]
    if per_row and shape == "cards":
        items = [
            f"<div class=row>{''.join(items[at : at + per_row])}</div>" for at in range(0, count, per_row)
        ]
    found = rows(f"{MARGINS}<main><h1>Stories</h1><div>{''.join(items)}</div></main>")
    assert [(row["title"], row["url"]) for row in found] == [
        (f"Story {n}", f"https://shop.example/i/{n}") for n in range(count)
    ]


def test_an_index_gives_its_entries_and_not_its_letters():
    groups = (
        f"<div class=group><h3>{letter}</h3><ul>"
        f"{''.join(f'<li><a href=/{letter}{n}>{letter} light {n}</a>' for n in range(6))}"
        for letter in "ABCDEFG"
    )
    assert len(rows("</ul></div>".join(groups))) == 42


def test_an_item_may_take_two_rows():
    item = (
        "<tr class=story><td>{n}.<td><a href=https://other.example/{n}>The keeper's story {n}</a>"
        "<tr><td><td>by <a href=/u/{n}>keeper</a> on 3 May 2024<tr class=gap>"
    )
    found = rows(f"<table>{''.join(item.format(n=n) for n in range(5))}</table>")
    assert [(row["title"], row["date"]) for row in found] == [
        (f"The keeper's story {n}", "2024-05-03") for n in range(5)
    ]


def test_a_post_goes_by_its_author_and_links_to_itself():
    post = (
        "<div class=post id=p{n}><div class=cell><a href=/members/{n}>Keeper {n}</a></div><div class=cell>"
        "<time datetime=2024-05-0{n}>May</time><p>I would read "
        "<a href=https://other.example/{n}>this guide</a>.</div></div>"
    )
    found = rows("".join(post.format(n=n) for n in range(1, 5)))
    assert [(row["title"], row["url"], row["date"]) for row in found] == [
        (f"Keeper {n}", f"{URL}#p{n}", f"2024-05-0{n}") for n in range(1, 5)
    ]
    assert "I would read this guide." in found[0]["text"]


def test_a_short_thread_beats_a_sidebar_and_its_subjects_are_no_titles():
    post = (
        "<div class=post id=p{n}><h3><a href='?p={n}#p{n}'>Re: Wicks</a></h3><a href=/u/{n}>Keeper {n}</a>"
        f"<p>{PROSE}</p><p>$20</p></div>"
    )
    hot = "".join(f"<li><a href=/q/{n}>{PROSE[:90]} {n}</a>" for n in range(20))
    found = rows(
        f"<div>{post.format(n=1)}{post.format(n=2)}</div><div role=complementary><h4>Hot</h4><ul>{hot}"
    )
    assert [(row["title"], row.get("price")) for row in found] == [("Keeper 1", None), ("Keeper 2", None)]


def test_each_reply_of_a_comment_tree_is_a_record_without_its_own_replies():
    def comment(n, *replies):
        return f"<li class=comment><a href=/u/{n}>Keeper {n}</a><p>Says {PROSE}</p><ul>{''.join(replies)}</ul></li>"

    found = rows(f"<ul>{comment(1, comment(2, comment(3)), comment(4))}{comment(5)}{comment(6)}</ul>")
    assert [(row["title"], row["text"].count("Says")) for row in found] == [
        (f"Keeper {n}", 1) for n in range(1, 7)
    ]


def test_a_heading_before_each_item_is_its_title():
    item = "<h2>Story {n}</h2><div class=blurb><time datetime=2024-05-01>May</time><a href=/i/{n}>9 comments</a></div>"
    found = rows("".join(item.format(n=n) for n in range(6)), "items")
    assert [row["title"] for row in found] == [f"Story {n}" for n in range(6)]


def test_striped_entries_are_one_list():
    item = "<li class={stripe}><a href=/i/{n}><img src=/{n}.png>Lamp {n}</a></li>"
    assert len(rows("".join(item.format(n=n, stripe=("Odd", "Even")[n % 2]) for n in range(9)))) == 9


def test_the_sections_of_a_page_are_no_list():
    parts = (
        "<a href=/>Home of the lamps</a><img src=a.png>",
        f"<h1>Lamps</h1><p>{PROSE}",
        "<h2>Help</h2><a href=/h>Ask</a>",
    )
    assert rows("".join(f"<div class=section>{part}</div>" for part in parts), "items") == []


@pytest.mark.parametrize(
    ("markup", "price", "currency"),
    [
        ("1.234,5 €", "1234.50", "EUR"),
        ("CHF 1’299.00", "1299.00", "CHF"),
        ("₹1,23,456", "123456", "INR"),
        ("1&nbsp;299 zł", "1299", "PLN"),
        ("12,800円", "12800", "JPY"),
        ("<span>$</span><span>19</span><sup>99</sup>", "19.99", "$"),
        ("<span>19<sup>€99</sup></span>", "19.99", "EUR"),
        ("<s>£30</s> <b>£20</b>", "20", "GBP"),
        ("Was £30, now £20", "20", "GBP"),
        ("<i>Save £5</i> <b>£20</b>", "20", "GBP"),
        ("19,00 – 29,00 €", "19.00", "EUR"),
        ("<b class=cena>1 299 дин</b>", "1299", None),
        ("<b class=price>-20%</b>", None, None),
        ("4.5 stars from 120 reviews", None, None),
    ],
)
def test_prices_as_shops_write_them(markup, price, currency):
    (row,) = rows(f"<li class=free-shipping><h2>Lamp 2</h2><p>{markup}</p></li>", selector="li")
    assert (row.get("price"), row.get("currency")) == (price, currency)


def test_fields_take_text_attributes_and_lists():
    page = "<ul><li data-id=7><a href=/a>One <b>a</b></a><i>x</i><i>y</i><img src=a.png><li data-id=8><a>Two</a></ul>"
    fields = {"id": "@data-id", "name": "> a", "link": "a::attr(href)", "picture": "img", "tags[]": "i"}
    assert rows(page, selector="li", **fields) == [
        {
            "id": "7",
            "name": "One a",
            "link": "https://shop.example/a",
            "picture": "https://shop.example/a.png",
            "tags": ["x", "y"],
        },
        {"id": "8", "name": "Two", "link": None, "picture": None, "tags": []},
    ]


def test_a_second_list_is_named():
    first, second = (
        "".join(SHAPES[shape].format(n=n + start) for n in range(6))
        for shape, start in (("cards", 0), ("tagged", 10))
    )
    assert "other lists" in read(f"<div>{first}</div><section>{second}</section>").note


def listing(detail):
    entries = (f"<li><h2><a href=/{n}>Brass lamp {n}</a></h2><p>{detail}</p>" for n in range(6))
    return f"<ul>{''.join(entries)}</ul>"


def test_a_sum_with_a_multiplier_is_not_taken_at_face_value():
    prices = [rows(listing(shown), "items")[0].get("price") for shown in ("¥1.2万", "₹1.2 Lakh", "¥1.2")]
    assert prices == [None, None, "1.20"]


def test_september_may_have_four_letters():
    assert rows(listing("Sept. 5, 2024"), "items")[0]["date"] == "2024-09-05"


def test_each_part_of_a_field_may_name_a_direct_child():
    found = rows(listing("Polished"), selector="li", **{"parts[]": "> h2, :scope > p"})
    assert found[0] == {"parts": ["Brass lamp 0", "Polished"]}
