"""Each frame, player and embedded file becomes an empty `<embed src title>`, which is written as a link."""

import re

from selectolax.lexbor import LexborNode

from crawl_mcp.extract.element_index import ElementIndex
from crawl_mcp.extract.frames import frame_source
from crawl_mcp.extract.markdown.nodes import ancestors, attribute, create, leave_gap

_PLAYER_ADDRESSES = {
    "lite-youtube": "https://www.youtube.com/watch?v=",
    "amp-youtube": "https://www.youtube.com/watch?v=",
    "lite-vimeo": "https://vimeo.com/",
}
_NOT_CONTENT = re.compile(
    r"googletagmanager|doubleclick|googlesyndication|adsystem|adnxs|[/.]ads?[/.]|captcha|challenges\.cloudflare"
    r"|/plugins/(?:like|share|follow)|/widgets/(?:tweet|follow)_button|widgets\.wp\.com|disqus\.com|comment"
)
_VIDEO_HOST = re.compile("youtu|vimeo|bilibili|dailymotion|wistia|loom")
_PLAYS_ITSELF = frozenset({"autoplay", "loop", "muted", "playsinline"})
_DEFAULT_TITLES = {"video": "Video", "audio": "Audio"}


def link_gists(index: ElementIndex) -> None:
    """Call it while the tree still has its scripts."""
    for script in index.tagged("script"):
        if (source := attribute(script, "src")).startswith("https://gist.github.com/"):
            _insert_link(script, source.partition("?")[0].removesuffix(".js"), "Gist")


def normalise_embeds(index: ElementIndex) -> None:
    for player in index.tagged(*_PLAYER_ADDRESSES):
        if name := attribute(player, "videoid") or attribute(player, "data-videoid"):
            _insert_link(player, _PLAYER_ADDRESSES[player.tag or ""] + name, "Video")
    for node in index.tagged("iframe", "embed", "video", "audio", "object"):
        source = frame_source(node) or attribute(node.css_first("source[src]"), "src")
        is_fallback = any(above.tag in ("object", "video") for above in ancestors(node, 1))
        # A video without controls is a backdrop or an animation.
        is_backdrop = node.tag == "video" and "controls" not in node.attrs and _PLAYS_ITSELF & set(node.attrs)
        if source and not is_fallback and not is_backdrop and not _NOT_CONTENT.search(source):
            kind = "video" if _VIDEO_HOST.search(source) else node.tag or ""
            _insert_link(node, source, _DEFAULT_TITLES.get(kind, "Embedded content"))
        if node.tag != "object":
            leave_gap(node)


def _insert_link(node: LexborNode, source: str, default_title: str) -> None:
    if node.parent is not None:
        link = create(node, "embed")
        link.attrs["src"] = source
        link.attrs["title"] = attribute(node, "title") or attribute(node, "aria-label") or default_title
        node.insert_before(link, move=True)
