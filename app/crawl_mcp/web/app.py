"""The Starlette app around the SDK's streamable-HTTP transport."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import Mount, Route

from crawl_mcp.services import open_services
from crawl_mcp.settings import Settings
from crawl_mcp.tools.offer import offered_tools
from crawl_mcp.tools.server import build_server
from crawl_mcp.web.access import AccessControl
from crawl_mcp.web.export import EXPORT_ROUTE
from crawl_mcp.web.health import HEALTH_ROUTES
from crawl_mcp.web.metrics import Metrics
from crawl_mcp.web.oauth.routes import oauth_routes
from crawl_mcp.web.oauth.tokens import Tokens
from crawl_mcp.web.playground.routes import playground_routes
from crawl_mcp.web.transport import McpEndpoint


def build_app(settings: Settings) -> Starlette:
    tools, metrics, mcp = offered_tools(settings), Metrics(), McpEndpoint()

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[dict[str, object]]:
        async with open_services(settings, metrics) as services:
            metrics.watch(services)
            async with mcp.serving(build_server(nullcontext(services), tools)):
                yield {"services": services}

    tokens = Tokens(settings.auth_token) if settings.auth_token else None
    open_routes = [*HEALTH_ROUTES, *playground_routes()]
    # Both spellings are routes of their own, because clients drop their token or body on a redirect.
    guarded_routes = [
        Route("/mcp", mcp),
        Route("/mcp/", mcp),
        Route("/metrics", metrics.endpoint),
        EXPORT_ROUTE,
    ]
    middleware = [
        Middleware(
            CORSMiddleware,
            allow_origins=settings.allow_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["WWW-Authenticate"],
        ),
        Middleware(AccessControl, settings, tokens, open_paths={route.path for route in open_routes}),
    ]
    service = Mount("", routes=guarded_routes + open_routes, middleware=middleware)
    # Signing in is open to every origin and needs no token, so it stands outside those checks.
    return Starlette(routes=[*(oauth_routes(tokens) if tokens else ()), service], lifespan=lifespan)
