"""The LLM service. It caches answers, joins identical requests and keeps to the call's deadline."""

import asyncio
import base64
import hashlib
import json
from typing import Any

import structlog

from crawl_mcp.cache.single_flight import SingleFlight
from crawl_mcp.cache.store import Store
from crawl_mcp.cache.typed_cache import TypedCache
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode, internal_error
from crawl_mcp.llm.config import LlmConfig
from crawl_mcp.llm.failures import LlmError
from crawl_mcp.llm.provider import Message, Model, Provider
from crawl_mcp.llm.schema import Schema
from crawl_mcp.llm.step import PageProcessor
from crawl_mcp.models import Image
from crawl_mcp.settings import Settings
from crawl_mcp.workers.pool import WorkerPool

log = structlog.get_logger()

NO_KEY = (
    "No LLM is set up. Set CRAWL_MCP_API_KEY (to any value for a local model), "
    "and CRAWL_MCP_BASE_URL and the model names for your provider."
)
_TTL_S = 3600
# The step stops this much before the deadline, to leave time to return the page.
_MARGIN_S = 0.25


class Llm:
    def __init__(self, settings: Settings, store: Store, workers: WorkerPool) -> None:
        key = settings.api_key.get_secret_value().strip() if settings.api_key else ""
        self.enabled = bool(key)
        self._provider = Provider(settings, key)
        self._text_model = Model(settings.text_model, "CRAWL_MCP_TEXT_MODEL")
        self._vision_model = Model(settings.vision_model, "CRAWL_MCP_VISION_MODEL")
        self.vision_problem = self._setup_problem(self._vision_model)
        self._part_chars = settings.llm_part_chars
        self._workers = workers
        self._answers = TypedCache(store, "llm-answer", 2, dict[str, Any], _TTL_S)
        self._replies = TypedCache(store, "llm-reply", 2, str, _TTL_S)
        self._single_flight: SingleFlight[dict[str, Any]] = SingleFlight()

    async def process(
        self, config: LlmConfig, markdown: str, deadline: Deadline, slots: asyncio.Semaphore
    ) -> dict[str, Any]:
        """The keys to add to a page object. Never raises. `slots` bounds the requests to the provider."""
        if problem := self._setup_problem(self._text_model):
            return {"llm_skipped": problem}
        if not markdown.strip():
            return {"llm_skipped": "The page has no text for the model to read."}
        key = self._key(self._text_model, config.instruction, config.schema, markdown)
        try:
            if stored := await self._answers.get(key):
                return stored
            async with deadline.sooner_by(_MARGIN_S).enforce():
                return await self._single_flight.run(
                    key, lambda: self._answer(key, config, markdown, deadline, slots)
                )
        except CrawlError as error:
            if error.code is ErrorCode.DEADLINE:
                error = deadline.error(
                    "The model was still working; call again to go on from the finished parts."
                )
            return {"llm_error": error.message}
        except Exception:
            log.exception("llm_crashed")
            return {"llm_error": internal_error().message}

    async def describe_image(self, image: Image, prompt: str, deadline: Deadline) -> str:
        url = f"data:{image.media_type};base64,{base64.b64encode(image.data).decode()}"
        content = [{"type": "text", "text": prompt}, {"type": "image_url", "image_url": {"url": url}}]
        return await self._ask_once(self._vision_model, content, deadline)

    async def check(self, deadline: Deadline) -> None:
        """Raises a CrawlError that names the cause unless the text model answers a few-token request."""
        await self._ask_once(self._text_model, "Reply with the one word OK.", deadline)

    async def aclose(self) -> None:
        await self._provider.aclose()

    def _setup_problem(self, model: Model) -> str | None:
        if not self.enabled:
            return NO_KEY
        # The defaults pair OpenAI's address with GLM's models, so the key may be meant for either company.
        if self._provider.url.host == "api.openai.com" and model.name.lower().startswith("glm-"):
            return (
                f"Nothing was sent, because OpenAI has no model `{model.name}`. For an OpenAI key, set "
                f"{model.variable} to one of its models. For a GLM key, set CRAWL_MCP_BASE_URL to GLM's API."
            )
        return None

    async def _ask_once(self, model: Model, content: object, deadline: Deadline) -> str:
        if problem := self._setup_problem(model):
            raise LlmError(problem)
        async with deadline.enforce():
            return await self._provider.complete(model, [{"role": "user", "content": content}], deadline)

    async def _answer(
        self, key: str, config: LlmConfig, markdown: str, deadline: Deadline, slots: asyncio.Semaphore
    ) -> dict[str, Any]:
        replies: dict[str, str] = {}

        async def ask(messages: list[Message], schema: Schema | None) -> str:
            reply_key = self._key(self._text_model, messages)
            if (reply := await self._replies.get(reply_key)) is None:
                async with slots:
                    reply = replies[reply_key] = await self._provider.complete(
                        self._text_model, messages, deadline, schema
                    )
            return reply

        try:
            keys = await PageProcessor(ask, self._workers, config, self._part_chars).run(markdown)
        except asyncio.CancelledError:
            # A long page may need more than one call's time. The next call starts from these.
            for reply_key, reply in replies.items():
                await self._replies.put(reply_key, reply)
            raise
        await self._answers.put(key, keys)
        return keys

    def _key(self, model: Model, *question: object) -> str:
        return hashlib.sha256(
            json.dumps([str(self._provider.url), model.name, question]).encode()
        ).hexdigest()
