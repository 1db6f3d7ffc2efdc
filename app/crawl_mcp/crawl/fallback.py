"""Whether a browser could do better than plain HTTP did, and which of the two results to return."""

from dataclasses import replace

from crawl_mcp.crawl.page_builder import LoadedPage
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.models import DEFAULT_MIN_CONTENT_LENGTH, Page, ReadRequest, Signals
from crawl_mcp.net.retry import REFUSAL_STATUSES
from crawl_mcp.net.truncation import CUT_OFF

_REFUSALS = frozenset({ErrorCode.BROKEN_RESPONSE, ErrorCode.BOT_WALL, ErrorCode.ACCESS_DENIED})
# With these errors, the markup's signals decide whether to render.
_MISSING_CONTENT = frozenset({ErrorCode.EMPTY_PAGE, ErrorCode.SELECTOR_UNMATCHED})
_WALLS = frozenset(
    {ErrorCode.LOGIN_WALL, ErrorCode.BOT_WALL, ErrorCode.ACCESS_DENIED, ErrorCode.CONSENT_WALL}
)
_ERROR_PAGES = frozenset({ErrorCode.NOT_FOUND, ErrorCode.SITE_ERROR})


def was_refused(page: Page) -> bool:
    """Whether the site turned this client away."""
    if page.error and page.error.code is ErrorCode.HTTP_ERROR:
        return page.status in REFUSAL_STATUSES
    return page.error is not None and page.error.code in _REFUSALS


def reason_to_render(fast: Page, request: ReadRequest) -> str | None:
    """The `fallback_reason`, or None when a browser would add nothing."""
    if fast.error and fast.error.code not in _MISSING_CONTENT:
        cause = fast.error.message.partition(". ")[0].rstrip(".")
        return (
            f"Fast extraction failed: {cause}." if _may_pass_in_browser(fast, fast.error, request) else None
        )

    if not fast.document or not (signals := fast.document.signals):
        return None
    insufficient = "Fast extraction returned insufficient content"
    length, wanted = len(fast.document.markdown), request.min_content_length
    if signals.placeholder:
        return f"{insufficient}: the page is a shell that scripts fill in."
    if signals.scripted and fast.error and fast.error.code is ErrorCode.SELECTOR_UNMATCHED:
        return f"{insufficient}: nothing in the plain HTML matches the selector."
    if signals.unfilled:
        return f"{insufficient}: part of the page appears only in a browser."
    if signals.scripted and signals.prose_chars < min(wanted, DEFAULT_MIN_CONTENT_LENGTH):
        return f"{insufficient}: {signals.prose_chars} characters outside menus and links."
    # Short markup with no scripts is complete, so it is rendered only for a caller who raised the minimum.
    if length < wanted and wanted > DEFAULT_MIN_CONTENT_LENGTH:
        return f"{insufficient}: {length} characters, fewer than min_content_length."
    return None


def better_of(plain: LoadedPage, browsed: LoadedPage, reason: str) -> LoadedPage:
    """The result of a read that tried both. It keeps the plain response's fingerprint."""
    fast, rendered = plain.page, browsed.page
    if _is_deep_link_of_app(fast, rendered):
        rendered = replace(rendered, error=None)
    if not rendered.error:
        page = replace(rendered, fallback_reason=reason)
        # The browser cannot tell that HTML was cut off, and is likely to have been sent the same.
        if _is_cut_off(fast) and rendered.document and not rendered.document.incomplete:
            page = replace(page, document=replace(rendered.document, incomplete=CUT_OFF))
    elif not fast.error and _is_worth_returning(fast, rendered.error, unfinished=browsed.unfinished):
        page = replace(
            fast, fallback_reason=f"{reason} Rendering failed, so this is the plain HTML: {rendered.error}"
        )
        lacks_part = browsed.unfinished or _signals(fast).unfilled
        if fast.document and not fast.document.incomplete and lacks_part:
            missing = f"Part of the page appears only in a browser, which failed: {rendered.error}"
            page = replace(page, document=replace(fast.document, incomplete=missing))
    elif rendered.status is None and fast.error and fast.error.code is not ErrorCode.EMPTY_PAGE:
        page = replace(fast, fallback_reason=f"{reason} Rendering failed too: {rendered.error}")
    else:
        final_url, status = rendered.final_url or fast.final_url, rendered.status or fast.status
        page = replace(rendered, fallback_reason=reason, final_url=final_url, status=status)
    # A wall's headers and bytes say nothing about the page behind it.
    if fast.error and fast.error.code not in _MISSING_CONTENT:
        return LoadedPage(replace(page, fingerprint=None), browsed.policy)
    policy = plain.policy if plain.policy.paging_only else browsed.policy
    return LoadedPage(replace(page, fingerprint=fast.fingerprint), policy)


def _signals(page: Page) -> Signals:
    return (page.document and page.document.signals) or Signals()


def _is_cut_off(page: Page) -> bool:
    return page.document is not None and page.document.incomplete == CUT_OFF


def _may_pass_in_browser(fast: Page, error: CrawlError, request: ReadRequest) -> bool:
    if error.code is ErrorCode.LOGIN_WALL:
        # The session's token may be in local storage, which only scripts read.
        return request.session is not None and (fast.status == 401 or _signals(fast).scripted)
    signals = _signals(fast)
    # An app's shell may hold an error text that its scripts or style sheets hide.
    if error.code in _ERROR_PAGES:
        is_thin = signals.scripted and signals.prose_chars < DEFAULT_MIN_CONTENT_LENGTH
        return signals.placeholder or is_thin
    # Static hosts answer 404 for an app's routes, with its shell or a script that leads to it.
    if fast.status == 404:
        is_blank = signals.scripted and not (signals.prose_chars or signals.label_chars)
        return (signals.placeholder or is_blank) and not signals.notice
    return error.code is ErrorCode.CONSENT_WALL or was_refused(fast)


def _is_deep_link_of_app(fast: Page, rendered: Page) -> bool:
    """Static hosts send an app's shell with status 404 for each of its routes, and the app then draws the page."""
    if not (rendered.document and rendered.error and rendered.error.code is ErrorCode.HTTP_ERROR):
        return False
    signals = _signals(rendered)
    has_content = signals.prose_chars >= DEFAULT_MIN_CONTENT_LENGTH and not signals.placeholder
    is_error_page = (
        signals.notice or signals.login or "404" in rendered.document.title + rendered.document.markdown
    )
    return fast.status == rendered.status == 404 and has_content and not is_error_page


def _is_worth_returning(fast: Page, browser_error: CrawlError, *, unfinished: bool) -> bool:
    signals = _signals(fast)
    # A wall or error that only the browser saw outweighs a line or two of plain HTML.
    if unfinished or browser_error.code in _WALLS | _ERROR_PAGES:
        return signals.prose_chars > DEFAULT_MIN_CONTENT_LENGTH
    # A few short texts are a short page, and many are a menu.
    return signals.prose_chars > 0 or 0 < signals.label_chars < DEFAULT_MIN_CONTENT_LENGTH
