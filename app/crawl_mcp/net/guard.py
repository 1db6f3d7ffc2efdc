"""Which addresses may be contacted. Callers connect to exactly the addresses that the guard returns."""

import asyncio
import ipaddress
import re
import socket
from collections.abc import Iterable

from crawl_mcp.errors import CrawlError, ErrorCode
from crawl_mcp.urls import parse_allow_entry

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

_NAT64 = ipaddress.IPv6Network("64:ff9b::/96")
_IPV6_UNICAST = ipaddress.IPv6Network("2000::/3")
# Python versions disagree about the first four. The last is a cloud's host agent, inside public space.
_NEVER_PUBLIC = [
    ipaddress.ip_network(network)
    for network in ("192.0.0.0/24", "192.88.99.0/24", "2002::/16", "3fff::/20", "168.63.129.16/32")
]
_DOTTED_NAME = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)+")
_LOCAL_SUFFIXES = (".localhost", ".local", ".localdomain", ".internal", ".lan", ".home.arpa", ".svc")


def _unwrap(address: Address) -> Address:
    """The IPv4 address that an IPv6 address stands for, if it stands for one."""
    if isinstance(address, ipaddress.IPv6Address):
        if address in _NAT64:
            return ipaddress.IPv4Address(int(address) & 0xFFFFFFFF)
        return address.ipv4_mapped or address
    return address


def is_public(address: Address) -> bool:
    address = _unwrap(address)
    if address.version == 6 and address not in _IPV6_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in net for net in _NEVER_PUBLIC)


def parse_literal(host: str) -> Address | None:
    """The IP address that a host is, in any form that a socket accepts (`127.1`, `0x7f000001`)."""
    try:
        if ":" in host:
            return ipaddress.IPv6Address(host.strip("[]"))
        return ipaddress.IPv4Address(socket.inet_aton(host.rstrip(".")))
    except (OSError, ValueError):
        return None


def is_intranet_host(host: str) -> bool:
    """Whether a host's spelling alone shows that it is another machine of a private network."""
    if address := parse_literal(host):
        return not (is_public(address) or address.is_loopback)
    return _is_local_name(host) and host != "localhost"


def _is_local_name(host: str) -> bool:
    name = host.lower().rstrip(".")
    return name.endswith(_LOCAL_SUFFIXES) or not _DOTTED_NAME.fullmatch(name)


class AddressGuard:
    def __init__(self, allow_hosts: Iterable[str] = ()) -> None:
        entries = [parse_allow_entry(entry) for entry in allow_hosts]
        self._names = {entry for entry in entries if isinstance(entry, str)}
        self._networks = [entry for entry in entries if not isinstance(entry, str)]

    def allows_name(self, host: str) -> bool:
        return host.lower().rstrip(".") in self._names

    def permits(self, host: str, address: Address) -> bool:
        return (
            self.allows_name(host)
            or any(_unwrap(address) in network for network in self._networks)
            or is_public(address)
        )

    def check_literal(self, host: str) -> None:
        """Refuse a host that is itself a forbidden address. Names are checked when they are resolved."""
        if (address := parse_literal(host)) and not self.permits(host, address):
            raise _refusal(host)

    def check_unresolved(self, host: str) -> None:
        """For a name that someone else will look up: refuse one that can only be local."""
        if not self.allows_name(host) and _is_local_name(host):
            raise _refusal(host)

    async def resolve(self, host: str) -> list[Address]:
        """The addresses of a name or literal that may be dialled; at least one."""
        literal = parse_literal(host)
        addresses = [literal] if literal else await _look_up(host)
        if permitted := [address for address in addresses if self.permits(host, address)]:
            return permitted
        raise _refusal(host)


async def _look_up(host: str) -> list[Address]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, 0, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise CrawlError(
            ErrorCode.DNS_FAILED, f"The name {host} could not be resolved. Check the URL's spelling."
        ) from None
    return list(dict.fromkeys(ipaddress.ip_address(entry[4][0]) for entry in found))


def _refusal(host: str) -> CrawlError:
    return CrawlError(
        ErrorCode.BLOCKED_ADDRESS,
        f"{host} is a private or otherwise non-public address, so it was not contacted. "
        "The server's operator can open it with CRAWL_MCP_ALLOW_HOSTS.",
    )
