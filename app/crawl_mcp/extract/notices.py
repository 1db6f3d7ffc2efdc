"""Recognises a page whose point is an error message, whatever status it came with.

An error page states the error in its title, heading or first lines, and says little else.
A page about an error explains it, shows code, or is marked up as an article.
"""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawl_mcp.extract.consent import is_consent_wall
from crawl_mcp.extract.notice_phrases import Headline, headline_notice, is_crash_dump, sentence_notice
from crawl_mcp.extract.page_text import PageText, enclosing, is_boilerplate, is_hidden, text_under
from crawl_mcp.models import Notice

# With this little text, one statement of the error is enough.
_BARE_CHARS = 200
# With this much, it takes a heading and a sentence, as on an error page that goes on to suggest other pages.
_WORDY_CHARS = 700
_LONGEST_TEASER_CHARS = 350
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


def read_notice(tree: LexborHTMLParser, url: str, text: PageText) -> Notice | None:
    if tree.body is None:
        return None
    title = node.text() if (node := tree.css_first("title")) else ""
    headlines = [heading.text(separator=" ") for heading in _main_headings(tree, text)]
    if _is_crash_dump(tree, text):
        return "crash"
    if is_consent_wall(tree, url, [title, *headlines], text):
        return "consent"
    if text.prose_chars >= _WORDY_CHARS and not any(map(headline_notice, headlines)):
        return None
    shown = _shown_text(tree, tree.body)
    notice = _stated_error(tree.body, title, headlines, shown)
    has_text = text.unlinked_chars >= _BARE_CHARS / 2
    return None if not notice or (has_text and _is_about_the_error(tree, shown)) else notice


def _shown_text(tree: LexborHTMLParser, body: LexborNode) -> PageText:
    """The visible text of the main element, or of the body if the page's heading is not in one."""
    main = tree.css_first("main, [role=main]")
    root = main if main and main.css_first("h1") else body
    return text_under(root, lambda node: is_boilerplate(node) or is_hidden(node))


def _main_headings(tree: LexborHTMLParser, text: PageText) -> list[LexborNode]:
    """The first h1 is often the site's name, so the next two count as well."""
    headings = tree.tags("h1")[:3]
    if not headings and text.prose_chars < _WORDY_CHARS:
        headings = tree.css("h2, h3")[:1]
    return [each for each in headings if not any(map(is_hidden, (each, *enclosing(each))))]


def _is_crash_dump(tree: LexborHTMLParser, text: PageText) -> bool:
    """A framework's own page for an uncaught exception has none of the site's layout, and may be long."""
    return is_crash_dump(" ".join(text.pieces[:_OPENING_PIECES])[:1000]) and not tree.css_first(_SITE_LAYOUT)


def _stated_error(body: LexborNode, title: str, headlines: list[str], shown: PageText) -> Notice | None:
    opening = _opening(shown.pieces, headlines)
    sentence = next(filter(None, map(sentence_notice, _from_each_piece(opening))), None)
    in_headings = [found for found in map(headline_notice, headlines) if found]
    in_title = headline_notice(title)
    # WordPress marks its 404 template, in any language.
    if "error404" in body.attrs.sget("class").split():
        in_title = Headline("not_found", is_ambiguous=False)

    if shown.unlinked_chars < _BARE_CHARS:
        in_opening = (found for found in map(headline_notice, opening) if found and not found.is_ambiguous)
        found = next(iter(in_headings), None) or in_title or next(in_opening, None)
        return found.notice if found and (not found.is_ambiguous or _is_only_headline(shown)) else sentence
    if shown.prose_chars < _WORDY_CHARS:
        is_stated_twice = (
            in_headings and in_title and not (in_title.is_ambiguous and in_headings[0].is_ambiguous)
        )
        if is_stated_twice or (sentence and (in_headings or in_title)):
            return sentence or in_headings[0].notice
        return next((notice for notice, is_ambiguous in in_headings if not is_ambiguous), None)
    has_paragraphs = any(len(paragraph.text()) > _LONGEST_TEASER_CHARS for paragraph in body.css("p"))
    return sentence if in_headings and not has_paragraphs else None


def _opening(pieces: list[str], headlines: list[str]) -> list[str]:
    """The first texts from a heading that states an error, which may come after an unmarked menu."""
    stated = {" ".join(headline.split()) for headline in headlines if headline_notice(headline)}
    start = next((index for index, piece in enumerate(pieces) if piece in stated), 0)
    return pieces[start : start + _OPENING_PIECES]


def _from_each_piece(pieces: list[str]) -> list[str]:
    """Inline markup splits a sentence into pieces, so each piece is joined with the two after it."""
    return [" ".join(pieces[start : start + 3]) for start in range(len(pieces))]


def _is_only_headline(shown: PageText) -> bool:
    """Whether the page has nothing that its ambiguous headline could be the name of."""
    return shown.unlinked_chars < _BARE_CHARS / 2 and shown.link_chars < _BARE_CHARS


def _is_about_the_error(tree: LexborHTMLParser, shown: PageText) -> bool:
    if tree.css_first(_CONTENT_MARKUP) or _EXPLAINS.search(" ".join(shown.pieces)):
        return True
    # A dated page is a post that is named after the error, unless it also tells the visitor of one.
    if tree.css_first(_DATE_IN_CONTENT) and not any(map(sentence_notice, _from_each_piece(shown.pieces))):
        return True
    if any(_CONTENT_TYPE.search(script.text()) for script in tree.css("script[type*=ld\\+json]")):
        return True
    return (
        shown.unlinked_chars >= _BARE_CHARS
        and tree.css_first("main pre, article pre, article code") is not None
    )
