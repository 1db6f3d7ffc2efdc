"""Whether a page shows its product as one that can be bought."""

import re
from collections.abc import Iterator
from enum import StrEnum

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_mcp.extract.markdown.nodes import ancestors, attribute, create
from crawl_mcp.records.product.layout import ProductLayout
from crawl_mcp.records.text import label_of, names_of

_SOLD_OUT = re.compile(
    r"(?:(?:sorry|this (?:item|product) is|currently|temporarily|availability|status|stock|item|product|artikel"
    r"|produit|produc?to|prodotto|товар|leider|derzeit|zur ?zeit|momentan|actuellement|attualmente|временно)\W+)*"
    r"(?:out of stock|sold ?out|unavailable|(?:no longer|not(?: currently)?|0(?: left)?) (?:in stock|available)"
    r"|discontinued|p(?:a|lu)s en stock|(?:ikke på|ej i|inte i) lager|[没沒]有[货貨]"
    r"|(?:listing|auction|sale) (?:has )?ended|ausverkauft|nicht (?:mehr )?(?:verfügbar|lieferbar|auf lager|vorrätig)"
    r"|vergriffen|(?:en )?rupture de stock|épuisé|indisponible|agotado|sin stock|no disponible|esgotado|indisponível"
    r"|esaurito|non disponibile|uitverkocht|niet (?:meer )?(?:op voorraad|leverbaar)|slutsåld|slut i lager|utsolgt"
    r"|udsolgt|loppuunmyyty|niedostępny|brak w magazynie|vyprodáno|není skladem|elfogyott|stoc epuizat|tükendi"
    r"|stokta yok|εξαντλήθηκε|нет в наличии|нет в продаже|немає в наявності|hết hàng|stok habis|สินค้าหมด|ناموجود"
    r"|غير متوفر|[已暂暫]?(?:售完|售罄|缺[货貨]|无货|下架)|在庫切れ|在庫なし|売り切れ|品切れ|完売|품절)"
    r"(?: online| now| at the moment)?(?:[.!。].*|\W*)",
    re.IGNORECASE,
)
_IN_STOCK = re.compile(
    r"\bin stock|(?:only [1-9]\d*|few) left|low stock|^available(?: now| online)?\W*$"
    r"|[1-9]\d* available|^(?:usually )?(?:ready to ship|(?:ships|dispatched) (?:today|within|in \d))|auf lager"
    r"|versandfertig"
    r"|lieferbar|sofort verfügbar|en stock|em stock|em estoque|^dispon[ií][bv](?:le|el|ile)\W*$"
    r"|disponibilità immediata|op voorraad|i lager|på lager|varastossa|skladem|raktáron|în stoc|stokta|^dostępny"
    r"|в наличии|в наявності|còn hàng|有[货貨]|現貨|现货|在庫あり",
    re.IGNORECASE,
)
# A denial, a condition or a count of 0 in the clause before "in stock" leaves it no evidence of stock.
_DENIAL_BEFORE = re.compile(
    r"(?:\b(?:no longer|not|none|\w+n['’]t|when|once|if|back|nicht|sobald|wieder|pas|plus|dès|no (?:hay|está)|não"
    r"|niet|ikke|ej|inte|ei|není|nincs|nu|не|нет|немає|không)\b|(?<![\d.,])0\b|[没沒无無])[^.,;:!?|–-]{0,30}$",
    re.IGNORECASE,
)
_BUY = re.compile(
    r"add to (?:\w+ )?(?:cart|bag|basket|trolley|order)|\bbuy\b|order now|pre-?order|\bbid\b|book now|warenkorb"
    r"|kaufen|bestellen|panier|acheter|commander|carrito|cesta|compra|carrinho|adicionar|carrello|acquista|winkelwagen"
    r"|winkelmand|varukorg|köp|kjøp|køb|kurv|ostoskori|koszyka|\bkup|košíku|koupit|kosárba|în co[sș]|sepete|satın al"
    r"|καλάθι|корзину|купить|купити|кошик|купи|košaricu|korpu|giỏ|mua ngay|keranjang|\bbeli\b|ตะกร้า|ซื้อ|السلة|سبد"
    r"|לסל|购物车|購物車|购买|購買|カート|かごに|購入|장바구니|구매"
    # Classified adverts and made-to-order goods are bought by asking.
    r"|(?:contact|message|call) (?:the )?(?:seller|supplier|dealer)|make (?:an )?offer|nachricht (?:senden|schreiben)"
    r"|(?:anbieter|verkäufer) kontaktieren|contacter le vendeur|contactar|contatta l"
    r"|написать|показать (?:телефон|номер)",
    re.IGNORECASE,
)
_BUY_NAME = re.compile(
    r"add[-_]?(?:to|2)?[-_]?(?:cart|bag|basket)|buy[-_]?(?:now|button|btn)|btn[-_]?(?:buy|cart)"
)
_LIKELY_NAME = re.compile(
    r"cart|basket|buy|purchase|checkout|(?<![a-z])(?:order|contact|primary|cta)(?![a-z])", re.IGNORECASE
)
_NOT_BUYING = re.compile(
    r"notify|remind|alert|wait-?list|wish-?list|favou?rite|share|newsletter|(?<!p)review", re.IGNORECASE
)
_QUANTITY = re.compile("qty|quantity", re.IGNORECASE)
_CONTROLS = (
    "button, input:is([type=submit],[type=button],[type=image]), a, [role=button], [class*=btn], [class*=button], "
    ":is(input, select):is([name*=qty i], [name*=quantity i])"
)
_ORDER_FORMS = "form[action*=cart i], form[action*=basket i], [class*=add-to-cart], [class*=addtocart i]"
_MARK = "data-crawl-mcp-buy"
_MAX_BUTTON_CHARS = 26
_MAX_NOTICE_CHARS = 150
_MAX_LABEL_CHARS = 60
_MAX_BUTTONS = 200
_NEAR_TITLE = 140


