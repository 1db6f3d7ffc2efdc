"""When a request is worth repeating, and how soon."""

import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from crawl_mcp.models import Response

MAX_RETRIES = 2
MAX_WAIT_S = 10
_FIRST_WAIT_S = 0.2
_TRANSIENT_STATUSES = frozenset({408, 429, 502, 503, 504})
# Statuses with which sites turn away clients that are not browsers.
REFUSAL_STATUSES = frozenset({403, 406, 412, 418, 999})


def retry_after_s(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "").strip()
    try:
        if value.replace(".", "", 1).isdecimal():
            return min(float(value), 1e9)
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None


def backoff_s(retries_done: int) -> float:
    return _FIRST_WAIT_S * 3.0**retries_done


def wait_before_retry_s(response: Response, retries_done: int, remaining_s: float) -> float | None:
    """How long to wait before asking again, or None if the response is final."""
    if response.status not in _TRANSIENT_STATUSES or retries_done >= MAX_RETRIES or is_challenge(response):
        return None
    asked_s = retry_after_s(response.headers)
    wait_s = backoff_s(retries_done) if asked_s is None else asked_s
    return wait_s if wait_s <= min(MAX_WAIT_S, remaining_s - 1) else None


def is_challenge(response: Response) -> bool:
    """Cloudflare and AWS mark their bot checks in a header, whatever the status."""
    marks = (response.headers.get("cf-mitigated"), response.headers.get("x-amzn-waf-action"))
    return "challenge" in marks or "captcha" in marks


def is_refusal(response: Response) -> bool:
    """Whether a client that looks more like a browser might be let in. A used-up quota is not such a case."""
    over_quota = "retry-after" in response.headers or response.headers.get("x-ratelimit-remaining") == "0"
    return is_challenge(response) or (response.status in REFUSAL_STATUSES and not over_quota)
