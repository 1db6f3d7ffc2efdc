"""The OAuth endpoints: discovery, registration, approval and tokens."""

from collections.abc import Awaitable, Callable

import structlog
from mcp.server.auth.handlers.register import RegistrationHandler
from mcp.server.auth.handlers.token import TokenHandler
from mcp.server.auth.middleware.client_auth import ClientAuthenticator
from mcp.server.auth.settings import ClientRegistrationOptions
from mcp.server.transport_security import RequestBodyLimitMiddleware
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from crawl_mcp.errors import CrawlError
from crawl_mcp.web.address import public_origin
from crawl_mcp.web.oauth.approval import ApprovalPage
from crawl_mcp.web.oauth.provider import Provider
from crawl_mcp.web.oauth.tokens import Tokens

log = structlog.get_logger()

RESOURCE_METADATA_PATH = "/.well-known/oauth-protected-resource"
_SMALL_BODIES = Middleware(RequestBodyLimitMiddleware, 64_000)
# Clients that run in a web page call these endpoints directly. None of them uses cookies.
_ANY_ORIGIN = Middleware(CORSMiddleware, allow_origins=["*"], allow_methods=["*"], allow_headers=["*"])
# The metadata depends on the request's Host, so no cache may share it.
_NO_STORE = {"Cache-Control": "no-store"}


def oauth_routes(tokens: Tokens) -> list[Route]:
    async def register(request: Request) -> Response:
        options = ClientRegistrationOptions(enabled=True)
        return await RegistrationHandler(Provider(tokens, request), options).handle(request)

    async def token(request: Request) -> Response:
        return await _issue_tokens(Provider(tokens, request), request)

    def endpoint(method: str, path: str, handle: Callable[[Request], Awaitable[Response]]) -> Route:
        return Route(path, handle, methods=[method, "OPTIONS"], middleware=[_ANY_ORIGIN, _SMALL_BODIES])

    return [
        endpoint("GET", RESOURCE_METADATA_PATH, _resource_metadata),
        endpoint("GET", f"{RESOURCE_METADATA_PATH}/mcp", _resource_metadata),
        endpoint("GET", "/.well-known/oauth-authorization-server", _server_metadata),
        endpoint("GET", "/.well-known/{other:path}", _not_found),
        endpoint("POST", "/register", register),
        endpoint("POST", "/token", token),
        Route("/authorize", ApprovalPage(tokens).handle, methods=["GET", "POST"], middleware=[_SMALL_BODIES]),
    ]


async def _resource_metadata(request: Request) -> Response:
    origin = public_origin(request)
    metadata = {
        "resource": f"{origin}/mcp",
        "resource_name": "crawl-mcp",
        "authorization_servers": [origin],
        "bearer_methods_supported": ["header"],
    }
    return JSONResponse(metadata, headers=_NO_STORE)


async def _server_metadata(request: Request) -> Response:
    origin = public_origin(request)
    metadata = {
        "issuer": origin,
        "authorization_endpoint": f"{origin}/authorize",
        "token_endpoint": f"{origin}/token",
        "registration_endpoint": f"{origin}/register",
        # Scopes grant nothing here. Some clients expect a refresh token only if this one is listed.
        "scopes_supported": ["offline_access"],
        "response_types_supported": ["code"],
        "grant_types_supported": ["authorization_code", "refresh_token"],
        "token_endpoint_auth_methods_supported": ["none"],
        "code_challenge_methods_supported": ["S256"],
        "client_id_metadata_document_supported": True,
        "authorization_response_iss_parameter_supported": True,
    }
    return JSONResponse(metadata, headers=_NO_STORE)


async def _not_found(request: Request) -> Response:
    """Clients try several discovery addresses, and some give up at a 401."""
    return JSONResponse({"error": "not_found"}, 404)


async def _issue_tokens(provider: Provider, request: Request) -> Response:
    resource = (await request.form()).get("resource")
    if resource and not provider.is_own_resource(str(resource)):
        return _error(400, "invalid_target", f"Tokens are issued only for {provider.issuer}/mcp.")
    try:
        response: Response = await TokenHandler(provider, ClientAuthenticator(provider)).handle(request)
    except CrawlError as error:
        log.error("oauth_store_unavailable", cause=error.message)
        return _error(
            503, "temporarily_unavailable", "The server cannot record the sign-in. Its log says why."
        )
    return response


def _error(status: int, code: str, description: str) -> Response:
    return JSONResponse({"error": code, "error_description": description}, status, _NO_STORE)
