"""What a provider's error reply means. Providers disagree on status codes, so their words count too."""

import json
import re
from contextlib import suppress

from crawl_mcp.errors import CrawlError, ErrorCode

_NO_CREDIT = re.compile(r"insufficient.(quota|balance|credit|fund)|credit balance|recharge|余额|欠费", re.I)
_BAD_KEY = re.compile(r"(invalid|incorrect).{0,3}api.?key|api.?key.{0,12}(invalid|not valid)", re.I)
_NO_MODEL = re.compile(
    r"model.{0,80}(not.found|not.exist)|(unknown|invalid|no such|not a valid) model|模型不存在", re.I
)
_TOO_LONG = re.compile(
    r"context.(length|size|window)|too many tokens|(prompt|input).{0,30}(too long|exceed)|超长", re.I
)
_NO_VISION = re.compile(r"image|vision|multimodal|mmproj|\b1210\b", re.I)
_BAD_FORMAT = re.compile(r"response_format|schema|grammar", re.I)
# OpenAI answers 429 to a request that exceeds its tokens per minute by itself. Waiting never helps.
_OVER_TOKEN_RATE = re.compile(r"request too large", re.I)
# Providers have many words for an aborted answer and add more, so the words for a whole one are listed.
_FINISHED = frozenset(
    {
        "",
        "null",
        "stop",
        "stop_sequence",
        "eos",
        "eos_token",
        "end",
        "end_turn",
        "complete",
        "completed",
        "normal",
    }
)


class LlmError(CrawlError):
    def __init__(self, message: str) -> None:
        super().__init__(ErrorCode.LLM_FAILED, message)


class PromptTooLongError(LlmError):
    def __init__(self) -> None:
        super().__init__(
            "The prompt exceeds the model's context or the account's token limit. "
            "Shorten the instruction or schema, or choose a model with higher limits."
        )


class CutOffError(LlmError):
    def __init__(self) -> None:
        super().__init__(
            "The model's answer was cut off at its output limit. Ask for a shorter answer or fewer fields."
        )


class RejectedError(LlmError):
    """The same request may pass without one of its options."""


class TransientError(LlmError):
    """The same request may pass later."""


def check_finish_reason(sent: object) -> None:
    """Raises unless the reason means that the model finished its answer."""
    reason = str(sent or "").lower()
    if reason in ("length", "max_tokens"):
        raise CutOffError
    if reason in ("model_context_window_exceeded", "model_length"):
        raise PromptTooLongError
    if reason in ("content_filter", "sensitive", "safety", "refusal"):
        raise LlmError("The model declined to answer, or the provider's content filter stopped it.")
    if reason not in _FINISHED:
        raise TransientError(f"The LLM provider aborted the answer ({reason[:40]}). Try again later.")


def error_for_reply(status: int, body: str, model: str, model_variable: str, with_image: bool) -> LlmError:
    """`body` must be free of the key already."""
    said = f"HTTP {status}: {_provider_message(body)}".removesuffix(": ")
    body = f"{said} {body}"  # the message decoded, and the codes beside it
    if status == 402 or _NO_CREDIT.search(body):
        return LlmError(f"The LLM account has no credit ({said}). Top it up, or change CRAWL_MCP_API_KEY.")
    if status == 401 or _BAD_KEY.search(body):
        # Not quoted, because providers echo part of the key.
        return LlmError(
            f"The LLM provider refused the key (HTTP {status}). "
            "Check CRAWL_MCP_API_KEY, and that CRAWL_MCP_BASE_URL names the provider that issued it."
        )
    if _NO_MODEL.search(body):
        return LlmError(
            f"The LLM provider has no model `{model}` for this key. Set {model_variable} to one that it serves."
        )
    if status == 403:
        return LlmError(f"The LLM provider denied access ({said}). Check what CRAWL_MCP_API_KEY may use.")
    if status in (404, 405) or 300 <= status < 400:
        return LlmError(
            f"No chat API answers at CRAWL_MCP_BASE_URL ({said}). Check it; most providers' end in /v1."
        )
    if _OVER_TOKEN_RATE.search(body):
        return PromptTooLongError()
    if status == 429:
        return TransientError(
            f"The LLM provider is limiting requests ({said}). Wait, or lower the number sent at once."
        )
    if status == 413 or _TOO_LONG.search(body):
        return PromptTooLongError()
    if with_image and _NO_VISION.search(body):
        return LlmError(
            f"The model `{model}` did not accept the image ({said}). Check that {model_variable} names a vision model."
        )
    if status in (400, 422) or _BAD_FORMAT.search(body):
        return RejectedError(f"The LLM provider rejected the request ({said}).")
    kind = TransientError if status >= 500 or status in (408, 409) else LlmError
    return kind(f"The LLM provider failed ({said}). Try again later.")


def _provider_message(body: str) -> str:
    with suppress(ValueError, LookupError, TypeError):
        error = json.loads(body)["error"]
        body = str(error["message"] if isinstance(error, dict) else error)
    return "" if body.lstrip().startswith("<") else " ".join(body.split())[:200]
