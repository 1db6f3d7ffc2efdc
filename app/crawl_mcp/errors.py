"""Foreseen failures. Each has a stable code and a message that gives the cause and what to try."""

from enum import StrEnum


class ErrorCode(StrEnum):
    INVALID_ARGUMENT = "invalid_argument"
    INVALID_URL = "invalid_url"
    BLOCKED_ADDRESS = "blocked_address"
    ROBOTS_DISALLOWED = "robots_disallowed"
    OFF_SITE = "off_site"

    DNS_FAILED = "dns_failed"
    CONNECT_FAILED = "connect_failed"
    PROXY_FAILED = "proxy_failed"
    TLS_FAILED = "tls_failed"
    BROKEN_RESPONSE = "broken_response"
    INCOMPLETE_BODY = "incomplete_body"
    TOO_MANY_REDIRECTS = "too_many_redirects"
    TOO_LARGE = "too_large"
    TIMEOUT = "timeout"

    HTTP_ERROR = "http_error"
    BOT_WALL = "bot_wall"
    LOGIN_WALL = "login_wall"
    SESSION_EXPIRED = "session_expired"
    CONSENT_WALL = "consent_wall"
    NOT_FOUND = "not_found"
    ACCESS_DENIED = "access_denied"
    SITE_ERROR = "site_error"
    EMPTY_PAGE = "empty_page"
    UNSUPPORTED_CONTENT = "unsupported_content"
    SELECTOR_UNMATCHED = "selector_unmatched"
    EXTRACTION_FAILED = "extraction_failed"

    BROWSER_UNAVAILABLE = "browser_unavailable"
    BROWSER_FAILED = "browser_failed"
    ACTION_FAILED = "action_failed"

    LLM_FAILED = "llm_failed"

    SEARCH_BLOCKED = "search_blocked"
    NO_ENGINE = "no_engine"
    DOWNLOAD_FAILED = "download_failed"

    UNKNOWN_JOB = "unknown_job"
    STORE_UNAVAILABLE = "store_unavailable"

    BUSY = "busy"
    DEADLINE = "deadline"
    INTERNAL = "internal"


class CrawlError(Exception):
    """A failure that the caller is told about. Its message never holds a secret."""

    def __init__(self, code: ErrorCode, message: str) -> None:
        # Both go to `args` so that the error survives pickling on its way out of a worker.
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


def internal_error() -> CrawlError:
    """For a crash, whose details stay in the log."""
    return CrawlError(ErrorCode.INTERNAL, "The server hit an internal error. Its log has the details.")


class NotAWebPageError(Exception):
    """The browser met a download, or a type that it only wraps in a viewer. Plain HTTP reads those."""