class _State(StrEnum):
    ENABLED = "enabled"
    DISABLED = "disabled"  # often only until a size is chosen, which says nothing of stock
    SOLD_OUT = "sold out"
    LIKELY = "likely"  # only its markup suggests that it buys, or it asks how many to buy


def mark_buy_buttons(tree: LexborHTMLParser) -> None:
    """Tidying removes buttons, so each that buys, or says that it cannot, leaves a marker beside it."""
    for control in tree.css(_CONTROLS):
        attributes = control.attributes
        is_plain_link = control.tag == "a" and not attributes.keys() & {"class", "onclick"}
        is_hidden = "hidden" in attributes or "display:none" in (attributes.get("style") or "").replace(
            " ", ""
        )
        if not (is_plain_link or is_hidden) and control.parent and (state := _state_of(control)):
            marker = create(control, "span")
            marker.attrs[_MARK] = state.value
            control.insert_before(marker, move=True)


def _state_of(control: LexborNode) -> _State | None:
    if len(control.text(strip=True)) > _MAX_LABEL_CHARS:
        return None
    label, names = label_of(control), names_of(control)
    is_disabled = "disabled" in control.attrs or attribute(control, "aria-disabled") == "true"
    if control.tag in ("input", "select") and _QUANTITY.search(f"{attribute(control, 'name')} {names}"):
        return None if is_disabled or attribute(control, "type") == "hidden" else _State.LIKELY
    # Shops also put this word on the button of one way of delivery, or of one combination of options.
    if label.casefold() == "unavailable":
        return _State.DISABLED
    if _SOLD_OUT.fullmatch(label):
        return _State.SOLD_OUT
    if _NOT_BUYING.search(f"{label} {names}"):
        return None
    if _BUY.search(label) or _BUY_NAME.search(names):
        return _State.DISABLED if is_disabled else _State.ENABLED
    # Markup is in English whatever the language of the page.
    markup = " ".join((names, *(attribute(control, name) for name in ("name", "onclick", "src"))))
    return _State.LIKELY if not is_disabled and _LIKELY_NAME.search(markup) else None


class ShownStock:
    def __init__(self, layout: ProductLayout) -> None:
        self._layout = layout
        markers = (
            each for each in layout.body.css(f"[{_MARK}]")[:_MAX_BUTTONS] if not layout.is_elsewhere(each)
        )
        self._buttons = [(_State(attribute(marker, _MARK)), marker) for marker in markers]
        self._states = {state for state, _ in self._buttons} - {_State.LIKELY}

    def has_buy_button(self) -> bool:
        return any(state is not _State.LIKELY and self._is_near(marker) for state, marker in self._buttons)

    def in_stock(self) -> bool | None:
        """The notice nearest to the title decides, or else a button to buy with."""
        if notices := list(self._notices()):
            return min(notices)[1]
        if self._states:
            return True if _State.ENABLED in self._states else None
        # Many shops make a button of a plain element.
        worded = (
            node for text, node in self._layout.pieces if len(text) < _MAX_BUTTON_CHARS and _BUY.search(text)
        )
        return any(map(self._is_near, (*worded, *self._layout.body.css(_ORDER_FORMS)[:10]))) or None

    def seems_on_offer(self) -> bool:
        """Weak evidence, which counts only beside a price."""
        return not self._states and any(self._is_near(marker) for _, marker in self._buttons)

    def is_plainly_sold_out(self) -> bool:
        """Plain enough to overrule the page's data, which many shops leave at "in stock" for good."""
        cannot_buy = bool(self._states) and _State.ENABLED not in self._states
        return cannot_buy and self._layout.has_title and self.in_stock() is False

    def _notices(self) -> Iterator[tuple[int, bool]]:
        """Each one's distance from the title, and whether it says "in stock"."""
        found = [(marker, False) for state, marker in self._buttons if state is _State.SOLD_OUT]
        for text, node in self._layout.pieces:
            if len(text) <= _MAX_NOTICE_CHARS and self._layout.distance(node) <= _NEAR_TITLE:
                is_sold_out = _SOLD_OUT.fullmatch(text)
                found += [(node, not is_sold_out)] if is_sold_out or _says_in_stock(text) else []
        sells_others = bool(self._states - {_State.SOLD_OUT})
        for node, in_stock in found:
            if self._is_near(node) and (in_stock or not (sells_others and _is_about_variant(node))):
                yield self._layout.distance(node), in_stock

    def _is_near(self, node: LexborNode) -> bool:
        return self._layout.distance(node) <= _NEAR_TITLE and not self._layout.is_elsewhere(node)


def _says_in_stock(text: str) -> bool:
    claim = _IN_STOCK.search(text)
    return claim is not None and not _DENIAL_BEFORE.search(text, 0, claim.start())


def _is_about_variant(node: LexborNode) -> bool:
    """Or about one store or way of delivery."""
    return any(
        above.tag in ("li", "label", "option")
        or re.search("size|variant|swatch|option|badge|store|pickup|delivery", names_of(above))
        for above in (node, *ancestors(node, 3))
    )
