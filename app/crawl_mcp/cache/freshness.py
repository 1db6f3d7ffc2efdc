"""HTTP's rules for when a stored response may be used without asking again (RFC 9111)."""

import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

# With a list of fields, as in `private="set-cookie"`, a directive covers only those headers.
_NOT_TO_BE_KEPT = re.compile(r"\b(?:no-store|private)\b(?!\s*=)")
_NO_CACHE = re.compile(r"\bno-cache\b(?!\s*=)")
_MAX_AGE = re.compile(r'\b(s-maxage|max-age)\s*=\s*"?(\d{1,9})')


def may_be_kept(headers: Mapping[str, str]) -> bool:
    """This cache is shared by all callers, so `private` forbids it as much as `no-store` does."""
    return not _NOT_TO_BE_KEPT.search(headers.get("cache-control", "").lower())


def fresh_for_s(headers: Mapping[str, str], default_s: float = 0) -> float:
    """How much is left of the lifetime that the site states, or `default_s` if it states none.

    Guessing a lifetime from Last-Modified would serve stale pages by default.
    """
    directives = headers.get("cache-control", "").lower()
    if not may_be_kept(headers) or _NO_CACHE.search(directives) or "*" in headers.get("vary", ""):
        return 0
    lifetimes = dict(_MAX_AGE.findall(directives))
    if not lifetimes and "expires" not in headers:
        return default_s
    now = time.time()
    sent_at = _timestamp(headers.get("date", "")) or now
    if lifetimes:
        lifetime_s = float(lifetimes.get("s-maxage") or lifetimes["max-age"])
    else:
        lifetime_s = _timestamp(headers["expires"]) - sent_at
    stated_age = headers.get("age", "0").partition(",")[0].strip()
    return max(0, lifetime_s - max(now - sent_at, float(stated_age))) if stated_age.isdecimal() else 0


def conditions(headers: Mapping[str, str]) -> tuple[tuple[str, str], ...]:
    """The request headers that ask whether this response has changed."""
    pairs = (
        ("If-None-Match", headers.get("etag", "")),
        ("If-Modified-Since", _usable_last_modified(headers)),
    )
    return tuple((name, value) for name, value in pairs if value and value.isascii() and value.isprintable())


def _usable_last_modified(headers: Mapping[str, str]) -> str:
    # Dates count whole seconds, so one from the second of the reply would hide a second change within it.
    modified = headers.get("last-modified", "")
    return "" if modified == headers.get("date") else modified


def _timestamp(http_date: str) -> float:
    """0, which is long past, for a date that cannot be read."""
    try:
        parsed = parsedate_tz(http_date)
        return mktime_tz(parsed) if parsed else 0
    except (ValueError, OverflowError):
        return 0
