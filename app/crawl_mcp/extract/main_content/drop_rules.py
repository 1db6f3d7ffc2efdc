"""Text that the model takes for content because it sits among content. Each rule only removes blocks."""

import re

from crawl_mcp.extract.main_content.arrays import Flags, Floats, indices
from crawl_mcp.extract.main_content.page import Page

_MIN_COPY_SIZE = 40
_MAX_NOTICE_SIZE = 300
_MAX_NOTICE_PROBABILITY = 0.9
# The label before a link to another article.
_POINTER = re.compile(
    r"\W*(?:read (?:more|also|next)|also read|related(?: \w+)?|recommended(?: reading)?|don.t miss"
    r"|lesen sie auch|auch (?:interessant|lesen)|mehr zum thema|(?:à )?lire aussi|lee también"
    r"|leggi anche|lees ook|leia (?:também|mais)|baca juga|czytaj (?:też|także)|читайте также"
    r"|(?:相关|推荐|延伸)阅读|[上下]一篇)\s*[:：|»>]",
    re.IGNORECASE,
)
# How a prompt to subscribe or share, a disclaimer or an editor's credit begins.
_NOTICE = re.compile(
    r"\W*(?:(?:sign up|subscribe)\b.{0,60}\b(?:newsletter|inbox)|by (?:signing up|subscribing|submitting)\b"
    r"|share (?:this(?: article| post| story)?\W*$|on (?:facebook|twitter|linkedin)\b)|follow us on\b"
    r"|(?:advertisement|anzeige|publicité|publicidad)\W*$"
    r"|(?:we|this \w+) (?:may )?(?:earns?|receives?|contains?)\b.{0,30}\b(?:commission|affiliate)"
    r"|(?:责任编辑|责编|编辑|校对|审核|免责声明|版权声明|特别声明|分享到)\s*[:：]"
    r"|.{0,10}(?:扫描?二维码|扫码|扫一扫).{0,10}(?:关注|分享|观看|阅读))",
    re.IGNORECASE,
)


def drop_copies(keep: Flags, page: Page, probabilities: Floats) -> None:
    """Carousels and responsive layouts hold the same sentence several times. A copy that the model is sure of stays."""
    seen = set()
    is_copy = (page.text.copies > 0) & (page.size > _MIN_COPY_SIZE) & ~page.outline.tagged("structure")
    # Each of a person's posts needs their name.
    is_copy &= ~page.outline.named("author")
    for block in indices(keep & is_copy):
        text = page.blocks.text(block, block + 1)
        keep[block] = text not in seen or probabilities[block] > 0.5
        seen.add(text)


def drop_signatures(keep: Flags, page: Page) -> None:
    """What a poster appends to every post. In code, the name means a function's signature."""
    keep &= ~page.outline.named("signature") | page.outline.tagged("pre")


def drop_notices(keep: Flags, page: Page, probabilities: Floats) -> None:
    """A publisher's lines in an article: pointers to other articles, prompts to subscribe or share, disclaimers."""
    is_short = keep & (page.size < _MAX_NOTICE_SIZE) & ~page.outline.tagged("structure")
    for block in indices(is_short & (page.link_share > 0.5)):
        keep[block] = not _POINTER.match(page.blocks.text(block, block + 1))
    for block in indices(is_short & keep & (probabilities < _MAX_NOTICE_PROBABILITY)):
        keep[block] = not _NOTICE.match(page.blocks.text(block, block + 1))
