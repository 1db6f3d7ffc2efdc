"""Chooses a product's price from those that the page shows and those that its data states."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from crawl_mcp.extract.markdown.nodes import ancestors
from crawl_mcp.records.prices import ShownPrice, shown_prices
from crawl_mcp.records.product.layout import ProductLayout
from crawl_mcp.records.text import names_of

_PRICE_NAME = re.compile(r"price|preis|prix|prec[io]|prezzo|prijs|pris|cena|fiyat|amount|cost")
_CURRENT_NAME = re.compile(
    r"(?<![a-z])(?:sale|now|new|our|main|big|large)(?![a-z])|current|final|special|actual|ourprice|saleprice"
    r"|dealprice|topay|discounted|reduced|selling|incl"
)
_LESSER_NAME = re.compile(r"regular|original|excl|ex-?vat|without-?tax|member|(?<![a-z])used|total|tier")
# The scores that a shown price needs: on a product page, to make a page one, and to overrule the page's data.
_CREDIBLE, _CLEAR, _CONVINCING = 1.0, 3.0, 4.5
_MAX_CANDIDATES = 150


class Price(NamedTuple):
    amount: Decimal
    currency: str | None  # as shown beside it
    is_clear: bool = True  # false for a sum that nothing marks as the price


def choose_price(layout: ProductLayout, stated: Sequence[Decimal], is_sold_out: bool) -> Price | None:
    """`stated` has the prices in the page's data, the most trusted first.

    Data can be stale or lack a tax or discount, so a stated price that is also shown wins.
    """
    shown = [price for price in shown_prices(layout.body) if price.amount]
    near = sorted(shown, key=lambda price: layout.distance(price.node))[:_MAX_CANDIDATES]
    own = [price for price in near if not layout.is_elsewhere(price.node)]
    current = [price for price in own if not (price.is_former or price.is_other_sum)]
    scored = [(_score(price, layout) + 3 * (price.amount in stated), price) for price in current]
    score, best = max(scored, key=lambda pair: pair[0], default=(0, None))

    if not stated:
        # Beside a product that is gone, any price is likely another's.
        needed = _CONVINCING if is_sold_out else _CREDIBLE
        return Price(best.amount, best.currency, score >= _CLEAR) if best and score >= needed else None
    if best and best.amount in stated:
        # The data's own way of writing the amount is kept where it has the cents.
        return Price(min(best.amount, stated[stated.index(best.amount)], key=_exponent), best.currency)
    confirmed = [price for price in shown if price.amount in stated and not price.is_former]
    if confirmed:
        return Price(
            next(each for each in stated if any(each == price.amount for price in confirmed)),
            confirmed[0].currency,
        )
    if best and score >= _CONVINCING:
        return Price(best.amount, best.currency)
    return Price(stated[0], None)


def _exponent(amount: Decimal) -> int:
    return int(amount.as_tuple().exponent)


def _score(price: ShownPrice, layout: ProductLayout) -> float:
    near = [price.node, *ancestors(price.node, 3)]
    names = [names_of(node) for node in near]
    score = 4 - math.log2(1 + layout.distance(price.node) / 8)
    score += (
        2.5 if _PRICE_NAME.search(" ".join(names[:2])) else 1.5 if _PRICE_NAME.search(" ".join(names)) else 0
    )
    score += bool(_CURRENT_NAME.search(" ".join(names[:3]))) or any(node.tag == "ins" for node in near)
    score -= bool(_LESSER_NAME.search(" ".join(names[:2])))
    score -= 0 if price.is_alone else 2.5
    score -= 0 if price.currency else 1
    score -= 1.5 if any(node.tag in ("a", "label", "option") for node in near) else 0
    return score
