"""Weighs the sources of a product page against each other. A field with no evidence is left out."""

import re
from collections.abc import Iterable
from dataclasses import replace

from selectolax.lexbor import LexborHTMLParser

from crawl_mcp.models import Record
from crawl_mcp.records.prices import format_amount
from crawl_mcp.records.product.declared import (
    DeclaredProduct,
    declared_products,
    open_graph_facts,
    unscoped_facts,
)
from crawl_mcp.records.product.embedded import embedded_facts
from crawl_mcp.records.product.facts import Facts, any_in_stock, name_overlap, text_value
from crawl_mcp.records.product.labels import Labels, id_from_url
from crawl_mcp.records.product.layout import ProductLayout, find_title
from crawl_mcp.records.product.price import StatedPrices, choose_price
from crawl_mcp.records.product.stock import ShownStock, mark_buy_buttons
from crawl_mcp.records.structured import json_ld, microdata, open_graph
from crawl_mcp.records.text import text_of

_SAME_NAME = 0.6
_CURRENCY_CODE = re.compile("[A-Z]{3}")


class ProductPage:
    """Build it before the tree is tidied, which removes scripts and buttons, and ask it afterwards."""

    def __init__(self, tree: LexborHTMLParser, url: str, base: str, title: str) -> None:
        self._tree, self._url = tree, url
        tags = open_graph(tree)
        self._page_title = text_value(tags.get("og:title")) or title
        heading = find_title(tree, self._page_title, url)
        headline = text_of(heading) if heading else self._page_title
        declared = declared_products(json_ld(tree) + microdata(tree, base), url)
        own = _own_products(declared, f"{headline} {self._page_title}")
        self._others = [product for product in declared if not any(product is each for each in own)]
        self._declared = [*_with_shared_stock(own), open_graph_facts(tags), unscoped_facts(tree)]
        self._embedded = embedded_facts(tree, headline, url)
        self._id = id_from_url(tree, url)
        self.is_declared = bool(own) or text_value(tags.get("og:type")).endswith(("product", "product.item"))
        mark_buy_buttons(tree)
        self._layout: ProductLayout | None = None
        self._heading = ""

    def has_buy_button(self) -> bool:
        layout = self._lay_out()
        return layout.has_title and ShownStock(layout).has_buy_button()

    def own_record(self) -> Record | None:
        layout = self._lay_out()
        labels = Labels(layout)
        data = _merged([*self._declared, self._embedded])
        shown = labels.facts()
        stock = ShownStock(layout)
        in_stock = (
            stock.in_stock() if data.in_stock is None else data.in_stock and not stock.is_plainly_sold_out()
        )
        stated = StatedPrices(_merged(self._declared).prices, self._embedded.prices)
        price = choose_price(layout, stated, is_sold_out=in_stock is False)
        if in_stock is None and price and price.is_clear and stock.seems_on_offer():
            in_stock = True
        facts = Facts(
            name=data.name or self._heading or self._page_title,
            prices=(price.amount,) if price else (),
            currency=_currency(data, price.currency, price.amount in data.prices) if price else "",
            sku=self._sku(labels),
            gtin=data.gtin or shown.gtin,
            brand=data.brand or shown.brand,
            in_stock=in_stock,
        )
        # A sum in an article does not make it a product, nor does an id in its URL or a link that says "Buy".
        signs = [bool(price and price.is_clear), bool(labels.skus()), bool(data.name)]
        hints = [bool(price), facts.sku not in ("", self._id), in_stock is not None, self.is_declared]
        is_product = any(signs) or sum(hints) > 1
        return _record(facts) if is_product else None

    def other_records(self) -> list[Record]:
        """The other products that the page's structured data describes."""
        found = (_record(each.facts) | ({"url": each.url} if each.url else {}) for each in self._others)
        return list({str(record): record for record in found if "name" in record}.values())

    def _lay_out(self) -> ProductLayout:
        if self._layout is None:
            heading = find_title(self._tree, self._page_title, self._url)
            self._heading = text_of(heading) if heading else ""
            assert self._tree.body
            self._layout = ProductLayout(self._tree.body, heading, self._url)
        return self._layout

    def _sku(self, labels: Labels) -> str:
        """The code that a customer would quote comes before one that only the shop's systems use."""
        stated = [facts.sku for facts in self._declared if facts.sku]
        shown = labels.skus()
        confirmed = [sku for sku in stated if sku in shown] or [
            sku for sku in stated if not shown and labels.shows(sku)
        ]
        return text_value(
            *confirmed,
            *shown,
            labels.repeated_code(self._url, stated, self._heading),
            labels.likely_sku(),
            *stated,
            self._embedded.sku,
            self._id,
            labels.makers_code(),
        )


def _own_products(declared: list[DeclaredProduct], headline: str) -> list[DeclaredProduct]:
    """One product may be described several times, as in JSON-LD and in microdata."""
    unlisted = [product for product in declared if not product.is_listed]
    overlaps = {name: name_overlap(name, headline) for product in unlisted if (name := product.facts.name)}
    best = max(overlaps, key=lambda name: (overlaps[name], len(name)), default="")
    if len(overlaps) > 1 and overlaps[best] < _SAME_NAME:
        return []
    nameless = [product for product in unlisted if not product.facts.name]
    named = [product for product in unlisted if best and product.facts.name.casefold() == best.casefold()]
    return named + (nameless if len(nameless) <= 2 else [])


def _with_shared_stock(own: list[DeclaredProduct]) -> list[Facts]:
    """Some shops describe each size as a product of the same name."""
    in_stock = any_in_stock(product.facts.in_stock for product in own)
    return [replace(product.facts, in_stock=in_stock) for product in own]


def _merged(sources: Iterable[Facts]) -> Facts:
    """Each field from the first source that has it, and the prices of all."""
    merged = Facts()
    for facts in sources:
        merged = replace(
            merged,
            **{
                name: getattr(merged, name) or getattr(facts, name)
                for name in ("name", "currency", "sku", "gtin", "brand")
            },
            prices=merged.prices + facts.prices,
            in_stock=facts.in_stock if merged.in_stock is None else merged.in_stock,
        )
    return merged


def _currency(data: Facts, shown: str | None, is_stated: bool) -> str:
    """A price that differs from the data's may have been converted for the visitor."""
    is_clear = shown and _CURRENCY_CODE.fullmatch(shown) and not is_stated
    return (shown if is_clear else data.currency or shown) or ""


def _record(facts: Facts) -> Record:
    record = {
        "name": facts.name,
        "price": format_amount(facts.prices[0]) if facts.prices else "",
        "currency": facts.currency if facts.prices else "",
        "sku": facts.sku,
        "gtin": facts.gtin,
        "brand": facts.brand,
        "availability": {True: "InStock", False: "OutOfStock", None: ""}[facts.in_stock],
    }
    return {name: value for name, value in record.items() if value}
