"""Products as schema.org and OpenGraph describe them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from urllib.parse import urlsplit

from selectolax.lexbor import LexborHTMLParser

from crawl_mcp.extract.metadata import as_list
from crawl_mcp.models import Record
from crawl_mcp.records.prices import currency_code, currency_in, parse_amount
from crawl_mcp.records.product.facts import Facts, any_in_stock, first_gtin, text_value

_PRODUCT_TYPE = re.compile(
    r"\b(?:(?:Individual|Some)?Product(?:Group|Model|s)?|Vehicle|Car)\b", re.IGNORECASE
)
# Under these properties stand other products than the page's own.
_OTHERS = frozenset(
    {"itemListElement", "isRelatedTo", "isSimilarTo", "isAccessoryOrSparePartFor", "itemOffered"}
)
_NOT_PRODUCTS = frozenset(
    {"isPartOf", "hasVariant", "isVariantOf", "review", "reviews", "aggregateRating", "model"}
)
_FORMER_PRICE = re.compile("ListPrice|Strikethrough|MSRP|SRP")
_OUT_OF_STOCK = re.compile(
    r"outofstock|soldout|discontinued|unavailable|no(?:t|longer)(?:available|instock)|nostock|^oos$|^false$"
)
_IN_STOCK = re.compile(
    r"instock|limitedavail|onlineonly|instoreonly|pre(?:order|sale)|backorder|madetoorder|available"
)
_GTIN_KEYS = ("gtin", "gtin13", "gtin14", "gtin12", "gtin8", "isbn", "ean")
_UNSCOPED = frozenset({"price", "priceCurrency", "sku", "availability", *_GTIN_KEYS})
_MAX_DEPTH = 8


@dataclass(frozen=True, slots=True)
class DeclaredProduct:
    facts: Facts
    url: str
    is_listed: bool  # an entry of a list, or related to another product


def declared_products(objects: list[Record], url: str) -> list[DeclaredProduct]:
    by_id = {item["@id"]: item for item in objects if isinstance(item.get("@id"), str)}
    found = [
        DeclaredProduct(_facts(item, by_id, url), text_value(item.get("url")), is_listed)
        for item, is_listed in _products_in(objects, is_listed=False, depth=0)
    ]
    # Broken nesting often leaves a product's one offer outside it.
    offers = [item for item in objects if "Offer" in str(item.get("@type"))]
    if len(offers) == 1 and not any(product.facts.prices for product in found if not product.is_listed):
        found.append(DeclaredProduct(_facts({"offers": offers}, by_id, url), "", is_listed=False))
    return found


def open_graph_facts(tags: Record) -> Facts:
    def first(*names: str) -> str:
        return text_value(
            *(tags.get(f"{prefix}:{name}") for name in names for prefix in ("product", "og", "og:product"))
        )

    amount = parse_amount(first("sale_price:amount", "price:amount", "price"))
    return Facts(
        prices=(amount,) if amount else (),
        currency=currency_code(first("price:currency").upper()),
        sku=first("sku", "retailer_item_id"),
        gtin=first_gtin(map(first, ("gtin", "ean", "upc", "isbn"))),
        brand=first("brand"),
        in_stock=stock_state(first("availability")),
    )


def unscoped_facts(tree: LexborHTMLParser) -> Facts:
    """Microdata that lacks its `itemscope`, and RDFa. A property counts only if the page gives it one value."""
    values: dict[str, set[str]] = {}
    for node in tree.css("[itemprop]:not([itemscope] *), [typeof] [property]"):
        get = node.attributes.get
        name = (get("itemprop") or get("property") or "").rpartition(":")[2]
        if name in _UNSCOPED:
            values.setdefault(name, set()).add(text_value(get("content"), get("href"), node.text()))
    return _facts({name: found.pop() for name, found in values.items() if len(found) == 1}, {}, "")


def stock_state(written: str) -> bool | None:
    """What can be ordered now, even for later delivery, counts as in stock."""
    word = re.sub(r"[^a-z]", "", written.rpartition("/")[2].lower())
    return False if _OUT_OF_STOCK.search(word) else True if _IN_STOCK.search(word) else None


def _products_in(value: Any, is_listed: bool, depth: int) -> Iterator[tuple[Record, bool]]:
    for item in as_list(value) if depth < _MAX_DEPTH else ():
        if isinstance(item, dict):
            kind = str(item.get("@type"))
            if _PRODUCT_TYPE.search(kind) or ("offers" in item and kind in ("Book", "SoftwareApplication")):
                yield item, is_listed
            for key, inner in item.items():
                if isinstance(inner, dict | list) and key not in _NOT_PRODUCTS:
                    yield from _products_in(inner, is_listed or key in _OTHERS, depth + 1)


def _facts(product: Record, by_id: dict[str, Record], url: str) -> Facts:
    def objects(value: Any) -> list[Record]:
        found = (item for item in as_list(value) if isinstance(item, dict))
        return [by_id.get(str(item.get("@id")), {}) | item for item in found]

    variants = objects(product.get("hasVariant"))
    variants = [
        each
        for each in variants
        if _is_chosen(each, url) or any(_is_chosen(offer, url) for offer in objects(each.get("offers")))
    ] or variants
    offers = [
        offer
        for holder in (product, *variants)
        for offer in objects(holder.get("offers") or holder.get("Offers"))
    ]
    offers += [inner for offer in offers for inner in objects(offer.get("offers"))]
    chosen = [offer for offer in offers if _is_chosen(offer, url)]
    offers = chosen or offers or [product]
    states = [
        stock_state(
            text_value(
                offer.get("availability"), *(each.get("@id") for each in objects(offer.get("availability")))
            )
        )
        for offer in offers
    ]
    offers = [
        offer for _, offer in sorted(zip(states, offers, strict=True), key=lambda pair: pair[0] is False)
    ]
    priced = [
        holder
        for offer in offers
        for holder in (offer, *objects(offer.get("priceSpecification")))
        if not _FORMER_PRICE.search(str(holder.get("priceType")))
    ]
    holders = [*chosen, *(variants if len(variants) == 1 else ()), product, *variants[:1], *offers[:1]]
    currency = text_value(*(holder.get("priceCurrency") for holder in (*priced, product))).upper()
    return Facts(
        name=text_value(product.get("name")),
        prices=tuple(dict.fromkeys(amount for holder in priced if (amount := _amount(holder)))),
        currency=currency_code(currency)
        or currency_in(text_value(*(each.get("price") for each in priced)))
        or "",
        sku=text_value(*(holder.get("sku") for holder in holders), product.get("productID")).removeprefix(
            "sku:"
        ),
        gtin=first_gtin(holder.get(key) for holder in holders for key in _GTIN_KEYS),
        brand=text_value(objects(product.get("brand")), product.get("brand"), product.get("manufacturer")),
        in_stock=any_in_stock(states),
    )


def _amount(offer: Record) -> Decimal | None:
    values = (value for key in ("price", "lowPrice") for value in as_list(offer.get(key)))
    return next(filter(None, map(parse_amount, values)), None)


def _is_chosen(item: Record, url: str) -> bool:
    """Whether the page's URL picks this variant, as `?variant=12` does."""
    query = str(item.get("url", "")).partition("?")[2].partition("#")[0]
    return bool(query) and set(query.split("&")) <= set(urlsplit(url).query.split("&"))
