"""Runs one row. Contenders take turns, in an order that moves on by one in every round."""

import asyncio
from collections.abc import Iterator
from contextlib import AsyncExitStack, ExitStack, nullcontext
from dataclasses import dataclass, field

from bench.quality import contenders as extractors
from bench.quality.corpus import LabelledPage
from bench.quality.score import score
from bench.speed.contenders import PREDECESSOR, US, Contender, launch
from bench.speed.figures import Figures
from bench.speed.processes import Tree
from bench.speed.site import Site
from bench.speed.text import new_nonce
from bench.speed.versus.rows import Row, Trial

CALL_LIMIT_S = 120
# What a browser does after its reply must not be charged to the next contender's call, so each call waits
# for a spell in which the contenders use next to no CPU.
REST_S = 0.2
IDLE_CPU_S = 0.03
MAX_RESTS = 15


@dataclass
class Run:
    row: Row
    figures: dict[str, Figures]  # for each contender that takes part
    site: Site
    real: list[LabelledPage]
    python: str
    origin: str = ""
    _running: list[Tree] = field(default_factory=list)

    async def measure(self) -> None:
        self.origin = await self.site.open(self.row.latency_ms)
        if self.row.work is None:
            self._extraction()
        elif self.row.from_start:
            await self._from_start()
        elif self.row.by_memory:
            for name in self.figures:
                await self._warm([name])
        else:
            await self._warm(list(self.figures))

    def _turns(self, names: list[str]) -> Iterator[tuple[int, str]]:
        for round_ in range(self.row.rounds):
            first = round_ % max(len(names), 1)
            for name in names[first:] + names[:first]:
                if round_ < self.row.slow_rounds or not self._sleeps(name):
                    yield round_, name

    def _sleeps(self, name: str) -> bool:
        return name == PREDECESSOR and self.row.browser

    async def _rest(self) -> None:
        for _ in range(MAX_RESTS):
            before_s = sum(tree.cpu_s() for tree in self._running)
            await asyncio.sleep(REST_S)
            if sum(tree.cpu_s() for tree in self._running) - before_s < IDLE_CPU_S:
                return

    async def _trial(self, contender: Contender, figures: Figures, round_: int) -> None:
        assert self.row.work
        origin = await self.site.open(self.row.latency_ms) if self.row.new_origins else self.origin
        if self.row.browser:
            await self._rest()
        async with asyncio.timeout(CALL_LIMIT_S):
            await self.row.work(Trial(contender, figures, origin, self.real, round_))

    async def _warm(self, names: list[str]) -> None:
        """Watching memory slows a call, so it is done in an untimed first round, or where a call mostly sleeps."""
        async with AsyncExitStack() as stack:
            ready: dict[str, Contender] = {}
            for name in names:
                with self.figures[name].attempt():
                    ready[name] = await stack.enter_async_context(launch(name, self.python, self.row.browser))
            self._running = [contender.tree for contender in ready.values()]
            for name, contender in ready.items():
                with Figures().attempt(), contender.tree.watched():
                    if self._sleeps(name):  # It keeps no browser that could be warmed.
                        await contender.read(f"{self.origin}/{new_nonce()}/page-0")
                    else:
                        await self._trial(contender, Figures(), 0)

            await self._rest()
            cpu_before = {name: contender.tree.cpu_s() for name, contender in ready.items()}
            turns = list(self._turns(list(ready)))
            for round_, name in turns:
                figures, tree = self.figures[name], ready[name].tree
                watch = tree.watched(0.3 if self.row.by_memory else 0.05)
                with figures.attempt(), watch if self.row.by_memory or self._sleeps(name) else nullcontext():
                    await self._trial(ready[name], figures, round_)

            await self._rest()
            for name, contender in ready.items():
                calls = sum(whose == name for _, whose in turns)
                self.figures[name].cpu_ms = (contender.tree.cpu_s() - cpu_before[name]) * 1000 / calls
                contender.tree.weigh()
                self.figures[name].peak_mb = contender.tree.peak_mb

    async def _from_start(self) -> None:
        for name in self.figures:  # Untimed, so that the bytecode is cached.
            await self._start(name, Figures())
        for _, name in self._turns(list(self.figures)):
            await self._start(name, self.figures[name])

    async def _start(self, name: str, figures: Figures) -> None:
        with figures.attempt():
            async with AsyncExitStack() as stack:
                with figures.clock():
                    # With the browser on, as users start it.
                    contender = await stack.enter_async_context(launch(name, self.python, True, stdio=True))
                    await self._trial(contender, Figures(), 0)
                cpu_ms, so_far = contender.tree.cpu_s() * 1000, figures.cpu_ms or 0
                figures.cpu_ms = so_far + (cpu_ms - so_far) / len(figures.times_ms)
                contender.tree.weigh()
                figures.add_peak(contender.tree.peak_mb)

    def _extraction(self) -> None:
        with ExitStack() as stack:
            ready: dict[str, extractors.Contender] = {}
            for name, figures in self.figures.items():
                try:
                    ready[name] = (
                        extractors.ours()
                        if name == US
                        else stack.enter_context(extractors.peer(name, self.python))
                    )
                except SystemExit as refusal:
                    figures.failures.append(str(refusal))
            for round_, name in self._turns(list(ready)):
                page, figures = self.real[round_ % len(self.real)], self.figures[name]
                with figures.attempt():
                    markdown, cpu_s = ready[name](page, page.html())
                    figures.times_ms.append(cpu_s * 1000)
                    figures.qualities.append(score(page, markdown))
                    figures.cpu_ms = sum(figures.times_ms) / len(figures.times_ms)
