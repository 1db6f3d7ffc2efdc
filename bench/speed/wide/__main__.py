"""Times every tool and option at two sizes, over HTTP, stdio and the command line, and prints a Markdown table."""

import argparse
import asyncio
import sys
from contextlib import suppress
from pathlib import Path

from bench.speed.figures import Figures, failure_line, number, publish, table
from bench.speed.processes import WORK
from bench.speed.wide.cases import CASES
from bench.speed.wide.running import Lane, Outcome, Run, set_stage

_LANES = {
    str(lane): lane for lane in (Lane(door, ms) for ms in (0, 100) for door in ("http", "stdio", "cli"))
}
# A large crawl with latency mostly waits, and waits alike however it was asked for.
_USUAL_ONLY = ("stdio+100", "cli+100")
# Ten times the input may cost ten times as much. The rest is room for the noise of a single run.
_MOST_GROWTH = 12
_HEAD = (
    "Case",
    "Over",
    "Size",
    "Median ms",
    "p95 ms",
    "PSS MB",
    "10x: ms",
    "10x: PSS MB",
    "Growth: time, PSS",
    "Result",
)
_NOTES = (
    "+100 is 100 ms of latency at the site and the search engines. Search engines and the LLM are wire mocks. "
    "PSS is the sampled peak of the whole process tree. The command line's times include its start, and it "
    "lacks the cases that need a process which stays between calls."
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.speed.wide", description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument(
        "--over", nargs="+", choices=_LANES, help="default: all, and of those with latency only http at 10x"
    )
    parser.add_argument("--rounds", type=int, default=3, help="most timed calls of a case at one size")
    parser.add_argument("--usual", action="store_true", help="leave out the large size")
    parser.add_argument("--out", type=Path, default=WORK / "wide", help="where the .md and .json go")
    arguments = parser.parse_args()
    outcomes: list[Outcome] = []
    # After Ctrl-C, the lanes that had ended are still reported.
    with suppress(KeyboardInterrupt):
        asyncio.run(_run(arguments, outcomes))
    if not outcomes:
        parser.error("no case was run")
    sys.exit(_report(sorted(outcomes, key=lambda outcome: list(CASES).index(outcome.key)), arguments.out))


async def _run(arguments: argparse.Namespace, outcomes: list[Outcome]) -> None:
    cases = {key: case for key, case in CASES.items() if key in arguments.cases}
    async with set_stage() as stage:
        for name in arguments.over or _LANES:
            usual_only = arguments.usual or (not arguments.over and name in _USUAL_ONLY)
            outcomes += await Run(stage, _LANES[name], arguments.rounds, usual_only).measure(cases)


def _report(outcomes: list[Outcome], out: Path) -> bool:
    """Returns whether any case failed."""
    failures = [
        failure_line(f"{outcome.key}, {outcome.lane}, size {size:,}", figures)
        for outcome in outcomes
        for size, figures in outcome.by_size.items()
        if figures.failures
    ]
    data = [
        {"case": outcome.key, "over": str(outcome.lane), "size": size, **figures.as_json()}
        for outcome in outcomes
        for size, figures in outcome.by_size.items()
    ]
    publish(out, [table(_HEAD, map(_line, outcomes)), _NOTES, "\n".join(failures)], {"cases": data})
    return bool(failures)


def _line(outcome: Outcome) -> list[str]:
    case, (usual, large, *_) = outcome.case, (*outcome.by_size.values(), Figures())
    pairs = ((large.median_ms, usual.median_ms), (large.peak_mb, usual.peak_mb))
    growth = [after / before for after, before in pairs if after and before]
    if usual.failures or large.failures:
        result, growth = "**failed**", []
    elif max(growth, default=0) > _MOST_GROWTH:
        result = "**outgrows its input**"
    elif case.p95_limit_ms and (usual.p95_ms or 0) > (limit := case.p95_limit_ms + outcome.lane.latency_ms):
        result = f"**p95 over {limit} ms**"
    else:
        result = "ok"
    return [
        case.title,
        str(outcome.lane),
        f"{case.usual:,}" if case.usual else "",
        *map(number, (usual.median_ms, usual.p95_ms, usual.peak_mb, large.median_ms, large.peak_mb)),
        ", ".join(f"{factor:.1f}x" for factor in growth),
        result,
    ]


main()
