"""Runs the cases over one way in."""

import asyncio
import os
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from bench.speed.figures import Figures
from bench.speed.servers import OUR_COMMAND, our_settings, over_http, over_stdio
from bench.speed.site import run_site
from bench.speed.text import new_nonce
from bench.speed.wide.cases import SEARXNG, Case
from bench.speed.wide.trial import Stage, Trial, Work
from tests.support.engines import mock_engines
from tests.support.llm import serve_llm
from tests.support.searxng import mock_searxng

CALL_LIMIT_S = 90
ENOUGH_MS = 1000  # a slow case is not repeated past this


@dataclass(frozen=True)
class Lane:
    door: str  # http, stdio or cli
    latency_ms: int

    def __str__(self) -> str:
        return f"{self.door}+{self.latency_ms}" if self.latency_ms else self.door


@dataclass(frozen=True)
class Outcome:
    key: str
    case: Case
    lane: Lane
    by_size: dict[int, Figures]


@asynccontextmanager
async def set_stage() -> AsyncIterator[Stage]:
    async with run_site() as site, mock_engines() as engines, mock_searxng() as searxng, serve_llm() as llm:
        with tempfile.TemporaryDirectory() as folder:
            env = our_settings(download_dir=folder, **llm.settings)
            env |= {name: os.environ[name] for name in ("DDGS_PROXY", "SSL_CERT_FILE")}
            yield Stage(site, engines, searxng, llm, Path(folder), env)


@dataclass(frozen=True)
class Run:
    stage: Stage
    lane: Lane
    rounds: int
    usual_only: bool

    async def measure(self, cases: dict[str, Case]) -> list[Outcome]:
        outcomes = [
            Outcome(
                key, case, self.lane, {size: Figures() for size in case.sizes[: 1 if self.usual_only else 2]}
            )
            for key, case in cases.items()
            if not case.needs_server or self.lane.door != "cli"
        ]
        for group, members in groupby(outcomes, lambda outcome: outcome.case.group):
            started = time.monotonic()
            await self._group(group, list(members))
            print(f"{self.lane} {group}: {time.monotonic() - started:.0f} s", file=sys.stderr)
        return outcomes

    async def _group(self, group: str, outcomes: list[Outcome]) -> None:
        env = dict(self.stage.env) | our_settings()
        if group == SEARXNG:
            env |= our_settings(searxng_url=self.stage.searxng.url, search_backends="searxng")
        async with AsyncExitStack() as stack:
            start, server = Figures(), None
            if self.lane.door != "cli":
                with start.attempt():
                    connect = over_http if self.lane.door == "http" else over_stdio
                    server = await stack.enter_async_context(connect("wide", [OUR_COMMAND], env))
            blank = Trial(replace(self.stage, env=env), server, start, 0, self.lane.latency_ms, "", {})
            # One size after the other, so that a case finds the site that the one before it left.
            for place in (0, 1):
                for outcome in outcomes:
                    for size, figures in list(outcome.by_size.items())[place : place + 1]:
                        figures.failures += start.failures
                        if not start.failures:
                            await self._size(outcome.case, replace(blank, figures=figures, size=size))

    async def _size(self, case: Case, trial: Trial) -> None:
        work = case.work if trial.server else case.command or case.work
        if trial.server and trial.size == case.sizes[0]:  # Untimed, to load what is loaded on first use.
            size = max(trial.size // 10, min(trial.size, 2))
            await _attempt(case.warm_up or work, replace(trial, figures=Figures(), size=size, latency_ms=0))
        for _ in range(self.rounds if trial.server and case.repeats else 1):
            await _attempt(work, trial)
            if trial.figures.failures or sum(trial.figures.times_ms) > ENOUGH_MS:
                break


async def _attempt(work: Work, trial: Trial) -> None:
    """On a new origin, and with URLs that no cache has seen."""
    trial = replace(trial, origin=await trial.stage.site.open(trial.latency_ms), nonce=new_nonce())
    if server := trial.server:
        server.tree.peak_mb = 0
    with trial.figures.attempt(), server.tree.watched() if server else nullcontext():
        async with asyncio.timeout(CALL_LIMIT_S):
            await work(trial)
    if server:
        trial.figures.add_peak(server.tree.peak_mb)
