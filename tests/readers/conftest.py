"""GitHub, Stack Exchange and YouTube on loopback, reached through the server's proxy setting.

Each test gives its replies in the shapes that the service documents. None was recorded from a live one.
"""

import json
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from tests.support.remote import serve_remote_hosts
from tests.support.server import serve
from tests.support.site import article

ORDINARY_HOSTS = ("github.com", "stackoverflow.com", "youtu.be")


class Services:
    def __init__(self):
        self.replies = {}
        self.requests = []

    def reply(self, address, body, status=200, headers=None, content_type="text/plain"):
        """`address` is a host and a path. `body` is text, bytes, a value for JSON, or a handler."""
        if isinstance(body, dict | list):
            body, content_type = json.dumps(body), "application/json"

        async def handler(request):
            return web.Response(body=body, status=status, headers=headers, content_type=content_type)

        self.replies[address] = body if callable(body) else handler

    def asked(self, host):
        return [request for request in self.requests if request.host == host]

    async def dispatch(self, request):
        self.requests.append(request)
        if handler := self.replies.get(request.host + request.path):
            return await handler(request)
        if request.host in ORDINARY_HOSTS:
            return web.Response(text=article("The ordinary page"), content_type="text/html")
        return web.json_response({"message": "Not Found"}, status=404)


@pytest.fixture(scope="module")
async def running():
    services = Services()
    async with serve_remote_hosts(services.dispatch) as remote:

        @asynccontextmanager
        async def start(**settings):
            chosen = {"proxy": remote.proxy_url, "proxy_resolves_names": True, "browser": "off"}
            async with serve(**chosen, extract_workers=1, **settings) as server:
                yield server

        async with start(cache_mb=0) as server:
            yield services, server, start


@pytest.fixture
def services(running):
    running[0].replies.clear()
    running[0].requests.clear()
    return running[0]


@pytest.fixture
def server(running):
    return running[1]


@pytest.fixture
async def own_server(running):
    """With a cache, and with quotas that no other test shares."""
    async with running[2]() as server:
        yield server
