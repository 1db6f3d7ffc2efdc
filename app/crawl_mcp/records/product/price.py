"""Chooses a product's price from those that the page shows and those that its data states."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from crawl_mcp.extract.markdown.nodes import ancestors
from crawl_mcp.records.prices import PRICE_NAME, ShownPrice, shown_prices
from crawl_mcp.records.product.layout import ProductLayout
from crawl_mcp.records.text import names_of

_PRICE_NAME = re.compile(rf"{PRICE_NAME.pattern}|amount|cost")
_CURRENT_NAME = re.compile(
    r"(?<![a-z])(?:sale|now|new|our|main|big|large)(?![a-z])|current|final|special|actual|ourprice|saleprice"
    r"|discounted|reduced|selling|incl"
)
_PRICE_LABEL = re.compile(
    r"(?:price|now|only|preis|prix|pre[cç]i?o|prezzo|prijs|pris|cena|fiyat|цена|ціна|giá|[價价]格?|価格|가)\W*$",
    re.IGNORECASE,
)
_LESSER_NAME = re.compile(r"regular|original|excl|ex-?vat|without-?tax|member|(?<![a-z])used|total")
_MONTHLY = re.compile(r"(?:/|per |a |al |pro |par )(?:mo|mth|m[eê]s|week|wk)|mtl\.|/мес", re.IGNORECASE)
# The scores that a shown price needs: on a product page, to make a page one, and to overrule the page's data.
_CREDIBLE, _CLEAR, _CONVINCING = 1.0, 3.0, 4.5
_BESIDE_TITLE = 6
_MAX_CANDIDATES = 150


class Price(NamedTuple):
    amount: Decimal
    currency: str | None  # as shown beside it
    is_clear: bool = True  # false for a sum that nothing marks as the price


@dataclass(frozen=True, slots=True)
class StatedPrices:
    declared: Sequence[Decimal]  # in structured data, the most trusted first
    embedded: Sequence[Decimal]  # in scripts, where the unit may be cents


def choose_price(layout: ProductLayout, data: StatedPrices, is_sold_out: bool) -> Price | None:
    """Data can be stale or lack a tax or discount, so a stated price that is also shown wins."""
    stated = [*data.declared, *data.embedded]
    shown = [price for price in shown_prices(layout.body) if price.amount and not price.is_former]
    near = sorted(shown, key=lambda price: layout.distance(price.node))[:_MAX_CANDIDATES]
    scored = (
        (_score(price, layout) + 3 * _is_among(price.amount, stated), price)
        for price in near
        if not (price.is_other_sum or layout.is_elsewhere(price.node))
    )
    score, best = max(scored, key=lambda pair: pair[0], default=(0, None))
    chosen = best and Price(
        best.amount, best.currency, best.is_alone and score >= (_CLEAR if layout.has_title else _CONVINCING)
    )

    if best and _is_among(best.amount, stated):
        # Of "19" and "19.00", the one with the cents is kept.
        spellings = [best.amount, *(amount for amount in stated if amount == best.amount)]
        return Price(min(spellings, key=lambda amount: int(amount.as_tuple().exponent)), best.currency)
    currencies = {price.amount: price.currency for price in shown}
    if confirmed := next((amount for amount in data.declared if amount in currencies), None):
        return Price(confirmed, currencies[confirmed])
    # On the page of a product that is gone, a price further down is likely another's.
    is_doubtful = is_sold_out and best is not None and layout.distance(best.node) > _BESIDE_TITLE
    needed = _CONVINCING if data.declared or is_doubtful else _CLEAR if stated else _CREDIBLE
    if chosen and score >= needed:
        return chosen
    return Price(stated[0], None) if stated else None


def _is_among(amount: Decimal, stated: Sequence[Decimal]) -> bool:
    """Data may give cents, or write a thousand as 1.000."""
    return any(each in stated for each in (amount, amount * 100, amount / 1000))


def _score(price: ShownPrice, layout: ProductLayout) -> float:
    near = [price.node, *ancestors(price.node, 3)]
    names = [names_of(node) for node in near]
    score = 4 - math.log2(1 + layout.distance(price.node) / 8)
    score += (
        2.5 if _PRICE_NAME.search(" ".join(names[:2])) else 1.5 if _PRICE_NAME.search(" ".join(names)) else 0
    )
    score += bool(_PRICE_LABEL.search(price.label))
    score += bool(_CURRENT_NAME.search(" ".join(names[:3]))) or any(node.tag == "ins" for node in near)
    score -= bool(_LESSER_NAME.search(" ".join(names[:2])))
    score -= 0 if price.is_alone else 2.5
    score -= 1.5 if _MONTHLY.search(price.node.text()[:200]) else 0
    score -= 0 if price.currency else 1
    score -= 1.5 if any(node.tag in ("a", "label", "option") for node in near) else 0
    return score
