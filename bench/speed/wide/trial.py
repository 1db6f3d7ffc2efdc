"""What a case is given to work with."""

import json
from base64 import b64decode
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mcp.types import ImageContent

from bench.speed.figures import Figures
from bench.speed.processes import WORK, Tree, spawn
from bench.speed.servers import OUR_COMMAND, Server, text_of
from bench.speed.site import Site
from bench.speed.text import new_nonce, require


@dataclass(frozen=True)
class Stage:
    """The remote services are the tests' wire mocks."""

    site: Site
    engines: Any
    searxng: Any
    llm: Any
    folder: Path
    env: Mapping[str, str]


@dataclass
class Trial:
    stage: Stage
    server: Server | None  # None for the command line
    figures: Figures
    size: int
    latency_ms: int
    origin: str
    left: dict[tuple[str, int], tuple[str, str]]  # origins and nonces, by name and size
    nonce: str = field(default_factory=new_nonce)

    def url(self, name: str) -> str:
        return f"{self.origin}/{self.nonce}/{name}"

    def urls(self, kind: str) -> list[str]:
        return [self.url(f"{kind}-{number}") for number in range(self.size)]

    async def document(self, kind: str) -> str:
        await self.stage.site.build(f"{kind}-{self.size}")
        return self.url(f"{kind}-{self.size}")

    async def call(self, tool: str, **arguments: object) -> Any:
        if self.server:
            return await self.server.call(tool, **arguments)
        return json.loads(await self.command("call", tool, json.dumps(arguments)))

    async def timed(self, tool: str, **arguments: object) -> Any:
        with self.figures.clock():
            return await self.call(tool, **arguments)

    async def timed_with_images(self, tool: str, **arguments: object) -> tuple[Any, list[bytes]]:
        with self.figures.clock():
            if not self.server:
                folder = self.stage.folder / self.nonce
                output = await self.command("call", tool, json.dumps(arguments), "--out", str(folder))
                return json.loads(output), [path.read_bytes() for path in folder.glob("*")]
            result = await self.server.result(tool, **arguments)
        images = [b64decode(block.data) for block in result.content if isinstance(block, ImageContent)]
        return json.loads(text_of(result)), images

    async def command(self, *arguments: str, exit_code: int = 0) -> str:
        """Its output, as JSON."""
        async with spawn("command", [OUR_COMMAND, *arguments, "--json"], self.stage.env) as process:
            with (tree := Tree(process.pid)).watched():
                output, _ = await process.communicate()
        self.figures.add_peak(tree.peak_mb)
        complaint = (WORK / "command.log").read_text()[-200:] or output[:200]
        require(process.returncode == exit_code, f"Exit code {process.returncode}: {complaint!r}")
        return output.decode()

    async def once(self, name: str, prepare: "Work") -> "Trial":
        """This trial on the site that an earlier case of its group left under `name`, or else on a new one."""
        if (name, self.size) not in self.left:
            await prepare(replace(self, figures=Figures()))
        origin, nonce = self.left[name, self.size]
        return replace(self, origin=origin, nonce=nonce)

    def leave(self, name: str) -> None:
        self.left[name, self.size] = self.origin, self.nonce


Work = Callable[[Trial], Awaitable[None]]
