"""What one source says about a product."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from html import unescape
from typing import Any

_GTIN_LENGTHS = (8, 12, 13, 14)
_NO_VALUE = frozenset({"", "0", "n/a", "na", "null", "none", "undefined", "-"})
_MAX_VALUE_CHARS = 500


@dataclass(frozen=True, slots=True)
class Facts:
    name: str = ""
    prices: tuple[Decimal, ...] = ()  # one for each variant, the likeliest first
    currency: str = ""
    sku: str = ""
    gtin: str = ""
    brand: str = ""
    in_stock: bool | None = None


def text_value(*candidates: Any) -> str:
    """The first that has text. A value may be a list, or an object with a name."""
    for value in candidates:
        value = value[0] if isinstance(value, list) and value else value
        value = value.get("name") or value.get("@value") if isinstance(value, dict) else value
        if isinstance(value, str | int) and not isinstance(value, bool):
            text = " ".join(unescape(str(value)).split())
            if text.lower() not in _NO_VALUE and len(text) <= _MAX_VALUE_CHARS:
                return text
    return ""


def first_gtin(candidates: Iterable[Any]) -> str:
    codes = (re.sub(r"[ -]", "", text_value(value)) for value in candidates)
    return next((code for code in codes if code.isdecimal() and len(code) in _GTIN_LENGTHS and int(code)), "")


def any_in_stock(states: Iterable[bool | None]) -> bool | None:
    """A product is in stock if any of its variants is."""
    known = {state for state in states if state is not None}
    return any(known) if known else None


def name_overlap(name: str, headline: str) -> float:
    """The share of a name's pairs of characters that the headline has, which needs no spaces between words."""
    own, other = ("".join(filter(str.isalnum, text[:300].casefold())) for text in (name, headline))
    pairs = {own[at : at + 2] for at in range(len(own) - 1)}
    return sum(pair in other for pair in pairs) / len(pairs) if pairs else 0
