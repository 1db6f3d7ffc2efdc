"""The LLM step for one page: ask about each part, then merge the answers."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterable
from functools import reduce
from typing import Any, TypeVar

from crawl_mcp.llm import prompts
from crawl_mcp.llm.config import LlmConfig
from crawl_mcp.llm.failures import CutOffError, LlmError, PromptTooLongError
from crawl_mcp.llm.parts import halve, split
from crawl_mcp.llm.provider import Message
from crawl_mcp.llm.records import join_parts, json_values, merge_records, read_records
from crawl_mcp.llm.schema import Schema, Violation, envelope, for_a_part, is_list, violations
from crawl_mcp.workers.pool import WorkerPool

T = TypeVar("T")
Ask = Callable[[list[Message], Schema | None], Awaitable[str]]

MAX_PARTS = 50
_MIN_PART_CHARS = 1500
# Some models overrun their output limit on any input, so halving the part must stop early.
_MAX_CUT_OFFS = 2


class PageProcessor:
    def __init__(self, ask: Ask, workers: WorkerPool, config: LlmConfig, part_chars: int) -> None:
        self._ask = ask
        self._workers = workers
        self._config = config
        self._part_chars = part_chars

    async def run(self, markdown: str) -> dict[str, Any]:
        limit = MAX_PARTS * self._part_chars
        if len(markdown) > limit:
            raise LlmError(
                f"The page has {len(markdown):,} characters, and the LLM step reads at most {limit:,}. "
                "Use `query` in place of the LLM, or narrow an HTML page with `selector`."
            )
        parts = split(markdown, self._part_chars)
        if self._config.schema:
            return await self._data(self._config.schema, parts)
        return {"llm_summary": await self._summary(parts)}

    async def _each_part(
        self, work: Callable[[str, bool], Awaitable[T]], parts: list[str], cut_offs: int = 0
    ) -> list[T]:
        """One result for each part, or several for a part that proved too much for the model."""

        async def attempt(text: str) -> list[T]:
            try:
                return [await work(text, len(parts) > 1)]
            except (PromptTooLongError, CutOffError) as error:
                count = cut_offs + isinstance(error, CutOffError)
                if len(text) < _MIN_PART_CHARS or count > _MAX_CUT_OFFS:
                    raise
            return await self._each_part(work, halve(text), count)

        return [result for results in await _gather_or_cancel(map(attempt, parts)) for result in results]

    async def _summary(self, parts: list[str]) -> str:
        instruction = self._config.instruction
        answers = await self._each_part(
            lambda text, is_part: self._ask(prompts.answer(instruction, text, is_part), None), parts
        )
        return await self._combine(answers)

    async def _combine(self, answers: list[str]) -> str:
        if len(answers) == 1:
            return answers[0]
        joined = "\n\n---\n\n".join(answers)
        try:
            if len(joined) > self._part_chars and len(answers) > 2:
                raise PromptTooLongError
            return await self._ask(prompts.combine(self._config.instruction, joined), None)
        except PromptTooLongError:
            if len(answers) == 2:
                raise
        middle = len(answers) // 2
        return await self._combine(
            await _gather_or_cancel(map(self._combine, (answers[:middle], answers[middle:])))
        )

    async def _data(self, schema: Schema, parts: list[str]) -> dict[str, Any]:
        found = await self._each_part(
            lambda text, is_part: self._extract(for_a_part(schema) if is_part else schema, text, is_part),
            parts,
        )
        if is_list(schema):
            records = [[record for part in found for record in part]]
        else:
            records = [record for record in join_parts(found) if record != {}]
            one_each = len(records) > 1 and all(len(part) <= 1 for part in found)
            if one_each and await self._describe_one_thing(records):
                records = [reduce(merge_records, records)]
        if not records:
            return {"llm_error": "The model found nothing on the page that fits the schema."}

        if len(found) > 1:
            records = await self._reselect_long_lists(schema, records)
        problems = await self._workers.run(violations, schema, records)
        valid = [record for record, problem in zip(records, problems, strict=True) if not problem]
        keys: dict[str, Any] = {"llm_data": valid[0]} if valid else {}
        if len(valid) > 1:
            keys["llm_records"] = valid
        if problem := next(filter(None, problems), None):
            keys["llm_rejected"] = [record for record, bad in zip(records, problems, strict=True) if bad]
            keys["llm_error"] = (
                f"{len(records) - len(valid)} of {len(records)} records did not fit the schema ({problem}) and "
                "are in `llm_rejected`. Make optional the fields that the page may lack, or try another model."
            )
        return keys

    async def _reselect_long_lists(self, schema: Schema, records: list[Any]) -> list[Any]:
        """The top five of each part make more than five, so the model chooses again from among them."""

        async def reselect(record: Any, violation: Violation | None) -> Any:
            if not (violation and violation.too_many_items):
                return record
            chosen = await self._extract(schema, json.dumps(record, ensure_ascii=False), is_part=False)
            return (chosen if is_list(schema) else next(iter(chosen), None)) or record

        return await _gather_or_cancel(
            map(reselect, records, await self._workers.run(violations, schema, records))
        )

    async def _extract(self, schema: Schema, text: str, is_part: bool) -> list[Any]:
        wrapped = envelope(schema)
        messages = prompts.extract(self._config.instruction, wrapped, text, is_part)
        reply = await self._ask(messages, wrapped)
        records, violation = await self._validate(reply, schema)
        if violation:
            repaired, _ = await self._validate(
                await self._ask(prompts.repair(messages, reply, violation), wrapped), schema
            )
            # A repaired reply with fewer records would lose data, so the first reply is kept.
            if repaired is not None and len(repaired) >= len(records or ()):
                records = repaired
        if records is None:
            raise LlmError(
                "The model did not answer in JSON, even when asked again. Set CRAWL_MCP_TEXT_MODEL to a stronger model."
            )
        return records

    async def _validate(self, reply: str, schema: Schema) -> tuple[list[Any] | None, str | None]:
        try:
            records = read_records(reply, schema)
        except (ValueError, RecursionError) as error:
            return None, f"it is not valid JSON ({error})"
        problems = await self._workers.run(violations, schema, [records] if is_list(schema) else records)
        named = [f"record {number} at {problem}" for number, problem in enumerate(problems, 1) if problem]
        return records, "; ".join(named[:5]) or None

    async def _describe_one_thing(self, records: list[Any]) -> bool:
        """Asks the model whether the records belong together. Code merges them, so that no item is lost."""
        samples = "\n".join(json.dumps(record, ensure_ascii=False)[:400] for record in records[:8])
        reply = await self._ask(prompts.same_thing(samples), prompts.SAME_THING_SCHEMA)
        try:
            return json_values(reply) == [{"same": True}]
        except ValueError:
            return False


async def _gather_or_cancel(work: Iterable[Awaitable[T]]) -> list[T]:
    """Like `gather`, but the first failure stops the rest, which would be paid for in vain."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
