import json

import pytest

from tests.records.pages import URL, read, rows
from tests.support.site import PROSE, html

RELATED = "<div>" + "".join(
    f"<div class=box><a href=/p/{n}><img src=/{n}.png>Wick {n}</a><span class=price>€3,00</span><p>Sold out</p>"
    f"<p>SKU: W-{n}</p></div>"
    for n in range(4)
) + "</div>"  # fmt: skip


def page(body, data=None):
    script = f"<script type='application/ld+json'>{json.dumps(data)}</script>" if data else ""
    return html(
        f"<header>Free delivery over €50</header><main><h1>Storm lamp</h1>{body}{RELATED}</main>",
        "Storm lamp | Shop",
        script,
    )


def product(**more):
    return {"@type": "Product", "name": "Storm lamp", **more}


def test_what_the_page_shows_is_enough():
    body = """<p class=price><del>1.499,00 €</del> <span>1.234,50 €</span></p><p>Sie sparen 264,50 €</p>
    <button>In den Warenkorb</button><table><tr><th>Artikelnummer<td>SL-20<tr><th>EAN<td>4006381333931
    <tr><th>Marke<td>Feuerhand</table>"""
    found = read(page(body))
    assert found.kind == "product"
    assert found.rows == (
        {"name": "Storm lamp", "price": "1234.50", "currency": "EUR", "sku": "SL-20", "gtin": "4006381333931",
         "brand": "Feuerhand", "availability": "InStock"},
    )  # fmt: skip


def test_a_field_with_no_evidence_is_absent_and_other_products_lend_none():
    assert rows(page(f"<p>{PROSE}</p>", product()), "product") == [{"name": "Storm lamp"}]
    assert rows(page("<p class=price>€20</p>"), "product", url=f"{URL}/123456") == [
        {"name": "Storm lamp", "price": "20", "currency": "EUR"}
    ]


def test_an_article_is_no_product():
    assert (
        rows(
            html(f"<h1>Tides</h1><p>{PROSE}</p><p>The new lens cost the board $4,000 last year.</p>"),
            "product",
        )
        == []
    )


def test_an_id_in_an_articles_url_is_no_sku():
    assert (
        rows(html("<h1>Tides</h1><script>articleId = 123456</script>"), "product", url=f"{URL}/123456") == []
    )


def test_the_pages_own_product_comes_first():
    other = {"@type": "Product", "name": "Wick", "offers": {"price": 3}}
    own = product(sku="SL-20", brand={"@id": "#b"}, offers={"price": 1234.5, "priceCurrency": "eur"})
    data = {"@graph": [other, own, {"@id": "#b", "@type": "Brand", "name": "Feuerhand"}]}
    assert rows(page("", data)) == [
        {"name": "Storm lamp", "price": "1234.50", "currency": "EUR", "sku": "SL-20", "brand": "Feuerhand"},
        {"name": "Wick", "price": "3"},
    ]


def test_microdata():
    body = """<div itemscope itemtype=https://schema.org/Product><meta itemprop=name content="Storm lamp">
    <div itemprop=offers itemscope itemtype=https://schema.org/Offer><span itemprop=price>19,90 €</span>
    <link itemprop=availability href=https://schema.org/SoldOut></div></div>"""
    assert rows(page(body)) == [
        {"name": "Storm lamp", "price": "19.90", "currency": "EUR", "availability": "OutOfStock"}
    ]


def test_the_url_picks_a_variant():
    offers = [
        {"url": f"/lamps?variant={n}", "sku": f"SL-{n}", "price": f"{n}0.00", "availability": state}
        for n, state in ((1, "OutOfStock"), (2, "InStock"))
    ]
    markup = page("", product(offers=offers))
    (any_variant,), (first,) = rows(markup), rows(markup, url=f"{URL}?variant=1")
    assert (any_variant["price"], any_variant["availability"]) == ("20.00", "InStock")
    assert (first["price"], first["sku"], first["availability"]) == ("10.00", "SL-1", "OutOfStock")


@pytest.mark.parametrize(
    "script",
    [
        'var meta = {"product": {"title": "Storm lamp", "handle": "storm-lamp", "vendor": "Feuerhand", '
        '"variants": [{"id": 1, "price": 1990, "sku": "SL-20", "available": true}]}};',
        '{"props": {"other": {"name": "Wick", "price": 3}, "item": {"name": "Storm lamp", "sku": "SL-20", '
        '"brand": {"name": "Feuerhand"}, "price": {"current": {"value": 19.9}}, "inStock": true}}}',
    ],
)
def test_json_in_scripts(script):
    assert rows(page(f"<script>{script}</script>"), "product") == [
        {
            "name": "Storm lamp",
            "price": "19.90",
            "sku": "SL-20",
            "brand": "Feuerhand",
            "availability": "InStock",
        }
    ]


