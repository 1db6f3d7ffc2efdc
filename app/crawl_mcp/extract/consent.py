"""Recognises a consent wall: a page that asks for consent to cookies and shows nothing else.

A banner over a page is no wall, because the page's own text is there beside it.
"""

import re
from itertools import islice
from urllib.parse import urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_mcp.extract.page_text import (
    AMPLE_PROSE_CHARS,
    UNSEEN_TAGS,
    PageText,
    enclosing,
    is_boilerplate,
    is_hidden,
    text_under,
)

# What a wall may say beside its request, such as the site's name. It may say more if its address gives it away.
_MAX_OTHER_CHARS = 60
_MAX_OTHER_CHARS_AT_WALL_URL = 700
_MIN_REQUEST_CHARS = 40
_MAX_CONTROLS = 300
_MAX_LABEL_CHARS = 60
_MAX_LOGOS = 2
_MAX_REQUEST_DEPTH = 10

_TOPIC = re.compile(
    r"cookie|personali[sz]ed (?:ads|advert|content)|personal data|tracking|personenbezogene|données personnelles"
    r"|datos personales|dati personali|evästei|çerez|куки|クッキー|쿠키",
    re.IGNORECASE,
)
_ACCEPT = re.compile(
    r"\W*(?:(?:i|yes|ja|ich|alles?|tout|cookies|ok),? )*(?:j')?(?:accept|agree|allow|consent|akzeptier|zustimm"
    r"|stimme zu|einverstanden|acept|aceit|concordo|accett|acconsento|akkoord|akceptuj|zaakceptuj|zgadzam|godkänn"
    r"|godta|hyväksy|přijmout|souhlas|(?:tümünü )?kabul|прин[яи]|соглас"
    r"|(?:全部|我)?(?:接受|同意)|すべて(?:に同意|受け入|許可)|(?:모두 )?(?:동의|수락))",
    re.IGNORECASE,
)
_WALL_HEADLINE = re.compile(
    r"\W*(?:before you continue|bevor sie (?:zu |fortfahren)|avant d['’]accéder|avant de continuer"
    r"|antes de (?:ir a|continuar)|prima di continuare|voordat je (?:verdergaat|doorgaat)"
    r"|we (?:value|care about|respect) your privacy|your privacy choices|cookie ?(?:wall|consent)\W*$)",
    re.IGNORECASE,
)
_POLICY_HEADLINE = re.compile(
    r"polic[yi]|politi[qck]|política|richtlinie|erklärung|beleid|statement", re.IGNORECASE
)
_WALL_HOST = re.compile(r"(?:consent|guce|myprivacy|cookiewall)\.")
_WALL_PATH = re.compile(
    r"/(?:(?:collect|cookie-?)?consent|cookie-?wall|privacy-?(?:gate|wall)|zustimmung)\b", re.I
)


def is_consent_wall(tree: LexborHTMLParser, url: str, headlines: list[str], text: PageText) -> bool:
    is_announced = _is_wall_url(url) or any(map(_WALL_HEADLINE.match, headlines))
    if tree.body is None or (text.prose_chars >= AMPLE_PROSE_CHARS and not is_announced):
        return False
    if any(map(_POLICY_HEADLINE.search, headlines)) or not (request := _consent_request(tree)):
        return False
    is_whole_page = request.mem_id == tree.body.mem_id or request.tag == "main"
    if not is_announced and (
        len(tree.tags("img")) > _MAX_LOGOS or (is_whole_page and not _is_mostly_on_topic(text))
    ):
        return False
    if is_whole_page:
        return True
    beside = text_under(tree.body, lambda node: node.mem_id == request.mem_id or is_boilerplate(node))
    other_chars = sum(len(piece) for piece in beside.pieces if not _is_on_topic(piece))
    if is_announced:
        return other_chars <= _MAX_OTHER_CHARS_AT_WALL_URL
    # A heading of its own beside the banner makes it a page, however short.
    return other_chars <= _MAX_OTHER_CHARS and beside.prose_chars == 0


def _is_wall_url(url: str) -> bool:
    """A wall at an address of its own carries the way back in its query."""
    parts = urlsplit(url)
    return bool(parts.query and (_WALL_HOST.match(parts.netloc) or _WALL_PATH.search(parts.path)))


def _is_on_topic(piece: str) -> bool:
    return bool(_TOPIC.search(piece) or _WALL_HEADLINE.match(piece))


def _is_mostly_on_topic(text: PageText) -> bool:
    return sum(len(piece) for piece in text.pieces if _is_on_topic(piece)) * 2 > text.unlinked_chars


def _consent_request(tree: LexborHTMLParser) -> LexborNode | None:
    """The smallest element that holds a button to accept and a text about cookies."""
    controls = tree.css("button, input[type=submit], input[type=button], [role=button], a")[:_MAX_CONTROLS]
    for control in islice(filter(_is_accept_button, controls), 3):
        around = enclosing(control)
        if any(map(is_hidden, around)):
            continue
        for element in around[:_MAX_REQUEST_DEPTH]:
            said = " ".join(text_under(element, _is_not_wording).pieces)
            if len(said) >= _MIN_REQUEST_CHARS and _TOPIC.search(said):
                return element
            if len(said) >= AMPLE_PROSE_CHARS or element.tag == "body":
                break
    return None


def _is_accept_button(control: LexborNode) -> bool:
    label = control.attrs.sget("value") if control.tag == "input" else control.text(strip=True)
    return len(label) <= _MAX_LABEL_CHARS and _ACCEPT.match(label.replace("’", "'")) is not None


def _is_not_wording(node: LexborNode) -> bool:
    return node.tag in UNSEEN_TAGS or node.tag in ("button", "footer", "nav")
