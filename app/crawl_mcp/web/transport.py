"""The SDK's streamable-HTTP transport, replying in the form that a request accepts."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mcp.server.lowlevel import Server
from mcp.server.streamable_http import check_accept_headers
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from crawl_mcp.services import Services

# Room for a background batch of 100,000 URLs.
MAX_REQUEST_BYTES = 16 * 2**20


class McpEndpoint:
    @asynccontextmanager
    async def serving(self, server: Server[Services]) -> AsyncIterator[None]:
        # Stateless, so that any replica answers any call and a bare curl needs no handshake.
        # AccessControl makes the Host and Origin checks, for this route and the others alike.
        self._events, self._json = (
            StreamableHTTPSessionManager(
                server, stateless=True, json_response=as_json, max_request_body_size=MAX_REQUEST_BYTES
            )
            for as_json in (False, True)
        )
        async with self._events.run(), self._json.run():
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = MutableHeaders(scope=scope)
        # In HTTP, a request with no Accept header accepts anything. The SDK would answer it with 406.
        if not headers.get("accept"):
            headers["accept"] = "*/*"
        _, accepts_events = check_accept_headers(Request(scope))
        await (self._events if accepts_events else self._json).handle_request(scope, receive, send)
