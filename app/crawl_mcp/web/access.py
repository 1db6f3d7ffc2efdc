"""Who may call the server: the bearer token, and the Host and Origin checks."""

from collections.abc import Collection

from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from crawl_mcp.settings import Settings
from crawl_mcp.web.address import is_loopback, public_authority, public_origin, without_port
from crawl_mcp.web.oauth.routes import RESOURCE_METADATA_PATH
from crawl_mcp.web.oauth.tokens import Tokens

# What a client that signed in by OAuth may use: the tools, and the exports that their results name.
_CLIENT_PATHS = ("/mcp", "/jobs/")


class AccessControl:
    """Guards every path but `open_paths`, so that a new route is closed until someone opens it."""

    def __init__(
        self, app: ASGIApp, settings: Settings, tokens: Tokens | None, open_paths: Collection[str]
    ) -> None:
        self._app = app
        self._tokens = tokens
        self._open_paths = open_paths
        self._names = {without_port(name.lower()) for name in settings.server_names}
        self._origins = settings.allow_origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        guarded = scope["type"] == "http" and scope["path"] not in self._open_paths
        refusal = self._refusal(HTTPConnection(scope)) if guarded else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        host = request.headers.get("host", "").lower()
        name = without_port(host)
        # With no token, the Host check is what stops a web page from reaching us by DNS rebinding.
        if not self._tokens and not is_loopback(name) and name not in self._names:
            return _refuse(
                421,
                "This server has no token, so it answers only to loopback names. "
                "Set CRAWL_MCP_AUTH_TOKEN, or add this host name to CRAWL_MCP_SERVER_NAMES.",
            )
        if (origin := request.headers.get("origin")) and not self._trusts(origin.lower(), host):
            return _refuse(
                403, "Pages of this origin may not call the server. Add it to CRAWL_MCP_ALLOW_ORIGINS."
            )
        return _token_refusal(request, self._tokens) if self._tokens else None

    def _trusts(self, origin: str, host: str) -> bool:
        authority = origin.partition("://")[2]
        return authority == host or is_loopback(without_port(authority)) or origin in self._origins


def _token_refusal(request: HTTPConnection, tokens: Tokens) -> Response | None:
    scheme, _, sent = request.headers.get("authorization", "").partition(" ")
    sent = sent.strip() if scheme.lower() == "bearer" else ""
    if tokens.is_server_token(sent.encode("latin-1")):
        return None
    for_clients = request.scope["path"].startswith(_CLIENT_PATHS)
    if sent and for_clients and tokens.verify("access", sent, public_authority(request)):
        return None
    challenge = f'Bearer resource_metadata="{public_origin(request)}{RESOURCE_METADATA_PATH}/mcp"'
    message = "Send the server's token as `Authorization: Bearer <token>`, or sign in by OAuth."
    if sent:
        challenge += ', error="invalid_token"'
        message = f"The token is wrong or has expired. {message}"
    return _refuse(401, message, {"WWW-Authenticate": challenge})


def _refuse(status: int, message: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"error": message}, status, headers)
