"""Finds the prices that an element shows. price-parser reads their amounts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from price_parser import Price
from selectolax.lexbor import LexborNode

from crawl_mcp.extract.markdown.nodes import ancestors, attribute, is_small
from crawl_mcp.records.text import names_of

# Signs that several currencies share, such as $, ¥ and kr, are left as the page writes them.
_CODES = {
    "€": "EUR", "euro": "EUR", "euros": "EUR", "£": "GBP", "₹": "INR", "₽": "RUB", "руб": "RUB", "₴": "UAH",
    "грн": "UAH", "₸": "KZT", "тг": "KZT", "₺": "TRY", "tl": "TRY", "₩": "KRW", "원": "KRW", "円": "JPY", "₫": "VND",
    "đ": "VND", "฿": "THB", "บาท": "THB", "₪": "ILS", "₱": "PHP", "₦": "NGN", "৳": "BDT", "zł": "PLN", "kč": "CZK",
    "ft": "HUF", "lei": "RON", "лв": "BGN", "rp": "IDR", "rm": "MYR", "r$": "BRL", "us$": "USD", "c$": "CAD",
    "ca$": "CAD", "a$": "AUD", "au$": "AUD", "nz$": "NZD", "hk$": "HKD", "s$": "SGD", "nt$": "TWD", "mx$": "MXN",
    "rmb": "CNY", "s/": "PEN", "ر.س": "SAR", "د.إ": "AED",
}  # fmt: skip
_ISO = (
    "USD|EUR|GBP|CHF|JPY|CNY|RMB|CAD|AUD|NZD|SEK|NOK|DKK|ISK|PLN|CZK|HUF|RON|BGN|RSD|HRK|RUB|UAH|KZT|BYN|TRY|INR|PKR"
    "|BDT|LKR|BRL|MXN|ARS|CLP|COP|ZAR|NGN|KES|EGP|MAD|AED|SAR|QAR|KWD|ILS|KRW|TWD|HKD|SGD|MYR|THB|IDR|VND|PHP"
    "|BHD|JOD|OMR|TND"
)
# These currencies are divided into a thousand parts.
_THOUSANDTHS = ("KWD", "BHD", "JOD", "OMR", "TND")
_SIGN = rf"(?:(?:US|CA|AU|NZ|HK|NT|MX|[RCAS]) ?)?\$|[€£¥￥＄₹₽₴₸₺₩₫฿₪₱₦৳]|{_ISO}|[kK]r\.?|ر\.س|د\.إ"
_BEFORE = rf"(?<![A-Za-z])(?:{_SIGN}|лв\.?|zł|R[sp]\.?|RM|Fr\.|S/\.?|R(?= ?\d+[ ,.]\d\d))"
_AFTER = (
    rf"(?:{_SIGN}|[eE]uros?|zł|Kč|Ft|[lL]ei|TL|[kK]n|руб(?:лей|ля)?\.?|р\.|грн\.?|тг\.?|лв\.?|đ|บาท|تومان|ريال|:-)"
    r"(?![^\W\d])|[円元원]"
)
_AMOUNT = r"(?<![\d.,])(?:\d{1,3}(?:[ .,'’]\d{3}|,\d\d(?=,)){1,4}|\d{1,9})(?:[.,]\d\d?)?(?!\d)"
# Three digits after the last mark are decimals if a 0 leads, or the thousands have the other mark.
_THREE_DECIMALS = re.compile(r"(?:0|[\d,]+,\d{3}(?=\.)|[\d.]+\.\d{3}(?=,))[.,]\d{3}")
_PRICE = re.compile(
    rf"(?P<before>{_BEFORE}) ?(?P<first>{_AMOUNT})"
    rf"|(?P<second>{_AMOUNT})(?:[.,][-–])? ?(?P<after>{_AFTER})(?P<cents>(?<=€)\d\d(?![\d.,€]))?"
)
_PART = re.compile(rf"(?:{_BEFORE})? ?[\d ,.'’–-]+(?:{_AFTER})?\*?")
# In an element that is named as a price, the currency may be missing or one that is not listed here.
_BARE = re.compile(rf"(?:[^\d\s%(+−-]{{1,4}} ?)?({_AMOUNT})(?:[.,][-–])?(?: ?[^\d\s%)]{{1,4}})?")
_RANGE_START = re.compile(rf"({_AMOUNT}) ?[-–~] ?$")
PRICE_NAME = re.compile(r"price|preis|prix|prec[io]|prezzo|prijs|pris|cena|cijena|fiyat")
_MACHINE_AMOUNT = re.compile(r"\d{1,12}(?:\.\d+)?")
_DIGIT = re.compile(r"\d")
_FORMER_NAME = re.compile(
    r"(?<![a-z])(?:old|was|rrp|uvp|msrp|before|prev(?:ious)?)(?![a-z])|(?:old|was|list|retail|market)[-_]*price"
    r"|price[-_]*(?:old|was)|strike|line-?through|crossed|compare[-_]*(?:at|price)|price[-_]*compare|barr[eé]"
)
_FORMER_WORDS = re.compile(
    r"(?:原[價价]|定[価價]|建議售價|市[價场場][价價]?|参考价|정가"
    r"|старая цена|(?:recommended|suggested) retail(?: price)?"
    r"|\b(?:was|rrp|msrp|uvp|statt|list price|original price(?: was)?|compare at|antes|avant|pvpr?))"
    r"\W*$",
    re.IGNORECASE,
)
_OTHER_SUM_NAME = re.compile(
    r"saving|(?<![a-z])(?:save|unit|fee|per)(?![a-z])|shipping|delivery|instal+ment|monthly|financ|coupon|unitprice"
)
_OTHER_SUM_BEFORE = re.compile(
    r"(?:\b(?:sav(?:e|ings?)(?: up to)?|over|above|under|spend|up to|earn"
    r"|shipping|delivery|versand\w*|sparen|spare|livraison"
    r"|économisez|ahorra\w*|envío|risparmi\w*|spedizione|poupe|portes|payments of|\d+ ?x(?: de)?)"
    r"|节省|省|=|满|滿|送料)"
    r"[\s:(]*$|(?:^|\s)[-+−] ?$",
    re.IGNORECASE,
)
_OTHER_SUM_AFTER = re.compile(
    r"\s*(?:off\b|discount|rabatt|shipping|delivery|versand|de (?:réduction|remise|livraison)|or more|[mb]illion"
    r"|[万萬億亿]|la(?:kh|c)s?\b|cr(?:ores?)?\b|mio\b|[MBKk]\b|bn\b"
    r"|(?:/|per|pro) ?(?:\d+ ?)?(?:kg|g|l|ml|oz|fl|count|unit|100))",
    re.IGNORECASE,
)
# An element that holds these is a whole product, whose class names say nothing of one price in it.
_CARD_PARTS = "img, h1, h2, h3, h4"
_MAX_TEXT_CHARS = 200


@dataclass(frozen=True, slots=True)
class ShownPrice:
    node: LexborNode  # the element that holds it
    amount: Decimal
    currency: str | None
    label: str  # the words just before it
    is_alone: bool  # with hardly a word beside it, unlike a sum in a sentence
    is_former: bool  # struck through, or a list price
    is_other_sum: bool  # a saving, a delivery charge, an instalment, a unit price, or millions


def parse_amount(value: object) -> Decimal | None:
    """An amount from structured data, where a point is a decimal point."""
    text = str(value).strip() if isinstance(value, str | int | float) else ""
    if _MACHINE_AMOUNT.fullmatch(text):
        return Decimal(text)
    return Price.fromstring(text).amount if _DIGIT.search(text) and len(text) < _MAX_TEXT_CHARS else None


def format_amount(amount: Decimal) -> str:
    """A whole amount stays as it was written. Any other gets two decimals, or more if it needs them."""
    whole, point, decimals = f"{amount:f}".partition(".")
    return f"{whole}.{decimals.rstrip('0'):0<2}" if point else whole


def currency_code(written: str) -> str:
    return _CODES.get(written.lower().replace(" ", "").rstrip("."), written)


def currency_in(text: str) -> str | None:
    match = _PRICE.search(" ".join(text.split()))
    return match and currency_code(match["before"] or match["after"])


def shown_prices(root: LexborNode) -> Iterator[ShownPrice]:
    """In page order."""
    done: set[int] = set()
    for node in root.traverse(include_text=True):
        if not node.is_text_node or not _DIGIT.search(raw := node.text_content or ""):
            continue
        text, holder = " ".join(raw.split()), node.parent
        if holder is None or len(text) > _MAX_TEXT_CHARS:
            continue
        inner = holder
        if _PART.fullmatch(text):
            holder, text = _whole_price(holder, text)
            if (key := hash((holder.mem_id, text))) in done:
                continue
            done.add(key)
        yield from _prices_in(inner, holder, text)


def _whole_price(holder: LexborNode, text: str) -> tuple[LexborNode, str]:
    """Shops put the sign, the whole amount and the cents in elements of their own."""
    for above in (holder, *ancestors(holder, 2)):
        if not is_small(above):
            break
        joined = _join_parts(above.text(separator="\0").split("\0"))
        matches = list(_PRICE.finditer(joined))
        if len(matches) > 1 or len(joined) > 60:
            break
        if (
            matches
            and text.strip(" *") in joined
            and (not _PRICE.search(text) or len(joined) < len(text) + 5)
        ):
            holder, text = above, joined
    return holder, text


def _join_parts(parts: list[str]) -> str:
    joined = ""
    for part in filter(None, (" ".join(part.split()) for part in parts)):
        if re.search(r"(?<![.,]\d)(?<![.,])\d$|\d{3}$", joined) and re.fullmatch(
            r"\d\d(?: ?[^\d%]{1,3})?", part
        ):
            joined += "," if "." in joined[-5:] else "."
        elif not (part[0] in ".," or re.search(r"\d[.,]$", joined)):
            joined += " "
        joined += part
    return joined.strip()


def _prices_in(inner: LexborNode, holder: LexborNode, text: str) -> Iterator[ShownPrice]:
    """`inner` holds the digits, and `holder` the whole of `text`."""
    found = [
        (match, match["first"] or match["second"] + (f",{match['cents']}" if match["cents"] else ""))
        for match in _PRICE.finditer(text)
    ]
    bare = None if found else _BARE.fullmatch(text)
    if not (found or bare):
        return
    near = [
        inner,
        holder,
        *(above for above in ancestors(holder, 2) if is_small(above) and not above.css_first(_CARD_PARTS)),
    ]
    names = " ".join(map(names_of, near))
    # A style sheet or an icon may draw the currency.
    if bare and PRICE_NAME.search(names_of(holder)):
        found = [(bare, bare[1])]
    for match, written in found:
        start = match.start()
        # In "19 – 29 €", the price starts at 19.
        if not bare and match["after"] and (low := _RANGE_START.match(text[:start])):
            written, start = low[1], 0
        currency = None if bare else currency_code(match["before"] or match["after"])
        if (amount := _shown_amount(written, currency)) is None:
            continue
        before, after = text[:start] or _label_before(holder), text[match.end() :]
        is_struck = any(
            node.tag in ("del", "s", "strike") or "line-through" in attribute(node, "style") for node in near
        )
        yield ShownPrice(
            inner,
            amount,
            currency,
            label=before[-30:],
            is_alone=len(text) - len(match[0]) < 20,
            is_former=is_struck or bool(_FORMER_NAME.search(names) or _FORMER_WORDS.search(before)),
            is_other_sum=bool(
                _OTHER_SUM_NAME.search(names)
                or _OTHER_SUM_BEFORE.search(before)
                or _OTHER_SUM_AFTER.match(after)
            ),
        )


def _shown_amount(written: str, currency: str | None) -> Decimal | None:
    """price-parser takes any three digits after a mark for thousands, unless it is told the decimal mark."""
    has_thousandths = currency in _THOUSANDTHS and written[-4:-3] == "."
    mark = written[-4] if has_thousandths or _THREE_DECIMALS.fullmatch(written) else None
    return Price.fromstring(written.replace("’", "'"), decimal_separator=mark).amount


def _label_before(holder: LexborNode) -> str:
    before = holder.prev
    if before is not None and before.is_text_node and not before.text().strip():
        before = before.prev
    is_label = (
        before is not None
        and before.tag not in ("div", "p", "-comment")
        and (before.is_text_node or is_small(before))
    )
    text = " ".join(before.text().split()) if before is not None and is_label else ""
    return text[-30:] if any(map(str.isalpha, text)) and not _DIGIT.search(text[-8:]) else ""
