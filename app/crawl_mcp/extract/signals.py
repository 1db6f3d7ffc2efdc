"""Reads from a page's markup whether it is a shell, a wall, an error message or a pointer to another page."""

import re
from dataclasses import replace
from itertools import takewhile
from urllib.parse import urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_mcp.extract.element_index import ElementIndex
from crawl_mcp.extract.formats.openapi.viewer import description_url
from crawl_mcp.extract.frames import wrapped_pdf_url
from crawl_mcp.extract.links import base_url
from crawl_mcp.extract.markdown.nodes import attribute
from crawl_mcp.extract.notices import read_notice
from crawl_mcp.extract.page_text import (
    AMPLE_PROSE_CHARS,
    PageText,
    enclosing,
    is_boilerplate,
    is_hidden,
    page_text,
    text_under,
)
from crawl_mcp.models import Signals
from crawl_mcp.urls import resolve_link

__all__ = ["AMPLE_PROSE_CHARS", "read_signals"]

# A bot check or a login page has less prose than this.
_WALL_CHARS = 700
_MAX_REFRESH_DELAY_S = 5
_MENU_LINKS = 10
_MAX_CANDIDATES = 30

# Elements that apps draw themselves into.
_MOUNTS = (
    "#root, #app, #__next, #__nuxt, #___gatsby, #svelte, #q-app, #react-root, #main, #content, #swagger-ui, "
    "app-root, main, [role=main], [ng-app], [ng-view], [ui-view], [data-reactroot], router-view, redoc"
)
# Frames that a browser would find no text of the article in.
_WIDGET_SOURCE = re.compile(
    r"^\s*(?:#|$)|\.pdf\b|/embed/?(?:[#?]|$)|(?<![a-z])(?:ads?|maps?|form|like|share)(?![a-z])"
    r"|video|audio|player|podcast|advert|banner|comment|newsletter|subscri|signup|login|widget|captcha",
    re.I,
)
_RUNS_CODE = "script:not([type*=json i]):not([type*=template i]), body[onload]"
_LOADING = re.compile(
    r"\W*(?:(?:loading|fetching|please wait|one moment|chargement|cargando|carregando|caricamento|wird geladen"
    r"|lädt|laden|загрузка)\b[\w\s,]{0,30}(?:\.{2,}|…)|loading|please wait"
    r"|(?:正在|努力|数据|页面)*(?:加载|載入|加載)中?|読み込み中|로딩 ?중)\W*",
    re.I,
)
# By the page's language, because each word costs a search through the whole of a long page.
_LOADING_WORDS = {"fr": "Chargement", "es": "Cargando", "pt": "Carregando", "de": "geladen", "zh": "加载"}
_WIDGET_NAME = re.compile(
    r"comment|disqus|like|share|social|related|recommend|review|widget|sidebar|search|cart|modal|popup|overlay"
    r"|more|infinite|video|player|newsletter|sr-only|visually-?hidden|screen-reader",
    re.I,
)
_NEEDS_SCRIPTS = re.compile(
    r"(?:enable|turn on|activate|requires?|needs?|without|启用|开启)\s*javascript"
    r"|javascript\s*(?:is |must be )?(?:required|disabled|enabled|aktivier|を有効)",
    re.I,
)
_UNFILLED_TEMPLATE = re.compile(r"\s*\{\{[^{}]+\}\}\s*")
_FILLED_BY_ID = re.compile(
    r"""(?:getElementById\(["']|(?:querySelector|\$)\(["']#)([\w-]+)["']\)\s*"""
    r"\.(?:innerHTML|innerText|textContent|append|html|text|load)"
)
_CHALLENGE_TEXT = re.compile(
    r"just a moment\.\.\.|attention required! \| cloudflare|checking (?:if the site connection|your browser)"
    r"|(?:verify|verifying|confirm|prove) (?:that )?you(?: are|'re|’re) (?:a )?(?:human|not a (?:ro)?bot)"
    r"|are you a (?:ro)?bot\?|(?:sure|confirm) you(?: are|'re|’re) not a (?:ro)?bot|pardon our interruption"
    r"|unusual traffic from your|request unsuccessful\. incapsula|press (?:&|and) hold to confirm"
    r"|enable javascript and cookies to continue|请完成(?:安全|人机|下方)?验证|滑动.{0,6}验证",
    re.I,
)
_CHALLENGE_MARKUP = (
    "#challenge-form, #challenge-running, #challenge-error-text, #cf-challenge-running, #px-captcha, "
    "#anubis_challenge, #sec-if-cpt-container, [src*='captcha-delivery.com'], iframe[src*=_Incapsula_Resource], "
    "script[src*='awswaf.com'][src*=challenge], form[action*=validateCaptcha]"
)
_SIGN_IN = re.compile(
    r"\b(?:log|sign)[\s_-]?(?:in|on)\b|\b(?:sso|authenticate|anmelden|anmeldung|connexion|iniciar sesi)"
    r"|登录|登入|ログイン|로그인|войти|вход",
    re.I,
)
_ASKS_TO_SIGN_IN = re.compile(
    r"(?:log(?:ged)?|sign(?:ed)?)[ -]?in to (?:continue|read|access|(?:view|see) this)"
    r"|(?:login|sign-in) (?:is )?required|请先登录|登录后(?:才能|可以?)?(?:查看|阅读|访问)",
    re.I,
)
_MARGINS = ("nav", "header", "footer", "aside", "dialog", "[hidden]", "[id*=hidden]", "[style*=none]")
_REFRESH = re.compile(
    r"""\s*(\d{1,9})[\d.]*\s*[;,]\s*(?:url\s*=\s*)?(?:'([^']+)'?|"([^"]+)"?|(\S.*))""", re.I
)


