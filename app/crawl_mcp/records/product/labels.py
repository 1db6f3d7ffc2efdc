"""The codes and the brand that a page shows after a label, such as "Item no. 1234"."""

import re
from collections.abc import Iterator
from itertools import islice
from urllib.parse import urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_mcp.records.product.facts import Facts, first_gtin
from crawl_mcp.records.product.layout import ProductLayout

_NUMBER = r"(?:number|num|no|nr|n[°ºo]|code|id|ref(?:erence)?|#)"
_SKU = (
    rf"(?:product |item )?sku(?: ?{_NUMBER})?|asin"
    rf"|(?:item|product|article|art|stock|catalog(?:ue)?|cat)\.?[ -]?{_NUMBER}"
    r"|(?:artikel|art|bestell|produkt|best|vare|waren)\.?[ -]?(?:nummer|nr|code|kod|id)|tuote(?:numero|koodi|nro)"
    r"|productnummer|cikkszám|termékkód|(?:ürün|stok) kodu|(?:kod|numer|nr|id) (?:produktu|towaru|katalogowy|artykułu)"
    r"|kód (?:produktu|zboží|tovaru)|(?:šifra|kod) (?:artikla|proizvoda|izdelka)|κωδικός(?: προϊόντος)?"
    r"|(?:c[oó]d(?:igo|ice|e)?|r[ée]f(?:[ée]rence|er[eê]ncia)?|n[°º]|num[ée]ro|id)\.? (?:d[eo]l? |du |d['’])?"
    r"(?:produ(?:it|c?to|s)|prodotto|art[ií]c[ou]lo|article|artigo)|артикул|арт|код (?:товар[ау]|продукта)"
    r"|mã (?:sản phẩm|sp|hàng)|kode produk|מק[\"״]ט|رمز المنتج|کد (?:کالا|محصول)|รหัสสินค้า"
    r"|商品(?:番号|コード|编号|編號|货号|貨號|管理番号)|[货貨][号號]|品番|상품 ?(?:코드|번호)"
)
# Words that may also introduce a coupon or something else.
_WEAK_SKU = (
    rf"r[ée]f(?:[ée]rence|er[eê]ncia|erenz)?|riferimento|c[oó]d(?:igo|ice|e)?|k[oó]d|код|id"
    rf"|indeks|symbol|item|(?:style|ad|listing|lot|web|order) ?{_NUMBER}|style"
)
# A maker's code is the shop's too only where the page has no other.
_MAKERS_CODE = rf"(?:part|model) ?{_NUMBER}"
_GTIN = (
    r"(?:ean|gtin|upc|isbn)(?:[ -]?(?:13|12|14|code))?|bar ?code|jan(?:コード)?"
    r"|c[oó]digo (?:de barras|ean)|штрих-?код"
)
_BRAND = r"brand(?: name)?|marke|marque|marca|merk|marka|märke|značka|бренд|品牌|ブランド|브랜드|hersteller"
_LABEL = re.compile(
    rf"(?:^|[|(,·•] ?| / )(?:(?P<gtin>{_GTIN})|(?P<sku>{_SKU})|(?P<weak>{_WEAK_SKU})"
    rf"|(?P<maker>{_MAKERS_CODE})|(?P<brand>{_BRAND}))(?:(?P<mark>[ .]*[:：#№][ :#]*)|\.? |\.|$)",
    re.IGNORECASE,
)
_CODE = re.compile(
    r"(?:\d{1,4}(?: \d{2,4}){1,3}(?!\S)|[A-Za-z0-9][\w./-]{1,38}[A-Za-z0-9])(?![\w%])", re.ASCII
)
_SKU_NAME = re.compile(
    r"(?<![a-z])sku(?:[-_]*(?:value|code|number|id))?(?![\w-])|(?:product|article|item)[-_]*(?:code|ref(?:erence)?|number)\b",
    re.IGNORECASE,
)
# What stands before a value in an attribute, a form field or a script, the surest first.
_ASSIGNS = r"""s?(?:\\?["']|&quot;)?(?:\s*[:=]| value=)\s*\[?(?:\\?["']|&quot;)?$"""
_ID_KEYS = (
    re.compile(
        rf"(?:sku|asin|(?:product|prod|item|article|goods|listing|offer|(?<![a-z])(?:ad|p))s?[-_]?(?:id|code|number|no)){_ASSIGNS}",
        re.IGNORECASE,
    ),
    re.compile(rf"""(?:["'{{, ]id|data-id|product|item){_ASSIGNS}""", re.IGNORECASE),
)
_WORD_WITH_DIGITS = re.compile(
    r"(?<![\w./-])(?=(?:[A-Za-z./_-]*\d){4})[A-Za-z0-9][\w./-]{3,30}[A-Za-z0-9]", re.ASCII
)
_MEASURE = re.compile(r"\d+[.,]\d\d?|\d+(?:[x.]\d+)*-?[a-z]{1,3}|\d+x\d+|(?:19|20)\d\d[-/].*", re.IGNORECASE)
_ID_IN_URL = re.compile(r"\d{5,}|(?<![A-Za-z0-9])(?=[A-Z]*\d)[A-Z0-9]{6,}(?![A-Za-z0-9])")
_MAX_LINE_CHARS = 120
_MAX_BRAND_CHARS = 40
_MAX_MENTIONS = 200


