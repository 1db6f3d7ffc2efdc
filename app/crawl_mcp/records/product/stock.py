"""Whether a page shows its product as one that can be bought."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_mcp.extract.markdown.nodes import ancestors, attribute, create
from crawl_mcp.records.product.layout import ProductLayout
from crawl_mcp.records.text import label_of, names_of

_SOLD_OUT = re.compile(
    r"(?:(?:sorry|this (?:item|product) is|currently|temporarily|availability|status|stock|item|product|artikel"
    r"|produit|produc?to|prodotto|товар|leider|derzeit|zur ?zeit|momentan|actuellement|attualmente|временно)\W+)*"
    r"(?:out of stock|sold ?out|unavailable|no longer available|not (?:in stock|available)|discontinued"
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
    r"(?<!back )(?<!when )(?<!not )\bin stock|only \d+ left|^available(?: now| online)?\W*$|\d+ available|auf lager"
    r"|(?<!nicht )lieferbar|sofort verfügbar|en stock|em stock|em estoque|^dispon[ií][bv](?:le|el|ile)\W*$"
    r"|disponibilità immediata|op voorraad|i lager|på lager|varastossa|skladem|raktáron|în stoc|stokta|^dostępny"
    r"|в наличии|в наявності|còn hàng|有[货貨]|現貨|现货|在庫あり",
    re.IGNORECASE,
)
_BUY = re.compile(
    r"add to (?:\w+ )?(?:cart|bag|basket|trolley|order)|\bbuy\b|order now|pre-?order|\bbid\b|book now|warenkorb"
    r"|kaufen|bestellen|panier|acheter|commander|carrito|cesta|compra|carrinho|adicionar|carrello|acquista|winkelwagen"
    r"|winkelmand|varukorg|köp|kjøp|køb|kurv|ostoskori|koszyka|\bkup|košíku|koupit|kosárba|în co[sș]|sepete|satın al"
    r"|καλάθι|корзину|купить|купити|кошик|купи|košaricu|korpu|giỏ|mua ngay|keranjang|\bbeli\b|ตะกร้า|ซื้อ|السلة|سبد"
    r"|לסל|购物车|購物車|购买|購買|搶購|カート|かごに|購入|장바구니|구매"
    # Classified adverts and made-to-order goods are bought by asking.
    r"|(?:contact|message|call) (?:the )?(?:seller|supplier|dealer)|make (?:an )?offer|nachricht (?:senden|schreiben)"
    r"|(?:anbieter|verkäufer) kontaktieren|contacter le vendeur|contactar|contatta l"
    r"|написать|показать (?:телефон|номер)",
    re.IGNORECASE,
)
_BUY_NAME = re.compile(
    r"add[-_]?(?:to|2)?[-_]?(?:cart|bag|basket)|buy[-_]?(?:now|button|btn)|btn[-_]?(?:buy|cart)"
)
_CONTROLS = "button, input:is([type=submit],[type=button],[type=image]),a,[role=button], [class*=btn], [class*=button]"
_ORDER_FORMS = "form[action*=cart i], form[action*=basket i], [class*=add-to-cart], [class*=addtocart i]"
_MARK = "data-crawl-mcp-buy"
_MAX_BUTTON_CHARS = 26
_MAX_NOTICE_CHARS = 150
_MAX_NOTICE_DISTANCE = 120


def mark_buy_buttons(tree: LexborHTMLParser) -> None:
    """Tidying removes buttons, so each that buys, or says that it cannot, leaves a marker beside it."""
    for control in tree.css(_CONTROLS):
        if control.tag == "a" and "class" not in control.attrs and "onclick" not in control.attrs:
            continue
        if len(control.text(strip=True)) > 60 or control.parent is None:
            continue
        label = label_of(control)
        if _SOLD_OUT.fullmatch(label):
            state = "sold out"
        elif _BUY.search(label) or _BUY_NAME.search(names_of(control)):
            state = "disabled" if "disabled" in control.attrs else "enabled"
        else:
            continue
        marker = create(control, "span")
        marker.attrs[_MARK] = state
        if "hidden" not in control.attrs and "display:none" not in attribute(control, "style").replace(
            " ", ""
        ):
            control.insert_before(marker, move=True)


def buy_buttons(layout: ProductLayout) -> list[LexborNode]:
    return [marker for marker in layout.body.css(f"[{_MARK}]")[:60] if not layout.is_elsewhere(marker)]


def shown_stock(layout: ProductLayout) -> bool | None:
    """The notice nearest to the title decides, or else a button to buy with."""
    buttons = buy_buttons(layout)
    states = {attribute(button, _MARK) for button in buttons}
    notices = [
        (layout.distance(button), False)
        for button in buttons
        if attribute(button, _MARK) == "sold out"
        and not (states - {"sold out"} and _is_about_variant(button))
    ]
    for text, holder in layout.pieces:
        if len(text) > _MAX_NOTICE_CHARS or (distance := layout.distance(holder)) > _MAX_NOTICE_DISTANCE:
            continue
        is_sold_out = bool(_SOLD_OUT.fullmatch(text))
        if is_sold_out and states - {"sold out"} and _is_about_variant(holder):
            continue
        # Many shops make a button of a plain element.
        if (
            len(text) < _MAX_BUTTON_CHARS
            and not states
            and _BUY.search(text)
            and not layout.is_elsewhere(holder)
        ):
            states.add("enabled")
        if (is_sold_out or _IN_STOCK.search(text)) and not layout.is_elsewhere(holder):
            notices.append((distance, not is_sold_out))
    if notices:
        return min(notices)[1]
    # A button is often disabled until a size is chosen, which says nothing of stock.
    has_order_form = not states and not all(map(layout.is_elsewhere, layout.body.css(_ORDER_FORMS)[:10]))
    return True if "enabled" in states or has_order_form else None


def is_plainly_sold_out(layout: ProductLayout) -> bool:
    """Plain enough to overrule the page's data, which many shops leave at "in stock" for good."""
    states = {attribute(button, _MARK) for button in buy_buttons(layout)}
    return bool(states) and "enabled" not in states and shown_stock(layout) is False and layout.has_title


def _is_about_variant(node: LexborNode) -> bool:
    return any(
        above.tag in ("li", "label", "option")
        or re.search("size|variant|swatch|option|badge|store", names_of(above))
        for above in (node, *ancestors(node, 3))
    )
