"""Probes for orchestrators. They need no token, so they reveal nothing but state."""

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from crawl_mcp import __version__
from crawl_mcp.errors import CrawlError
from crawl_mcp.fair_semaphore import start_new_caller
from crawl_mcp.services import Services


async def healthz(request: Request) -> JSONResponse:
    return JSONResponse({"status": "ok", "version": __version__})


async def readyz(request: Request) -> JSONResponse:
    """Ready means that a worker answers. A missing browser is reported, but the fast path still serves."""
    services: Services = request.state.services
    browser = "unavailable" if services.renderer.problem() else "available"
    if services.admission.draining:
        return JSONResponse({"status": "draining", "browser": browser}, 503)
    start_new_caller()
    try:
        await services.workers.run(int)
    except (CrawlError, OSError):
        return JSONResponse({"status": "unready", "browser": browser}, 503)
    return JSONResponse({"status": "ready", "browser": browser})


HEALTH_ROUTES = [Route("/healthz", healthz), Route("/readyz", readyz)]
