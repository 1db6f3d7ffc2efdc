"""The operator's outbound proxy. Everything goes through it as a tunnel, plain HTTP included.

A tunnel can be asked for by address, so the proxy connects to exactly the address that the guard checked.
A forwarded request names the host, which the proxy would look up again.
"""

import socket

from pydantic import SecretStr
from yarl import URL

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.net.guard import AddressGuard, parse_literal

TUNNEL_TIMEOUT_S = 10
MAX_ADDRESSES_TRIED = 2

_SOCKS_NOT_ALLOWED = 2
_REMOTE_NAMES_ADVICE = "its operator can set CRAWL_MCP_PROXY_RESOLVES_NAMES"


class OutboundProxy:
    def __init__(self, url: SecretStr, guard: AddressGuard, resolves_names: bool = False) -> None:
        self._url = URL(url.get_secret_value())
        self._guard = guard
        self._resolves_names = resolves_names

    async def connect(self, host: str, port: int) -> socket.socket | None:
        """A tunnel, or None if the proxy could not reach the site. Raises CrawlError for a refusal."""
        for target in await self._targets(host):
            if tunnel := await self._tunnel(host, target, port):
                return tunnel
        return None

    async def _targets(self, host: str) -> list[str]:
        if not parse_literal(host) and (self._resolves_names or self._guard.allows_name(host)):
            self._guard.check_unresolved(host)
            return [host]
        try:
            addresses = await self._guard.resolve(host)
        except CrawlError as error:
            if error.code is not ErrorCode.DNS_FAILED:
                raise
            raise CrawlError(
                error.code,
                f"The name {host} could not be resolved, so it was not passed to the proxy. Check the URL's "
                f"spelling; if this server cannot resolve outside names, {_REMOTE_NAMES_ADVICE}.",
            ) from None
        # Many proxies have no IPv6.
        return [str(address) for address in sorted(addresses, key=lambda a: a.version)[:MAX_ADDRESSES_TRIED]]

    async def _tunnel(self, host: str, target: str, port: int) -> socket.socket | None:
        from python_socks import ProxyConnectionError, ProxyError, ProxyType
        from python_socks.async_.asyncio import Proxy

        url = self._url
        kind = ProxyType.HTTP if url.scheme == "http" else ProxyType.SOCKS5
        proxy = Proxy(kind, url.host or "", url.port or 0, url.user, url.password, rdns=True)
        # No cause is chained: the library's errors may quote the proxy's address and credentials.
        try:
            return await proxy.connect(target, port, TUNNEL_TIMEOUT_S)
        except ProxyConnectionError:
            raise _failure("could not be reached. Its operator should check CRAWL_MCP_PROXY.") from None
        except OSError:
            return None
        except (ProxyError, ValueError) as error:
            code = getattr(error, "error_code", None)
        if code in (None, 401, 407):
            raise _failure(
                "refused the server's credentials, or is another kind of proxy. "
                "Its operator should check CRAWL_MCP_PROXY."
            )
        if code != _SOCKS_NOT_ALLOWED and not 400 <= code < 500:
            return None
        if port != 443:
            advice = "Try the site's https:// URL, or have the proxy allow tunnels (CONNECT) to that port."
        elif target != host:
            advice = f"If it allows sites only by name, {_REMOTE_NAMES_ADVICE}."
        else:
            advice = "Try another source."
        raise _failure(f"refused a tunnel to {host} on port {port}. {advice}")


def _failure(what: str) -> CrawlError:
    return CrawlError(ErrorCode.PROXY_FAILED, f"The server's outbound proxy {what}")
