"""One chat completion from an OpenAI-compatible API."""

import asyncio
import json
import re
from dataclasses import dataclass
from typing import Any

import aiohttp
from cachetools import LRUCache
from yarl import URL

from crawl_mcp.llm.failures import (
    CutOffError,
    LlmError,
    PromptTooLongError,
    RejectedError,
    TransientError,
    error_for_reply,
)
from crawl_mcp.llm.schema import Schema

Message = dict[str, Any]

_BACKOFF_S = (0.5, 2.0)
_MAX_RETRY_AFTER_S = 15
_MAX_REPLY_BYTES = 10_000_000
_THOUGHTS = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
_WORD = re.compile(r"\w{1,12}")


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    variable: str  # the setting to change when the provider refuses it


class Provider:
    """The operator chose the URL, so it is trusted and does not pass the address guard."""

    def __init__(self, base_url: str, key: str) -> None:
        base = URL(base_url)
        path = base.path.rstrip("/").removesuffix("/chat/completions")
        self.url = base.with_path(f"{path}/chat/completions", keep_query=True)
        self._key = key
        self._session: aiohttp.ClientSession | None = None
        self._fixed_temperature: set[Model] = set()
        # By schema, since a provider may refuse one schema and enforce the next.
        self._refused_formats: LRUCache[str, int] = LRUCache(64)

    async def complete(self, model: Model, messages: list[Message], schema: Schema | None = None) -> str:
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
                text = await self._send_with_retries(model, request)
            except RejectedError as error:
                if "temperature" in request and "temperature" in error.message.lower():
                    self._fixed_temperature.add(model)
                elif (step := step + 1) == len(formats):
                    raise
            else:
                self._refused_formats[schema_key] = step
                return text

    async def _send_with_retries(self, model: Model, request: dict[str, Any]) -> str:
        backoffs = iter(_BACKOFF_S)
        while True:
            retry_after = ""
            try:
                status, retry_after, body = await self._post(request)
                return self._read(model, request["messages"], status, body)
            except TransientError:
                backoff_s = next(backoffs, None)
                wait_s = int(retry_after) if retry_after.isdecimal() else backoff_s
                if backoff_s is None or wait_s is None or wait_s > _MAX_RETRY_AFTER_S:
                    raise
                await asyncio.sleep(wait_s)

    async def _post(self, request: dict[str, Any]) -> tuple[int, str, str]:
        self._session = self._session or aiohttp.ClientSession(
            headers={"Authorization": f"Bearer {self._key}"},
            timeout=aiohttp.ClientTimeout(sock_connect=10),
            cookie_jar=aiohttp.DummyCookieJar(),
            trust_env=True,
        )
        body = bytearray()
        try:
            async with self._session.post(self.url, json=request, allow_redirects=False) as reply:
                async for chunk in reply.content.iter_any():
                    body += chunk
                    if len(body) > _MAX_REPLY_BYTES:
                        raise LlmError("The LLM provider's reply is larger than the limit of 10 MB.")
        except aiohttp.ClientError as error:
            raise TransientError(
                f"The connection to the LLM provider failed ({type(error).__name__}). "
                "Check CRAWL_MCP_BASE_URL, and that the provider is up."
            ) from error
        return reply.status, reply.headers.get("Retry-After", ""), body.decode(errors="replace")

    def _read(self, model: Model, messages: list[Message], status: int, body: str) -> str:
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
        if choice.get("finish_reason") == "length":
            raise CutOffError
        if choice.get("finish_reason") in ("content_filter", "sensitive") or choice["message"].get("refusal"):
            raise LlmError("The model declined to answer, or the provider's content filter stopped it.")
        if not text:
            raise LlmError(f"The model gave an empty answer. Try again, or change {model.variable}.")
        return text

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()


def _was_truncated(messages: list[Message], tokens_read: int) -> bool:
    """Ollama drops what does not fit its context without saying so, but a word costs at least a token."""
    words = sum(len(_WORD.findall(message["content"])) for message in messages)
    return 1000 < tokens_read < 0.9 * words
