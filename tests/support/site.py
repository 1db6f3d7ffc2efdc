"""A real web site on loopback whose pages each test defines."""

import asyncio
from contextlib import asynccontextmanager

from aiohttp import web

PROSE = (
    "The keeper climbs the tower each evening, trims the wick and writes the weather in the log. "
    "Ships that pass the headland rely on the light, so nothing about the routine is left to chance. "
    "In winter the supply boat comes only when the swell allows, and stores must last until it does."
)


def html(body, title="A page", head=""):
    return (
        f"<!doctype html><html lang='en'><head><title>{title}</title>{head}</head><body>{body}</body></html>"
    )


def article(title, extra="", links=()):
    """A complete static page, long enough to need no browser."""
    menu = "".join(f"<a href='{href}'>{href}</a> " for href in links)
    return html(
        f"<nav>{menu}</nav><main><article><h1>{title}</h1><p>{PROSE}</p>{extra}</article></main>", title
    )


class Site:
    def __init__(self):
        self.origin = ""
        self.port = 0
        self.requests = []
        self.peak_in_flight = 0
        self._in_flight = 0
        self._handlers = {}

    def url(self, path="/"):
        return self.origin + path

    @property
    def paths(self):
        """Every path asked for so far, with its query, as it was sent."""
        return [request.raw_path for request in self.requests]

    def handle(self, path, handler):
        """Serve `path` with an aiohttp handler. The path `*` catches the rest."""
        self._handlers[path] = handler
        return self.url(path)

    def page(self, path, body, content_type="text/html; charset=utf-8", status=200, headers=None, delay_s=0):
        data = body.encode() if isinstance(body, str) else body
        sent = {"Content-Type": content_type, **(headers or {})}

        async def handler(request):
            await asyncio.sleep(delay_s)
            return web.Response(body=data, status=status, headers=sent)

        return self.handle(path, handler)

    def any_page(self, links=(), delay_s=0):
        """Serve every other path with an article of its own."""

        async def handler(request):
            await asyncio.sleep(delay_s)
            return web.Response(text=article(f"Page {request.path}", links=links), content_type="text/html")

        self.handle("*", handler)

    def redirect(self, path, target, status=302, headers=None):
        return self.page(path, "", status=status, headers={"Location": target, **(headers or {})})

    async def _dispatch(self, request):
        self.requests.append(request)
        self._in_flight += 1
        self.peak_in_flight = max(self.peak_in_flight, self._in_flight)
        try:
            if handler := self._handlers.get(request.path) or self._handlers.get("*"):
                return await handler(request)
            return web.Response(status=404, text=article("Not found"), content_type="text/html")
        finally:
            self._in_flight -= 1


@asynccontextmanager
async def serve_site(host="127.0.0.1", ssl_context=None):
    site = Site()
    runner = web.ServerRunner(web.Server(site._dispatch, handler_cancellation=True), shutdown_timeout=0.05)
    await runner.setup()
    await web.TCPSite(runner, host, 0, ssl_context=ssl_context).start()
    site.port = runner.addresses[0][1]
    site.origin = f"{'https' if ssl_context else 'http'}://{host}:{site.port}"
    try:
        yield site
    finally:
        await runner.cleanup()
