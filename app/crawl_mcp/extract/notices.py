"""Recognises a page whose point is an error message, whatever status it came with.

An error page states the error in its title, heading or first lines, and says little else.
A page about an error explains it, shows code, or is marked up as an article.
"""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_mcp.extract.consent import is_consent_wall
from crawl_mcp.extract.element_index import ElementIndex
from crawl_mcp.extract.notice_phrases import Headline, headline_notice, is_crash_dump, sentence_notice
from crawl_mcp.extract.page_text import PageText, enclosing, is_boilerplate, is_hidden, text_under
from crawl_mcp.models import Notice

# With more text than this, an ambiguous headline may be the name of what the text is about.
_HEADLINE_ONLY_CHARS = 100
# With this little text, one statement of the error is enough.
_BARE_CHARS = 200
# With this much, it takes a heading and a sentence, as on an error page that goes on to suggest other pages.
_WORDY_CHARS = 700
_LONGEST_TEASER_CHARS = 350
_POST_CHARS = 400
_OPENING_PIECES = 8

_SITE_LAYOUT = "nav, article, footer, [role=navigation], meta[property^='og:']"
_CONTENT_MARKUP = (
    "meta[property='article:published_time'], [itemprop=articleBody], [itemprop=price], meta[name=citation_title], "
    "meta[property='og:type']:is([content^=product], [content^=video], [content^=music], [content^=book])"
)
_DATE_IN_CONTENT = ":is(main, article, [role=main]) [datetime]"
_CONTENT_TYPE = re.compile(
    r'"@type"\s*:\s*\[?\s*"(?:\w*Article|\w+Posting|Product|QAPage|Recipe|Book|Movie|Music\w+|VideoObject)"'
)
_EXPLAINS = re.compile(
    r"\b(?:means|indicates|occurs|happens when|appears when|is (?:returned|raised|thrown|shown)|how (?:to|do i|can i)"
    r"|i (?:get|got|keep|see|am getting)|bedeutet|signifie|significa|indique|означает)\b|表示|意味|解决",
    re.IGNORECASE,
)


def read_notice(page: ElementIndex, url: str, text: PageText) -> Notice | None:
    tree = page.tree
    if tree.body is None:
        return None
    title = node.text() if (node := page.first("title")) else ""
    headlines = [heading.text(separator=" ") for heading in _main_headings(page, text)]
    if _is_crash_dump(tree, text):
        return "crash"
    if is_consent_wall(tree, url, [title, *headlines], text):
        return "consent"
    if text.prose_chars >= _WORDY_CHARS and not any(map(headline_notice, headlines)):
        return None
    main = tree.css_first("main, [role=main]")
    content = main if main and main.css_first("h1") else tree.body
    # Links are left out, because one may lead to a post that is named after an error.
    shown = text_under(content, lambda node: node.tag == "a" or is_boilerplate(node) or is_hidden(node))
    if not (notice := _stated_error(tree.body, title, headlines, shown)):
        return None
    if notice.is_ambiguous and (
        shown.unlinked_chars >= _HEADLINE_ONLY_CHARS or text.link_chars >= _BARE_CHARS
    ):
        return None
    return (
        None
        if text.unlinked_chars >= _HEADLINE_ONLY_CHARS and _is_about_the_error(tree, shown)
        else notice.notice
    )


def _main_headings(page: ElementIndex, text: PageText) -> list[LexborNode]:
    """The first h1 is often the site's name, so the next two count as well."""
    headings = page.tagged("h1")[:3]
    if not headings and text.prose_chars < _WORDY_CHARS:
        headings = page.tree.css("h2, h3")[:1]
    unlinked = (each for each in headings if not each.css_first("a[href]:not([href^='#'])"))
    return [each for each in unlinked if not any(map(is_hidden, (each, *enclosing(each))))]


def _is_crash_dump(tree: LexborHTMLParser, text: PageText) -> bool:
    """A framework's own page for an uncaught exception has none of the site's layout, and may be long."""
    return is_crash_dump(" ".join(text.pieces[:_OPENING_PIECES])[:1000]) and not tree.css_first(_SITE_LAYOUT)


def _stated_error(body: LexborNode, title: str, headlines: list[str], shown: PageText) -> Headline | None:
    """The more a page says, the more clearly it has to state the error."""
    opening = _opening(shown.pieces, headlines)
    in_sentence = _told_error(opening)
    in_heading = _clearest(headlines)
    in_title = headline_notice(title)
    # WordPress marks its 404 template, in any language.
    if "error404" in body.attrs.sget("class").split():
        in_title = Headline("not_found", is_ambiguous=False)

    if shown.unlinked_chars < _BARE_CHARS:
        in_text = {found for found in map(headline_notice, opening) if found and not found.is_ambiguous}
        # Several different errors are a list of them.
        in_only_text = in_text.pop() if len(in_text) == 1 else None
        stated = [found for found in (in_heading, in_title, in_sentence, in_only_text) if found]
        return min(stated, key=lambda found: found.is_ambiguous, default=None)
    if shown.prose_chars < _WORDY_CHARS:
        if in_sentence and (in_heading or in_title):
            return in_sentence
        return in_title if in_heading and in_heading.is_ambiguous else in_heading
    has_paragraphs = any(len(paragraph.text()) > _LONGEST_TEASER_CHARS for paragraph in body.css("p"))
    return in_sentence if in_heading and not has_paragraphs else None


def _clearest(headlines: list[str]) -> Headline | None:
    return min(
        filter(None, map(headline_notice, headlines)), key=lambda found: found.is_ambiguous, default=None
    )


def _opening(pieces: list[str], headlines: list[str]) -> list[str]:
    """The first texts from a heading that states an error, which may come after an unmarked menu."""
    stated = {" ".join(headline.split()) for headline in headlines if headline_notice(headline)}
    start = next((index for index, piece in enumerate(pieces) if piece in stated), 0)
    return pieces[start : start + _OPENING_PIECES]


def _told_error(pieces: list[str]) -> Headline | None:
    # Inline markup splits a sentence into pieces, so each piece is joined with the two after it.
    sentences = (" ".join(pieces[start : start + 3]) for start in range(len(pieces)))
    notice = next(filter(None, map(sentence_notice, sentences)), None)
    return Headline(notice, is_ambiguous=False) if notice else None


def _is_about_the_error(tree: LexborHTMLParser, shown: PageText) -> bool:
    if tree.css_first(_CONTENT_MARKUP) or _EXPLAINS.search(" ".join(shown.pieces)):
        return True
    if any(_CONTENT_TYPE.search(script.text()) for script in tree.css("script[type*='ld+json']")):
        return True
    if shown.unlinked_chars >= _BARE_CHARS and tree.css_first("main pre, article pre, article code"):
        return True
    # A post may be named after an error, but it does not go on to tell the visitor of one.
    is_post = tree.css_first(_DATE_IN_CONTENT) or (
        shown.prose_chars >= _POST_CHARS and tree.css_first("article")
    )
    return bool(is_post) and not _told_error(shown.pieces)
