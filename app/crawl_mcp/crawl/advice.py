"""What to try after a failed read. It names only parameters that the caller's tool has and has not used."""

import re
from collections.abc import Collection

from yarl import URL

from crawl_mcp.models import ReadRequest
from crawl_mcp.net.guard import is_intranet_host

_ARCHIVE = "https://web.archive.org/web/"
_MAX_ARCHIVED_URL_CHARS = 500
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z`\d]|[a-z]+_)")
_TOOL_NAME = re.compile(r"(?<!\S)[a-z]+_[a-z]+(?=[,.;]?(?:\s|$))")
_BY_STATUS = {
    403: "It refuses this client; try another source.",
    404: "Check the URL, or search for the page.",
    410: "The page was removed; search for a copy.",
    429: "It is limiting requests; wait before trying again.",
}


def for_status(status: int, request: ReadRequest) -> str:
    advice = _BY_STATUS.get(status, "Try again later." if status >= 500 else "Check the URL.")
    # Code hosts answer 404 for a private page, so as not to reveal that it exists.
    if request.session and status in (403, 404):
        return (
            f"{advice} If it needs a login, this session's may have expired. Sign in again with browse_page."
        )
    return advice


def for_login(request: ReadRequest) -> str:
    if request.session:
        return "The login of this session has expired or does not cover this page. Sign in again with browse_page."
    then = "pass its `session`" if "session" in request.parameters else "give its `session` to crawl_single"
    sign_in = f"Sign in with browse_page (keep_session=true) and {then}"
    if any(name.lower() in ("authorization", "cookie") for name, _ in request.headers):
        return f"It did not accept the credentials that were sent. {sign_in}."
    return f"{sign_in}." + (" `headers` can carry credentials." if "headers" in request.parameters else "")


def for_unfinished_page(request: ReadRequest) -> str:
    if "enhanced" in request.parameters and not request.enhanced:
        return "Try enhanced=true, or another source."
    return "Try again later, or another source."


def without_tools(message: str, unusable: Collection[str]) -> str:
    """Drops the sentences that recommend these tools. The first sentence names the cause, and stays."""
    cause, *rest = _SENTENCE_END.split(message)
    usable = (each for each in rest if not any(name in unusable for name in _TOOL_NAME.findall(each)))
    return " ".join([cause, *usable])


def archived_copy(request: ReadRequest) -> str | None:
    """A sentence that names a dead link's address in the Internet Archive, which is not contacted."""
    url = request.url.partition("#")[0]
    host = URL(url, encoded=True).raw_host or ""
    # A caller that followed the advice would show a private page's address to a third party.
    is_private = not request.identity.is_anonymous or is_intranet_host(host)
    if is_private or len(url) > _MAX_ARCHIVED_URL_CHARS or host == URL(_ARCHIVE).host:
        return None
    return f"The Internet Archive may have a copy: {_ARCHIVE}{url}"