class Labels:
    def __init__(self, layout: ProductLayout) -> None:
        self._layout = layout
        self._values: dict[str, list[tuple[str, bool]]] = {
            kind: [] for kind in _LABEL.groupindex if kind != "mark"
        }
        for kind, value, is_marked, node in sorted(
            self._labelled(), key=lambda found: layout.distance(found[3])
        ):
            if len(self._values[kind]) < 10 and not layout.is_elsewhere(node):
                self._values[kind].append((value, is_marked))

    def facts(self) -> Facts:
        brands = (value for value, _ in self._values["brand"] if len(value) <= _MAX_BRAND_CHARS)
        return Facts(
            sku=next(iter(self.skus()), ""),
            gtin=first_gtin(value.partition(" ")[0] for value, _ in self._values["gtin"]),
            brand=next(brands, ""),
        )

    def skus(self) -> list[str]:
        """The codes whose label or element leaves no doubt, the nearest to the title first."""
        named = (
            text
            for text, node in self._layout.pieces
            if len(text) < 40 and _CODE.fullmatch(text) and _has_digit(text)
            if _SKU_NAME.search(" ".join(filter(None, node.attributes.values())))
            and not self._layout.is_elsewhere(node)
        )
        return list(self._codes("sku")) or list(islice(named, 10))

    def likely_sku(self) -> str:
        return next(self._codes("weak"), "")

    def makers_code(self) -> str:
        return next(self._codes("maker"), "")

    def repeated_code(self, url: str, stated: list[str], name: str) -> str:
        """A shown code that the URL also holds, or that starts a variant's SKU. Its label may be in any language."""
        parts = urlsplit(url)
        address = _plain(f"{parts.path.rstrip('/').rpartition('/')[2]} {parts.query}")
        skus, name = [_plain(sku) for sku in stated], _plain(name)
        found = (
            (self._layout.distance(node), code)
            for text, node in self._layout.pieces
            if len(text) <= _MAX_LINE_CHARS / 2
            for code in _WORD_WITH_DIGITS.findall(text)
            if (plain := _plain(code)) in address or any(sku.startswith(plain) for sku in skus)
            if not (plain in name or _MEASURE.fullmatch(code) or (first_gtin([code]) and len(code) > 11))
            if not self._layout.is_elsewhere(node)
        )
        return min(found, default=(0, ""))[1]

    def shows(self, code: str) -> bool:
        whole = re.compile(rf"(?<![\w-]){re.escape(code)}(?![\w-])")
        return any(code in text and whole.search(text) for text, _ in self._layout.pieces)

    def _codes(self, kind: str) -> Iterator[str]:
        for value, is_marked in self._values[kind]:
            if not (code := _CODE.match(value)):
                continue
            is_whole = code[0] == value
            if _has_digit(code[0]):
                is_code = kind == "sku" or is_marked or is_whole
            else:
                is_code = kind == "sku" and is_marked and is_whole and value != "N/A"
            if is_code:
                yield code[0]

    def _labelled(self) -> Iterator[tuple[str, str, bool, LexborNode]]:
        """Each label's kind, the text after it, whether a colon or the like parts them, and its element."""
        for place, (text, node) in enumerate(self._layout.pieces):
            for label in _LABEL.finditer(text) if len(text) <= _MAX_LINE_CHARS else ():
                kind = next(name for name in self._values if label[name])
                rest = text[label.end() :]
                following = (piece.lstrip(":：# ") for piece, _ in self._layout.pieces[place + 1 : place + 3])
                is_marked = bool(label["mark"]) or (not rest and node.tag in ("th", "td", "dt"))
                if (value := rest or next(filter(None, following), "")) and (is_marked or kind != "brand"):
                    yield kind, value, is_marked, node


def _codes_in_url(url: str) -> list[str]:
    """The last first, as categories come before the product."""
    parts = urlsplit(url)
    return [*_ID_IN_URL.findall(parts.path)[::-1], *_ID_IN_URL.findall(parts.query)][:6]


def id_from_url(tree: LexborHTMLParser, url: str) -> str:
    """A code in the URL, if the page's forms or scripts also call it the product's id."""
    codes = _codes_in_url(url)
    markup = (tree.html or "") if codes else ""
    before = {
        code: [
            markup[max(found.start() - 40, 0) : found.start()]
            for found in islice(re.finditer(code + r"\b", markup), _MAX_MENTIONS)
        ]
        for code in codes
    }
    return next((code for key in _ID_KEYS for code in codes if any(map(key.search, before[code]))), "")


def _plain(code: str) -> str:
    return re.sub(r"[-_./]", "", code).casefold()


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))
