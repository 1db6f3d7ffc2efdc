"""The MCP server: lists the tools, runs a call, and turns its outcome into a result."""

import asyncio
import secrets
import time
from base64 import b64encode
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from functools import cache, partial
from typing import Any

import mcp_types as types
import structlog
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from pydantic_core import to_json

from crawl_mcp import __version__
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode, internal_error
from crawl_mcp.services import Services
from crawl_mcp.tools.catalog import TOOLS
from crawl_mcp.tools.offer import instructions_for, unusable_tools, with_usable_advice
from crawl_mcp.tools.resources import list_resource_templates, list_resources, read_resource
from crawl_mcp.tools.tool import AnyTool, Call, Reply

log = structlog.get_logger()

Context = ServerRequestContext[Services]

# Tools return what they have at the deadline. One that is still running this much later is stopped.
_OVERRUN_S = 5


def build_server(
    services: AbstractAsyncContextManager[Services], tools: Mapping[str, AnyTool]
) -> Server[Services]:
    async def list_tools(ctx: Context, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool for tool in describe_tools() if tool.name in tools])

    return Server(
        "crawl-mcp",
        version=__version__,
        instructions=instructions_for(tools),
        lifespan=lambda _: services,
        get_tool_input_schema=lambda name: tools[name].arguments.input_schema() if name in tools else None,
        on_list_tools=list_tools,
        on_call_tool=partial(_call_tool, tools),
        on_list_prompts=_list_prompts,
        on_list_resources=list_resources,
        on_list_resource_templates=list_resource_templates,
        on_read_resource=read_resource,
    )


@cache
def describe_tools() -> list[types.Tool]:
    return [
        types.Tool(
            name=tool.name,
            title=tool.title,
            description=tool.description,
            input_schema=tool.arguments.input_schema(),
            annotations=types.ToolAnnotations(
                read_only_hint=tool.read_only, destructive_hint=tool.destructive, open_world_hint=True
            ),
        )
        for tool in TOOLS.values()
    ]


async def _list_prompts(ctx: Context, params: types.PaginatedRequestParams | None) -> types.ListPromptsResult:
    # Some clients ask whatever the capabilities say, and show a refusal as a broken server.
    return types.ListPromptsResult(prompts=[])


async def _call_tool(
    tools: Mapping[str, AnyTool], ctx: Context, params: types.CallToolRequestParams
) -> types.CallToolResult:
    tool = tools.get(params.name)
    if tool is None:
        message = f"Unknown tool `{params.name[:80]}`. The tools are {', '.join(tools)}."
        return _error_result(CrawlError(ErrorCode.INVALID_ARGUMENT, message))
    # The SDK's cancellation (anyio's) is raised again at every await, which would cut clean-up short.
    # In a task of its own, the tool is cancelled once.
    unusable = unusable_tools(tools, ctx.lifespan_context.settings)
    task = asyncio.create_task(_run(tool, params.arguments or {}, ctx, unusable))
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        task.cancel()
        raise


async def _run(tool: AnyTool, sent: dict[str, Any], ctx: Context, unusable: set[str]) -> types.CallToolResult:
    services = ctx.lifespan_context
    structlog.contextvars.bind_contextvars(request_id=secrets.token_hex(6), tool=tool.name)
    started = time.perf_counter()
    outcome = "cancelled"
    try:
        call = Call(services, Deadline(services.settings.deadline_s), ctx.session.report_progress)
        with services.admission.admit():
            async with call.deadline.sooner_by(-_OVERRUN_S).enforce():
                reply = await tool.run(tool.arguments.parse(sent), call)
        outcome = reply.data.get("error_code", "ok") if isinstance(reply.data, dict) else "ok"
        return _result(with_usable_advice(reply, unusable))
    except CrawlError as error:
        outcome = error.code.value
        return _error_result(error)
    except Exception:
        outcome = ErrorCode.INTERNAL.value
        log.exception("tool_crashed")
        return _error_result(internal_error())
    finally:
        seconds = time.perf_counter() - started
        services.meter.call_ended(tool.name, outcome, seconds)
        # Arguments stay out of the log: URLs and headers can hold secrets.
        log.info("tool_call", outcome=outcome, ms=round(seconds * 1000, 1))


def _result(reply: Reply) -> types.CallToolResult:
    """Some clients show only the text and some only the structured part, so both hold the whole result."""
    content: list[types.ContentBlock] = [types.TextContent(text=to_json(reply.data).decode())]
    content += [
        types.ImageContent(data=b64encode(image.data).decode(), mime_type=image.media_type)
        for image in reply.images
    ]
    if reply.images:
        # Codex, and some versions of Claude Code and opencode, drop every content block beside a structured part.
        return types.CallToolResult(content=content)
    structured = {"result": reply.data} if isinstance(reply.data, list) else reply.data
    return types.CallToolResult(content=content, structured_content=structured)


def _error_result(error: CrawlError) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=error.message)], is_error=True)