def read_signals(page: ElementIndex, url: str, title: str) -> Signals:
    """Call it before anything is removed from the tree."""
    tree = page.tree
    text = page_text(tree)
    runs_code = tree.css_first(_RUNS_CODE) is not None
    own_frames = _own_frames(page, url)
    scripted = runs_code or bool(own_frames)
    signals = Signals(
        text.prose_chars,
        text.label_chars,
        scripted,
        notice=read_notice(page, url, text),
        refresh_url=_refresh_url(page, url),
    )
    if text.prose_chars >= AMPLE_PROSE_CHARS:
        is_framed = any(map(_is_part_of_article, own_frames[:_MAX_CANDIDATES]))
        return replace(signals, unfilled=is_framed or (runs_code and _shows_loading_message(tree)))

    sparse = text.prose_chars < _WALL_CHARS
    return replace(
        signals,
        placeholder=scripted and _is_placeholder(tree, text),
        unfilled=bool(own_frames) or (runs_code and _has_unfilled_element(tree, text)),
        challenge=sparse and _is_challenge(tree, [title, *text.pieces]),
        login=sparse and _is_login(tree, url, title, text),
        wrapped_url=_wrapped_url(page, url) if sparse else None,
    )


def _wrapped_url(page: ElementIndex, url: str) -> str | None:
    return wrapped_pdf_url(page, url) or description_url(page.tree, base_url(page, url))


def _is_placeholder(tree: LexborHTMLParser, text: PageText) -> bool:
    placeholders = [
        piece
        for piece in text.pieces
        if _LOADING.fullmatch(piece)
        or _UNFILLED_TEMPLATE.fullmatch(piece)
        or (len(piece) < 200 and _NEEDS_SCRIPTS.search(piece))
    ]
    real_chars = text.prose_chars - sum(map(len, placeholders))
    if placeholders and real_chars + text.label_chars - text.link_chars < 200:
        return True
    if not text.pieces and len(tree.css("nav a, header a, footer a")) >= _MENU_LINKS:
        return True
    mounts = tree.css(_MOUNTS)
    return bool(mounts) and real_chars < _WALL_CHARS and all(map(_is_empty_mount, mounts))


def _is_empty_mount(mount: LexborNode) -> bool:
    pieces = text_under(mount).pieces
    return all(map(_LOADING.fullmatch, pieces)) and not mount.css_first("img[alt]:not([alt=''])")


def _own_frames(page: ElementIndex, url: str) -> list[LexborNode]:
    """Frames and shadow roots of the page's own site. Those from other hosts are nearly always adverts and players."""

    def is_own(frame: LexborNode) -> bool:
        if frame.tag != "iframe" or "srcdoc" in frame.attrs:
            return True
        target = resolve_link(url, frame.attrs.sget("src"))
        return target is not None and urlsplit(target).netloc == urlsplit(url).netloc

    frames = [node for node in page.tagged("frame", "iframe", "template") if _shows_something(node)]
    return list(filter(is_own, frames))


