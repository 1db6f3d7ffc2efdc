"""Products in the JSON that shop platforms and app frameworks embed in a page."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any
from urllib.parse import parse_qs, urlsplit

from selectolax.lexbor import LexborHTMLParser

from crawl_mcp.extract.markdown.nodes import attribute
from crawl_mcp.records.prices import currency_code, parse_amount
from crawl_mcp.records.product.declared import stock_state
from crawl_mcp.records.product.facts import Facts, any_in_stock, first_gtin, name_overlap, text_value

# Keys are compared in lower case, without underscores.
_NAME_KEYS = ("name", "title", "productname", "itemname", "displayname", "producttitle")
_PRICE_KEYS = (
    "saleprice",
    "finalprice",
    "currentprice",
    "sellingprice",
    "specialprice",
    "price",
    "prices",
    "pricing",
    "productprice",
)
_AMOUNT_KEYS = (*_PRICE_KEYS[:6], "current", "sale", "final", "now", "amount", "value")
_SKU_KEYS = ("sku", "productsku", "skucode", "productcode", "articlenumber", "itemnumber", "reference")
_GTIN_KEYS = ("gtin", "gtin13", "ean", "ean13", "upc", "barcode")
_STOCK_KEYS = (
    "available",
    "instock",
    "isinstock",
    "isavailable",
    "availableforsale",
    "availability",
    "stockstatus",
)
_CURRENCY_KEYS = ("currency", "currencycode", "pricecurrency")
_OBJECT_START = re.compile(r'\{\s*"')
_MENTIONS_PRICE = re.compile('[pP]rice|"sku"')
_JSON = json.JSONDecoder(strict=False)
_MIN_NAME_OVERLAP = 0.85
_MAX_FAILURES = 30
_MAX_OBJECTS = 50_000


def embedded_facts(tree: LexborHTMLParser, headline: str, url: str) -> Facts:
    """The fullest object that has this page's product name."""
    sources = [script.text() for script in tree.tags("script") if "ld+json" not in attribute(script, "type")]
    sources += [attribute(node, "data-product") for node in tree.css("[data-product^='{']")[:5]]
    found = (
        _facts(item, name, url)
        for item in _objects(sources)
        if len(name := text_value(*(item.get(key) for key in _NAME_KEYS))) > len(headline) / 4
        and any(key in item for key in (*_PRICE_KEYS, "sku", "variants"))
        and name_overlap(name, headline) >= _MIN_NAME_OVERLAP
    )
    return max(
        found,
        key=lambda facts: (
            facts.name in headline,
            bool(facts.prices) + bool(facts.sku) + (facts.in_stock is not None),
        ),
        default=Facts(),
    )


def _objects(sources: list[str]) -> Iterator[dict[str, Any]]:
    stack = [value for source in sources if _MENTIONS_PRICE.search(source) for value in _json_values(source)]
    stack.reverse()
    for _ in range(_MAX_OBJECTS):
        if not stack:
            return
        value = stack.pop()
        if isinstance(value, dict) and any(
            isinstance(inner, str) and len(inner) > 2 for inner in value.values()
        ):
            yield _plain_keys(value)
        inner = value.values() if isinstance(value, dict) else value
        stack += reversed([each for each in inner if each and isinstance(each, dict | list)])


def _json_values(script: str) -> Iterator[Any]:
    """Every JSON object in a script, wherever it is assigned or passed."""
    position = failures = 0
    while failures < _MAX_FAILURES and (start := _OBJECT_START.search(script, position)):
        try:
            value, position = _JSON.raw_decode(script, start.start())
            yield value
        except (ValueError, RecursionError):
            position, failures = start.end(), failures + 1


def _plain_keys(item: dict[str, Any]) -> dict[str, Any]:
    return {key.lower().replace("_", ""): value for key, value in item.items()}


def _facts(product: dict[str, Any], name: str, url: str) -> Facts:
    listed = product.get("variants")
    variants = (
        [_plain_keys(each) for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
    )
    asked = parse_qs(urlsplit(url).query).get("variant", [])
    chosen = [each for each in variants if str(each.get("id")) in asked]
    variants = chosen or sorted(variants, key=lambda each: _in_stock(each) is False)
    holders = [*chosen, product, *variants]
    # Shopify writes whole numbers of cents.
    in_cents = bool(variants) and any(
        key in each for each in holders for key in ("handle", "compareatprice", "publictitle")
    )
    prices = [_price(holder, in_cents) for holder in (*variants, product)]
    currency = text_value(*(_nested(holder, _CURRENCY_KEYS) for holder in holders[:2]))
    return Facts(
        name=name,
        prices=tuple(dict.fromkeys(filter(None, prices))),
        currency=currency_code(currency) if len(currency) <= 3 and not currency.isdecimal() else "",
        sku=text_value(*(holder.get(key) for holder in holders[:2] for key in _SKU_KEYS)),
        gtin=first_gtin(holder.get(key) for holder in holders[:2] for key in _GTIN_KEYS),
        brand=text_value(*(product.get(key) for key in ("brand", "brandname", "vendor", "manufacturername"))),
        in_stock=any_in_stock(map(_in_stock, chosen or holders)),
    )


def _nested(holder: dict[str, Any], keys: tuple[str, ...]) -> str:
    """A value of the product itself, or of its price."""
    places = [
        holder,
        *(_plain_keys(inner) for key in _PRICE_KEYS if isinstance(inner := holder.get(key), dict)),
    ]
    return text_value(*(place.get(key) for place in places for key in keys))


def _price(holder: dict[str, Any], in_cents: bool, depth: int = 0) -> Decimal | None:
    if isinstance(cents := holder.get("centamount"), int):
        return Decimal(cents).scaleb(-2)
    for key in _AMOUNT_KEYS if depth else _PRICE_KEYS:
        value = holder.get(key)
        if isinstance(value, dict):
            amount = _price(_plain_keys(value), in_cents, depth + 1) if depth < 3 else None
        else:
            amount = parse_amount(value)
        if amount:
            return amount.scaleb(-2) if in_cents and isinstance(value, int) else amount
    return None


def _in_stock(holder: dict[str, Any]) -> bool | None:
    values = (holder.get(key) for key in _STOCK_KEYS)
    return any_in_stock(
        value if isinstance(value, bool) else stock_state(text_value(value)) for value in values
    )
