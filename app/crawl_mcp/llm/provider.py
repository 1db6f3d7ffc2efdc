"""One chat completion from an OpenAI-compatible API."""

import asyncio
import json
import re
from dataclasses import dataclass
from typing import Any

from cachetools import LRUCache

from crawl_mcp.deadline import Deadline
from crawl_mcp.llm.failures import (
    LlmError,
    PromptTooLongError,
    RejectedError,
    TransientError,
    check_finish_reason,
    error_for_reply,
)
from crawl_mcp.llm.schema import Schema
from crawl_mcp.llm.transport import Transport
from crawl_mcp.models import Response
from crawl_mcp.net.retry import retry_after_s
from crawl_mcp.settings import Settings

Message = dict[str, Any]

_BACKOFF_S = (0.5, 2.0)
# A retry is pointless unless this much time is left for its answer.
_MIN_ANSWER_S = 2
_THOUGHTS = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_WORD = re.compile(r"\w{1,12}")


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    variable: str  # the setting to change when the provider refuses it


class Provider:
    def __init__(self, settings: Settings, key: str) -> None:
        self._transport = Transport(settings, key)
        self.url = self._transport.url
        self._key = key
        self._fixed_temperature: set[Model] = set()
        # By schema, since a provider may refuse one schema and enforce the next.
        self._refused_formats: LRUCache[str, int] = LRUCache(64)

    async def complete(
        self, model: Model, messages: list[Message], deadline: Deadline, schema: Schema | None = None
    ) -> str:
        """Steps down from `json_schema` to `json_object` to the prompt alone, as the provider requires."""
        formats: list[dict[str, Any]] = [{}]
        if schema:
            enforced = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
            formats = [{"response_format": enforced}, {"response_format": {"type": "json_object"}}, {}]
        schema_key = json.dumps(schema)
        step = self._refused_formats.get(schema_key, 0)
        while True:
            request = {"model": model.name, "messages": messages, **formats[step]}
            if model not in self._fixed_temperature:
                request["temperature"] = 0
            try:
                text = await self._send_with_retries(model, request, deadline)
            except RejectedError as error:
                if "temperature" in request and "temperature" in error.message.lower():
                    self._fixed_temperature.add(model)
                elif (step := step + 1) == len(formats):
                    raise
            else:
                self._refused_formats[schema_key] = step
                return text

    async def _send_with_retries(self, model: Model, request: dict[str, Any], deadline: Deadline) -> str:
        backoffs = iter(_BACKOFF_S)
        while True:
            asked_s = None
            try:
                response = await self._transport.post(request)
                asked_s = retry_after_s(response.headers)
                return self._read(model, request["messages"], response)
            except TransientError as error:
                if (backoff_s := next(backoffs, None)) is None:
                    raise
                wait_s = backoff_s if asked_s is None else asked_s
                if wait_s > deadline.remaining_s - _MIN_ANSWER_S:
                    advice = (
                        f" It asks for a wait of {asked_s:.0f} s, more than this call has." if asked_s else ""
                    )
                    raise TransientError(f"{error}{advice}") from None
            await asyncio.sleep(wait_s)

    def _read(self, model: Model, messages: list[Message], response: Response) -> str:
        status, body = response.status, response.body.decode(errors="replace")
        with_image = not isinstance(messages[-1]["content"], str)
        try:
            reply = json.loads(body)
            choice = reply["choices"][0]
            content = choice["message"].get("content") or ""
            if isinstance(content, list):
                content = "".join(part.get("text", "") for part in content)
            text = _THOUGHTS.sub("", content).strip()
            tokens_read = int((reply.get("usage") or {}).get("prompt_tokens") or 0)
        except (ValueError, LookupError, TypeError, AttributeError):
            # Gateways report some failures with status 200.
            if status == 200 and '"error"' not in body:
                raise LlmError(
                    "The reply is not a chat completion. Check that CRAWL_MCP_BASE_URL names an "
                    "OpenAI-compatible API; most end in /v1."
                ) from None
            # A short key is a local server's placeholder, and hiding it would garble the message.
            safe = body.replace(self._key, "[key]") if len(self._key) >= 8 else body
            raise error_for_reply(status, safe[:4000], model.name, model.variable, with_image) from None

        if not with_image and _was_truncated(messages, tokens_read):
            raise PromptTooLongError
        # OpenRouter reports a failure during generation beside the text so far.
        aborted = choice.get("error") or reply.get("error")
        refused = choice["message"].get("refusal")
        check_finish_reason("error" if aborted else "refusal" if refused else choice.get("finish_reason"))
        if not text:
            raise LlmError(f"The model gave an empty answer. Try again, or change {model.variable}.")
        return text

    async def aclose(self) -> None:
        await self._transport.aclose()


def _was_truncated(messages: list[Message], tokens_read: int) -> bool:
    """Ollama drops what does not fit its context without saying so, but a word costs at least a token."""
    words = sum(len(_WORD.findall(message["content"])) for message in messages)
    return 1000 < tokens_read < 0.9 * words