def _shows_something(frame: LexborNode) -> bool:
    attributes = frame.attributes
    if frame.tag != "iframe":
        return ("src" if frame.tag == "frame" else "shadowrootmode") in attributes
    is_unseen = (
        "hidden" in attributes
        or attributes.get("width") in ("0", "1")
        or "none" in (attributes.get("style") or "")
    )
    return "srcdoc" in attributes or ("src" in attributes and not is_unseen)


def _is_part_of_article(frame: LexborNode) -> bool:
    """Whether a frame holds something that the text around it refers to, such as a code sample."""
    source = frame.attrs.sget("src")
    if frame.tag != "iframe" or "srcdoc" in frame.attrs or _WIDGET_SOURCE.search(source):
        return False
    around = enclosing(frame)
    is_margin = any(node.tag == "noscript" or is_boilerplate(node) for node in around)
    return not is_margin and any(node.tag in ("article", "main", "figure") for node in around)


def _shows_loading_message(tree: LexborHTMLParser) -> bool:
    """Whether a long page's content, and not a widget beside it, holds a message that scripts will replace."""
    language = tree.root.attrs.sget("lang")[:2].lower() if tree.root else ""
    word = _LOADING_WORDS.get(language, "Loading")
    for node in tree.css(f':is(p, div):lexbor-contains("{word}")')[:_MAX_CANDIDATES]:
        if _LOADING.fullmatch(node.text().strip()):
            around = [node, *enclosing(node)]
            inner = list(takewhile(lambda each: each.tag not in ("main", "article", "body"), around))
            if not any(map(is_hidden, around)) and not any(map(_is_widget, inner)):
                return True
    return False


def _is_widget(node: LexborNode) -> bool:
    names = f"{node.attrs.sget('id')} {node.attrs.sget('class')}"
    return is_boilerplate(node) or node.tag in ("form", "code", "pre") or bool(_WIDGET_NAME.search(names))


def _has_unfilled_element(tree: LexborHTMLParser, text: PageText) -> bool:
    if any(map(_LOADING.fullmatch, text.pieces)):
        return True
    if any(not mount.text().strip() for mount in tree.css(_MOUNTS)):
        return True
    code = "\n".join(script.text() for script in tree.css("script:not([src]):not([type*=json i])"))
    if "attachShadow" in code:
        return True
    targets = (tree.css_first(f'[id="{name}"]') for name in _FILLED_BY_ID.findall(code)[:20])
    return any(node and node.tag != "span" and not node.text().strip() for node in targets)


def _is_challenge(tree: LexborHTMLParser, texts: list[str]) -> bool:
    if tree.css_first(_CHALLENGE_MARKUP):
        return True
    # A contact form may ask the same question without being a wall.
    return any(map(_CHALLENGE_TEXT.search, texts)) and not tree.css_first("textarea:not([name*=captcha])")


def _is_login(tree: LexborHTMLParser, url: str, title: str, text: PageText) -> bool:
    if text.prose_chars < 200 and text.label_chars < 200 and any(map(_ASKS_TO_SIGN_IN.search, text.pieces)):
        return True
    headings = [heading.text() for heading in tree.css("h1")]
    announced = any(map(_SIGN_IN.search, [title, urlsplit(url).path, *headings]))
    # Some sites ask for the name first and the password on the next page.
    if announced:
        return (
            tree.css_first("input[type=password], input[type=email], input[autocomplete=username]")
            is not None
        )
    in_margins = tree.css(", ".join(f"{margin} input[type=password]" for margin in _MARGINS))
    return text.prose_chars + text.label_chars < 200 and bool(
        set(tree.css("input[type=password]")) - set(in_margins)
    )


def _refresh_url(page: ElementIndex, url: str) -> str | None:
    for meta in page.tagged("meta"):
        # One inside <noscript> leads to a page about enabling JavaScript.
        if attribute(meta, "http-equiv").lower() != "refresh" or (
            meta.parent and meta.parent.tag == "noscript"
        ):
            continue
        found = _REFRESH.match(meta.attrs.sget("content"))
        if found and int(found[1]) <= _MAX_REFRESH_DELAY_S:
            target = resolve_link(base_url(page, url), found[2] or found[3] or found[4])
            if target and target.startswith("http") and target.partition("#")[0] != url.partition("#")[0]:
                return target
    return None
