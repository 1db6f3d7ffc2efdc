"""Sets each row's figures against its targets."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from bench.speed.contenders import US
from bench.speed.figures import Figures, failure_line, number, table
from bench.speed.versus.rows import MOST_MISSES, Row

_HEAD = (
    *("Work", "Contender", "Right calls", "Median ms", "p95 ms", "CPU ms", "PSS MB", "F1 or share of text"),
    *("Our lead", "Target", "Result"),
)
_NOTES = (
    "Our lead is the peer's median over ours; for peak memory, its PSS over ours. CPU (a call's mean) and PSS "
    "cover the whole process tree. `predecessor` is crawl-mcp 0.2.0. `crawl4ai` is the library with a warm "
    "browser, no delays and the selector to wait for; on real pages it uses plain HTTP and its pruning filter. "
    "On a real app's virtual list it is also told what to scroll. "
    "`crawl4ai-idle` is told nothing, so it waits for the network to idle and scrolls. `mcp-server-fetch` "
    "runs over stdio, without Node or robots.txt. `scrapy` is a warm Scrapy with trafilatura, writing JSON Lines. "
    "`crawl-mcp-call` is this server doing a job's crawl within one call. "
    "The F1 of served pages counts only those that our model "
    "was not trained on; that of extraction counts all, cross-validated. Real pages are read with no browser, "
    "so some hold no text for anyone."
)


@dataclass(frozen=True)
class Verdict:
    lead: float | None
    target: float | None
    result: str


def judge(row: Row, figures: Mapping[str, Figures], peer: str) -> Verdict:
    target, ours, theirs = row.targets[peer], figures.get(US), figures[peer]
    if ours is None:
        return Verdict(None, target, "")
    our_cost, their_cost = (each.peak_mb if row.by_memory else each.median_ms for each in (ours, theirs))
    if has_failed(row, ours) or not our_cost:
        return Verdict(None, target, "**failed**")
    if not theirs.times_ms or not their_cost:
        return Verdict(None, target, "peer failed")
    lead, our_quality, their_quality = their_cost / our_cost, ours.quality or 0, theirs.quality or 0
    if our_quality < their_quality:
        return Verdict(lead, target, "**lost** on content")
    if lead < min(target or 1, 1):
        waited_for_more = not row.real and our_quality > their_quality
        return Verdict(lead, target, "**lost** on time, with more text" if waited_for_more else "**lost**")
    return Verdict(lead, target, "ahead" if target is None else "met" if lead >= target else "**missed**")


def has_failed(row: Row, figures: Figures) -> bool:
    return len(figures.failures) > (len(figures.times_ms) * MOST_MISSES if row.real else 0)


def sections(results: list[tuple[Row, dict[str, Figures]]]) -> list[str]:
    failures = [
        failure_line(f"{row.title}, {name}", each)
        for row, figures in results
        for name, each in figures.items()
        if each.failures
    ]
    lines = (line for row, figures in results for line in _lines(row, figures))
    return [table(_HEAD, lines), _NOTES, "\n".join(failures)]


def _lines(row: Row, figures: Mapping[str, Figures]) -> Iterator[list[str]]:
    for place, (name, each) in enumerate(figures.items()):
        own_result = "**failed**" if has_failed(row, each) else ""
        verdict = Verdict(None, None, own_result) if name == US else judge(row, figures, name)
        rate = f" ({row.pages * 1000 / each.median_ms:.0f} pages/s)" if row.pages and each.median_ms else ""
        yield [
            "" if place else row.title,
            name,
            f"{len(each.times_ms)}/{len(each.times_ms) + len(each.failures)}",
            number(each.median_ms) + rate,
            *map(number, (each.p95_ms, each.cpu_ms, each.peak_mb)),
            "" if each.quality is None else f"{each.quality:.3f}" if row.real else f"{each.quality:.0%}",
            "" if verdict.lead is None else f"{verdict.lead:.2f}x",
            "" if verdict.target is None else f"{verdict.target:g}x",
            verdict.result,
        ]
