"""Serves the playground's files. They hold no data, so they need no token; the page calls `/mcp` for that."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

_STATIC = Path(__file__).parent / "static"
# Listed here because `mimetypes` on Windows may report a script as plain text.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    # A page's images are fetched by the server when asked for, and arrive inside a result.
    "img-src 'self' data:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    # After an upgrade, old modules must not mix with new ones.
    "Cache-Control": "no-cache",
}


def playground_routes() -> list[Route]:
    """One route for each file, so that no request's path ever reaches the file system."""
    return [_route(file) for file in sorted(_STATIC.rglob("*")) if file.suffix in _MEDIA_TYPES]


def _route(file: Path) -> Route:
    body = file.read_bytes()

    async def endpoint(request: Request) -> Response:
        return Response(body, headers=_HEADERS, media_type=_MEDIA_TYPES[file.suffix])

    name = file.relative_to(_STATIC).as_posix()
    return Route("/" if name == "index.html" else f"/playground/{name}", endpoint)
