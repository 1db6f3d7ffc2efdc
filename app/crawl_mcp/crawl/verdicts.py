"""Decides whether a response is the page that was asked for, and names the cause if it is not."""

from dataclasses import replace
from http import HTTPStatus

from crawl_mcp.crawl import advice
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.extract.notice_phrases import text_notice
from crawl_mcp.models import (
    DEFAULT_MIN_CONTENT_LENGTH,
    Document,
    Notice,
    Page,
    ReadRequest,
    Response,
    Signals,
)
from crawl_mcp.net.retry import is_challenge, retry_after_s
from crawl_mcp.net.truncation import partial_content_error

_NOTICES: dict[Notice, tuple[ErrorCode, str, str]] = {
    "not_found": (ErrorCode.NOT_FOUND, 'a "not found" message', "Check the URL, or search for the page."),
    "denied": (ErrorCode.ACCESS_DENIED, 'an "access denied" message', "Try another source."),
    "crash": (ErrorCode.SITE_ERROR, "an error or maintenance message", "Try again later."),
    "consent": (
        ErrorCode.CONSENT_WALL,
        "a demand for consent to cookies",
        "Nothing was accepted. Answer it with browse_page, or try another source.",
    ),
}


def failure_of(request: ReadRequest, response: Response, document: Document | None) -> CrawlError | None:
    """Why this is not the page that the caller wanted, if it is not."""
    signals = _signals_that_count(request, document)
    if signals.challenge or is_challenge(response):
        return CrawlError(
            ErrorCode.BOT_WALL, "The site answered with a bot check in place of the page. Try another source."
        )
    if response.status == 401 or (signals.login and response.status in (200, 403)):
        return CrawlError(
            ErrorCode.LOGIN_WALL,
            f"The site asks for a login in place of the page (HTTP {response.status}). {advice.for_login(request)}",
        )
    if not 200 <= response.status < 300:
        return _status_error(request, response)
    asked_for_range = any(name.lower() == "range" for name, _ in request.headers)
    if not asked_for_range and (partial := partial_content_error(response)):
        return partial
    is_text = document and not document.signals and response.media_type == "text/plain"
    if notice := (text_notice(document.markdown) if document and is_text else signals.notice):
        return _notice_error(request, response, notice)
    return _missing_content_error(request, response, document, signals)


def with_archive_advice(page: Page, request: ReadRequest) -> Page:
    """A dead link's error also names the Internet Archive's address for it."""
    if not (error := page.error):
        return page
    is_gone = error.code is ErrorCode.HTTP_ERROR and page.status in (404, 410)
    is_dead = is_gone or error.code in (ErrorCode.NOT_FOUND, ErrorCode.DNS_FAILED)
    archived = is_dead and advice.archived_copy(request)
    return replace(page, error=CrawlError(error.code, f"{error.message} {archived}")) if archived else page


def _signals_that_count(request: ReadRequest, document: Document | None) -> Signals:
    signals = (document and document.signals) or Signals()
    if not (request.extract.selector and document and not document.is_empty):
        return signals
    # What a selector found is what the caller wanted, even behind a wall. An error page still has nothing of it.
    return Signals(DEFAULT_MIN_CONTENT_LENGTH, notice=None if signals.notice == "consent" else signals.notice)


def _status_error(request: ReadRequest, response: Response) -> CrawlError:
    status = response.status
    phrase = next((f" {known.phrase}" for known in HTTPStatus if known == status), "")
    if (wait_s := retry_after_s(response.headers)) is not None:
        what_to_try = f"It asks to be tried again in {wait_s:.0f} s."
    else:
        what_to_try = advice.for_status(status, request)
    return CrawlError(ErrorCode.HTTP_ERROR, f"The site answered HTTP {status}{phrase}. {what_to_try}")


def _notice_error(request: ReadRequest, response: Response, notice: Notice) -> CrawlError:
    code, shown, what_to_try = _NOTICES[notice]
    if request.session and notice == "denied":
        what_to_try = advice.for_login(request)
    return CrawlError(
        code, f"The site shows {shown} in place of the page (HTTP {response.status}). {what_to_try}"
    )


def _missing_content_error(
    request: ReadRequest, response: Response, document: Document | None, signals: Signals
) -> CrawlError | None:
    is_empty = document is None or document.is_empty
    has_records = bool(document and document.records and document.records.rows)
    is_thin = signals.prose_chars < DEFAULT_MIN_CONTENT_LENGTH and not has_records
    # Where the cause is known, a page with useful text is returned with it as `incomplete`.
    if response.incomplete and (response.unfinished or signals.placeholder):
        return CrawlError(ErrorCode.EMPTY_PAGE, response.incomplete) if is_empty or is_thin else None
    if signals.placeholder:
        return CrawlError(
            ErrorCode.EMPTY_PAGE,
            f"The page is an empty shell whose content never appeared. {advice.for_unfinished_page(request)}",
        )
    if not is_empty:
        return None
    if selector := request.extract.selector:
        return CrawlError(
            ErrorCode.SELECTOR_UNMATCHED,
            f"No text on the page matches the selector {selector[:100]!r}. Leave it out to see what is there.",
        )
    return CrawlError(ErrorCode.EMPTY_PAGE, "The page has no text. Check the URL, or try another source.")
