"""`crawl-mcp doctor`: uses each part for real, and says how to mend the ones that fail."""

import asyncio
import sys
from argparse import Namespace
from collections.abc import Awaitable, Callable

from aiohttp import web

from crawl_mcp.cli.exits import Exit
from crawl_mcp.cli.output import say, say_json
from crawl_mcp.cli.setup import own_services
from crawl_mcp.deadline import Deadline
from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.models import ReadRequest
from crawl_mcp.ocr.reader import OcrReader
from crawl_mcp.search.query import SearchRequest
from crawl_mcp.services import Services
from crawl_mcp.settings import Settings

_CHECK_LIMIT_S = 30
_SCRIPTED_PAGE = "<body><script>document.body.append('Six times seven is ' + 6 * 7)</script>"

Finding = tuple[str, str]  # `ok`, `off` or `failed`, and the details


async def run(args: Namespace, settings: Settings) -> Exit:
    checks = {
        "browser": _browser,
        "search": _search,
        "model": _model,
        "ocr": _ocr,
        "llm": _llm,
        "redis": _redis,
    }
    async with own_services(settings) as services:
        findings = await asyncio.gather(*(_attempt(check, services, settings) for check in checks.values()))
    report = dict(zip(checks, findings, strict=True))
    if args.json:
        say_json({name: {"status": status, "detail": detail} for name, (status, detail) in report.items()})
    else:
        say("\n".join(f"{name:<8} {status:<7} {detail}" for name, (status, detail) in report.items()))
    return Exit.FAILED if any(status == "failed" for status, _ in findings) else Exit.OK


async def _attempt(
    check: Callable[[Services, Settings], Awaitable[Finding]], services: Services, settings: Settings
) -> Finding:
    try:
        return await check(services, settings)
    except CrawlError as error:
        return "failed", error.message


async def _browser(services: Services, settings: Settings) -> Finding:
    if problem := services.renderer.problem():
        if settings.browser == "off":
            return "off", problem
        # The `playwright` command is not on PATH when the server was installed as a tool.
        return "failed", problem.replace("`playwright ", f"`{sys.executable} -m playwright ")

    async def page(request: web.BaseRequest) -> web.Response:
        return web.Response(text=_SCRIPTED_PAGE, content_type="text/html")

    runner = web.ServerRunner(web.Server(page), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    request = ReadRequest(f"http://127.0.0.1:{runner.addresses[0][1]}/", prefer_fast=False)
    try:
        async with own_services(
            settings.model_copy(update={"allow_hosts": ["127.0.0.1"], "proxy": None})
        ) as local:
            read = await local.reader.read(request, Deadline(_CHECK_LIMIT_S))
    finally:
        await runner.cleanup()
    if not read.document or "42" not in read.document.markdown:
        raise read.error or CrawlError(ErrorCode.BROWSER_FAILED, "Chromium ran no script. Reinstall it.")
    return "ok", "Rendered a page."


async def _model(services: Services, settings: Settings) -> Finding:
    if not services.embedder.enabled:
        return "off", "Passages are ranked by words alone (CRAWL_MCP_EMBEDDING_MODEL)."
    if await services.embedder.available(wait_for_download=True):
        return "ok", f"Embedded a text with {services.embedder.model.partition('@')[0]}."
    return "failed", f"{services.embedder.problem} Check the network, or CRAWL_MCP_EMBEDDING_MODEL."


async def _ocr(services: Services, settings: Settings) -> Finding:
    if problem := OcrReader(services.workers, services.store, settings.ocr, 1).problem():
        return "failed" if settings.ocr else "off", problem
    return "ok", "Tesseract is installed."


async def _search(services: Services, settings: Settings) -> Finding:
    query = SearchRequest("text", "wikipedia")
    probes = await services.search.probe(query)
    working = [probe.engine for probe in probes if probe.hits]
    trouble = " ".join(f"{probe.engine}: {probe.error or 'no hits.'}" for probe in probes if not probe.hits)
    if working:
        return "ok", f"Hits from {', '.join(working)}. {trouble}".strip()
    code = next((probe.error.code for probe in probes if probe.error), ErrorCode.BROKEN_RESPONSE)
    advice = services.search.advice(code if probes else ErrorCode.NO_ENGINE, query)
    return "failed", f"No engine gave a hit. {advice} {trouble}".strip()


async def _llm(services: Services, settings: Settings) -> Finding:
    if not services.llm.enabled:
        return (
            "off",
            "Optional. Set CRAWL_MCP_API_KEY, _BASE_URL and _TEXT_MODEL for `llm_config` and image analysis.",
        )
    await services.llm.check(Deadline(_CHECK_LIMIT_S))
    return "ok", f"{settings.text_model} answered."


async def _redis(services: Services, settings: Settings) -> Finding:
    if not settings.redis_url:
        return "off", "Optional. Set CRAWL_MCP_REDIS_URL to share the cache and jobs between replicas."
    from crawl_mcp.cache.redis_connection import check_redis

    await check_redis(settings.redis_url.get_secret_value())
    return "ok", "It answered a ping."
