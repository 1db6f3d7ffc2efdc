"""The loopback site, in a process of its own. /NONCE/KIND-N is a URL and a body that no cache has seen."""

import asyncio
import mimetypes
import random
import re
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from aiohttp import web

from bench.quality.corpus import LabelledPage, read_corpus
from bench.speed import pages
from bench.speed.apps.building import BUILT
from bench.speed.apps.content import DATA
from bench.speed.lines import answer_lines
from bench.speed.processes import LineProcess, line_process
from bench.speed.text import BLANK

# From Debian's postgresql-doc-15.
MANUAL = Path("/usr/share/doc/postgresql-doc-15/html")
# Real pages name real hosts. Should a browser open one all the same, it may run and load nothing.
_INERT = {"Content-Security-Policy": "sandbox; default-src 'none'"}


@dataclass(frozen=True)
class Site:
    process: LineProcess

    async def open(self, latency_ms: int = 0, sitemap_urls: int = 0) -> str:
        """A new origin, of which no robots.txt, sitemap or connection has been kept."""
        return str(await self.process.ask(do="open", latency_ms=latency_ms, sitemap_urls=sitemap_urls))

    async def build(self, name: str) -> None:
        """Has a large body made before the clock starts."""
        await self.process.ask(do="build", name=name)

    async def load(self, corpus: Path, count: int) -> list[LabelledPage]:
        """Serves a seeded sample of the corpus as real-0, real-1 and so on."""
        sample = random.Random(0).sample(read_corpus(corpus), count)
        # With no http-equiv, there is no meta refresh to follow.
        bodies = [re.sub("(?i)http-equiv", "data-equiv", page.html()) for page in sample]
        await self.process.ask(do="load", bodies=bodies)
        return sample


@asynccontextmanager
async def run_site() -> AsyncIterator[Site]:
    async with line_process("site", [sys.executable, "-m", __name__]) as process:
        yield Site(process)


class _Server:
    def __init__(self) -> None:
        self._real: list[bytes] = []

    async def open(self, latency_ms: int, sitemap_urls: int) -> str:
        files: dict[str, tuple[str, str]] = {"/robots.txt": ("text/plain", "User-agent: *\nAllow: /\n")}
        runner = web.ServerRunner(web.Server(partial(self._serve, latency_ms, files), access_log=None))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        origin = f"http://127.0.0.1:{runner.addresses[0][1]}"
        if sitemap_urls:
            files["/sitemap.xml"] = ("application/xml", pages.sitemap(f"{origin}/listed", sitemap_urls))
        return origin

    async def build(self, name: str) -> None:
        _body(name)

    async def load(self, bodies: list[str]) -> None:
        self._real = [f"{body}<!-- {BLANK} -->".encode() for body in bodies]

    async def _serve(
        self, latency_ms: int, files: dict[str, tuple[str, str]], request: web.BaseRequest
    ) -> web.Response:
        nonce, _, name = request.path[1:].partition("/")
        await asyncio.sleep((latency_ms + (pages.LATE_MS if name == "held" else 0)) / 1000)
        if file := files.get(request.path):
            return web.Response(content_type=file[0], text=file[1])
        if name.startswith("manual/"):
            page = _manual().get(name.removeprefix("manual/"))
            return (
                web.Response(body=page, headers={"Content-Type": pages.HTML})
                if page
                else web.Response(status=404)
            )
        if name.startswith("real-"):
            media_type, body, headers = pages.HTML, self._real[int(name.removeprefix("real-"))], _INERT
        elif name.startswith("apps/") and (found := _app_file(name.removeprefix("apps/"))):
            (media_type, body), headers = found, {}
        elif name.partition("-")[0] in pages.BODIES:
            media_type, body = _body(name)
            # A site's pages share their assets, as on a real one.
            headers = (
                {"Cache-Control": "max-age=600"}
                if "fresh" in request.query or media_type != pages.HTML
                else {}
            )
        else:
            return web.Response(status=404)
        stamped = body.replace(BLANK.encode(), nonce.encode())
        return web.Response(body=stamped, headers={"Content-Type": media_type, **headers})


@cache
def _manual() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in MANUAL.glob("*.html")}


@cache
def _app_file(name: str) -> tuple[str, bytes] | None:
    path, media_type = BUILT / name, f"{mimetypes.guess_type(name)[0] or 'text/plain'}; charset=utf-8"
    if name in DATA:
        return media_type, DATA[name]().encode()
    return (
        (media_type, path.read_bytes()) if path.resolve().is_relative_to(BUILT) and path.is_file() else None
    )


@cache
def _body(name: str) -> tuple[str, bytes]:
    kind, _, number = name.partition("-")
    media_type, build = pages.BODIES[kind]
    body = build(int(number or 0))
    return media_type, body.encode() if isinstance(body, str) else body


if __name__ == "__main__":
    asyncio.run(answer_lines(_Server()))