@pytest.mark.parametrize(
    ("shown", "price"),
    [("$0.125", "0.125"), ("0,125 €", "0.125"), ("£1,299.995", "1299.995"), ("KWD 12.500", "12.50"),
     ("KWD 1,250", "1250"), ("€1.299", "1299"), ("€1.299.000", "1299000")],
)  # fmt: skip
def test_three_digits_after_a_mark_are_thousands_unless_they_cannot_be(shown, price):
    assert rows(page(f"<p class=price>{shown}</p>"), "product")[0]["price"] == price


def test_what_is_plainly_shown_overrules_stale_data():
    stale = product(offers={"price": "30.00", "priceCurrency": "EUR", "availability": "InStock"})
    (row,) = rows(
        page("<p class=price><s>€30.00</s> <b>€24.00</b></p><button disabled>Sold out</button>", stale)
    )
    assert (row["price"], row["availability"]) == ("24.00", "OutOfStock")


def test_an_unavailable_pickup_does_not_overrule_the_data():
    markup = page("<p>Pickup</p><button>Unavailable</button>", product(offers={"availability": "InStock"}))
    assert rows(markup)[0]["availability"] == "InStock"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<p>Currently unavailable.</p>", "OutOfStock"),
        ("<p hidden>Out of stock</p><button>Add to cart</button>", "InStock"),
        ("<ul class=sizes><li>S <span>Sold out</span><li>M</ul><button>Add to bag</button>", "InStock"),
        ("<p>Tell me when it is back in stock</p>", None),
        ("<p>Email me when this is in stock</p>", None),
        ("<p>Dieser Artikel ist nicht auf Lager</p>", None),
        ("<p>No longer in stock</p>", "OutOfStock"),
        ("<p>0 available</p>", "OutOfStock"),
        ("<p>Pas en stock</p>", "OutOfStock"),
        ("<p>10 in stock</p>", "InStock"),
        ("<p>Not sure? In stock</p>", "InStock"),
        ("<meta property=product:availability content='not in stock'>", "OutOfStock"),
        ("<button class=btn-primary>Ongeza kikapuni</button>", "InStock"),
        ("<button class=btn-primary>Notify me</button>", None),
        ("<input name=qty value=1>", "InStock"),
        ("<p>Usually ships within 2 days</p>", "InStock"),
        ("<a class=btn aria-disabled=true>Add to cart</a>", None),
        ("<button disabled>Add to cart</button>", None),
    ],
)
def test_availability_as_shown(body, expected):
    assert rows(page(f"<p class=price>€20</p>{body}"), "product")[0].get("availability") == expected


@pytest.mark.parametrize(
    ("body", "path", "stated", "expected"),
    [
        ("<p>Nambari ya bidhaa AB-1234</p>", "/storm-lamp", "AB1234-XL", "AB-1234"),
        ("<p>Black - 1002/710</p>", "/storm-lamp-p1002710.html", "845-040", "1002/710"),
        ("<p>Ref: 77-A</p>", "/storm-lamp", "9001", "77-A"),
        ("<p>Model number: FH276</p>", "/storm-lamp", "9001", "9001"),
        ("<p>Holds 1000ml</p>", "/storm-lamp-1000ml", "9001", "9001"),
        ("<p>Save w/ code EXTRA10</p>", "/storm-lamp", "", None),
        ("<i data-shop-id=55555></i>", "/55555/lamp", "", None),
        ("<i data-shop-id=55555 data-goods-id=123456></i>", "/55555/lamp?g=123456", "", "123456"),
    ],
)
def test_the_sku_is_the_code_that_a_customer_sees(body, path, stated, expected):
    (row,) = rows(page(body, product(sku=stated)), url=URL + path)
    assert row.get("sku") == expected


def test_the_url_helps_to_find_the_heading_where_the_title_is_the_shops():
    menu = "<h1>Departments</h1>" + "<p>Wicks</p>" * 300
    markup = html(f"{menu}<h2>Brass storm lamp</h2><p class=price>€20</p>", "My shop")
    assert rows(markup, "product", url=f"{URL}/brass-storm-lamp")[0]["name"] == "Brass storm lamp"


def test_metadata_has_each_source_and_survives_broken_json():
    head = """<meta property=og:title content=Lamp><meta property=og:image content=a><meta property=og:image content=b>
    <script type=application/ld+json>/*<![CDATA[*/{"@type": "Event", "name": "\\ud83d", "n": NaN,}/*]]>*/</script>
    <script type=application/ld+json>{"cut</script>"""
    body = "<p itemscope itemtype=https://schema.org/Person><a itemprop=url href=/k>K</a></p>"
    assert rows(html(body, head=head), "metadata") == [
        {"@source": "json-ld", "@type": "Event", "name": "?", "n": None},
        {"@source": "microdata", "@type": "Person", "url": "https://shop.example/k"},
        {"@source": "opengraph", "og:title": "Lamp", "og:image": ["a", "b"]},
    ]
