"""HTTP to the LLM provider. The operator chose its URL, so a private address is allowed."""

from typing import Any
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import aiohttp
from yarl import URL

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.llm.failures import LlmError, TransientError
from crawl_mcp.models import Response
from crawl_mcp.net.connectors import guarded_connector
from crawl_mcp.net.guard import AddressGuard
from crawl_mcp.net.proxy import OutboundProxy
from crawl_mcp.settings import Settings

_MAX_REPLY_BYTES = 10_000_000


class Transport:
    """A public provider is reached through CRAWL_MCP_PROXY. A local one is not, as the proxy could not reach it."""

    def __init__(self, settings: Settings, key: str) -> None:
        base = URL(settings.base_url)
        path = base.path.rstrip("/").removesuffix("/chat/completions")
        self.url = base.with_path(f"{path}/chat/completions", keep_query=True)
        self._headers = {"Authorization": f"Bearer {key}"}
        self._direct = _session(None, trust_env=True)
        self._proxied = None
        if settings.proxy and not proxy_bypass_environment(base.host or ""):
            # A guard with no exceptions refuses exactly the providers that are local.
            guard = AddressGuard()
            proxy = OutboundProxy(settings.proxy, guard, settings.proxy_resolves_names)
            self._proxied = _session(guarded_connector(guard, proxy), trust_env=False)

    async def post(self, request: dict[str, Any]) -> Response:
        if self._proxied:
            try:
                return await self._post(self._proxied, request)
            except LlmError:
                raise
            except CrawlError as error:
                if error.code is not ErrorCode.BLOCKED_ADDRESS:
                    raise TransientError(
                        f"The LLM provider could not be reached through CRAWL_MCP_PROXY. {error} "
                        "To bypass the proxy, add the provider's host to NO_PROXY."
                    ) from None
        return await self._post(self._direct, request)

    async def aclose(self) -> None:
        await self._direct.close()
        if self._proxied:
            await self._proxied.close()

    async def _post(self, session: aiohttp.ClientSession, request: dict[str, Any]) -> Response:
        body = bytearray()
        try:
            async with session.post(
                self.url, json=request, headers=self._headers, allow_redirects=False
            ) as reply:
                async for chunk in reply.content.iter_any():
                    body += chunk
                    if len(body) > _MAX_REPLY_BYTES:
                        raise LlmError("The LLM provider's reply is larger than the limit of 10 MB.")
        except aiohttp.ClientError as error:
            raise TransientError(
                f"The connection to the LLM provider failed ({type(error).__name__}). "
                "Check CRAWL_MCP_BASE_URL, and that the provider is up."
            ) from error
        headers = {name.lower(): value for name, value in reply.headers.items()}
        return Response(str(self.url), reply.status, headers, bytes(body))


def _session(connector: aiohttp.BaseConnector | None, *, trust_env: bool) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=connector,
        timeout=aiohttp.ClientTimeout(sock_connect=10),
        cookie_jar=aiohttp.DummyCookieJar(),
        trust_env=trust_env,
    )
