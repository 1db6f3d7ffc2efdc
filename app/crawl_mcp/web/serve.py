"""Runs the app under uvicorn."""

import asyncio
import errno
import math
import secrets
import signal
import socket
import sys
from contextlib import suppress
from types import FrameType

import structlog
import uvicorn
from pydantic import SecretStr
from sse_starlette.sse import AppStatus

from crawl_mcp.settings import Settings
from crawl_mcp.web.address import is_loopback
from crawl_mcp.web.app import build_app

log = structlog.get_logger()

OPEN_FILES = 10_000
# How long the port stays open after a stop signal while calls finish, so that /readyz can report `draining`.
UNREADY_S = 3


class _DrainingServer(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Unlike uvicorn's, this does not raise the signal again afterwards, so a clean stop exits with 0."""
        self.force_exit = self.should_exit and sig == signal.SIGINT
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        admission = self.lifespan.state["services"].admission
        if admission.in_flight:
            log.info("draining", calls=admission.in_flight)
        with suppress(TimeoutError):
            async with asyncio.timeout(UNREADY_S):
                await admission.drain()
        await super().shutdown(sockets)


def with_token_if_exposed(settings: Settings) -> Settings:
    if settings.auth_token or settings.auth == "none" or is_loopback(settings.host):
        return settings
    token = secrets.token_urlsafe(32)
    print(
        f"No CRAWL_MCP_AUTH_TOKEN is set, so this run uses a token of its own. Clients must send\n"
        f"  Authorization: Bearer {token}",
        file=sys.stderr,
        flush=True,
    )
    return settings.model_copy(update={"auth_token": SecretStr(token)})


def build_http_server(settings: Settings) -> uvicorn.Server:
    # Otherwise sse-starlette closes every event stream at the stop signal, which loses the replies of running calls.
    AppStatus.enable_automatic_graceful_drain = False
    return _DrainingServer(
        uvicorn.Config(
            build_app(settings),
            host=settings.host,
            port=settings.port,
            lifespan="on",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            # Longer than load balancers keep an idle connection, so that they are the ones to close it.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=math.ceil(settings.deadline_s) + 2,
        )
    )


async def serve_http(settings: Settings) -> None:
    _allow_many_sockets()
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    try:
        listener = _listen(settings.host, settings.port)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            cause = "the port is already in use. Stop what is using it, or choose another with --port."
        else:
            cause = f"{str(error.strerror).partition(' (')[0]}. Check --host and --port."
        raise SystemExit(f"crawl-mcp: cannot listen on {host}:{settings.port}: {cause}") from None
    with listener:
        server = build_http_server(with_token_if_exposed(settings))
        log.info("serving", url=f"http://{host}:{listener.getsockname()[1]}/mcp")
        await server.serve([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _allow_many_sockets() -> None:
    """The usual allowance of 1,024 open files is less than a busy server's connections."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, OPEN_FILES)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
