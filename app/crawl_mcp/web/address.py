"""The address at which a request reached the server. It is read from each request, so no setting names it."""

import ipaddress
import re

from starlette.requests import HTTPConnection

_PORT = re.compile(r":\d*$")


def without_port(authority: str) -> str:
    return _PORT.sub("", authority)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def public_authority(request: HTTPConnection) -> str:
    """The host, and the port unless it is a default one."""
    return re.sub(r":(80|443)$", "", request.url.netloc.lower())


def public_origin(request: HTTPConnection) -> str:
    authority = public_authority(request)
    scheme = request.headers.get("x-forwarded-proto", "").partition(",")[0].strip().lower()
    if scheme not in ("http", "https"):
        # Not every TLS proxy sends that header, but a name with no port is served by one.
        is_direct = is_loopback(authority) or authority != without_port(authority)
        scheme = "http" if is_direct else "https"
    return f"{scheme}://{authority}"
