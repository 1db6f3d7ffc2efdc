"""Prints F1 by set and page type, and CPU time, for crawl-mcp and its peers."""

import argparse
import gc
import os
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean, median

# As in the server's workers. NumPy reads this as it loads.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

from bench.quality.contenders import PACKAGES, Contender, ours, peer
from bench.quality.corpus import LabelledPage, read_corpus
from bench.quality.score import loses_text, score

_US = "crawl-mcp"
# For each contender, a figure for each page.
_Columns = dict[str, list[float]]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.quality", description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds the labelled sets")
    parser.add_argument("--peers", nargs="*", choices=PACKAGES, default=list(PACKAGES))
    parser.add_argument("--python", default="3.12", help="for the peers; rs-trafilatura needs 3.12 or newer")
    parser.add_argument("--worst", type=int, default=0, metavar="N", help="list our N worst pages")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="read only every Nth page")
    arguments = parser.parse_args()
    pages = read_corpus(arguments.corpus)[:: arguments.every]
    with ExitStack() as stack:
        contenders = {_US: ours()}
        contenders |= {name: stack.enter_context(peer(name, arguments.python)) for name in arguments.peers}
        gc.freeze()
        scores, losses, times_ms = _run(pages, contenders)
    _print_table(pages, scores, losses, times_ms)
    for f1, page in sorted(zip(scores[_US], pages, strict=True), key=lambda pair: pair[0])[: arguments.worst]:
        print(f"{f1:.2f} {page.kind} {page.path} {page.url}")


def _run(pages: list[LabelledPage], contenders: dict[str, Contender]) -> tuple[_Columns, _Columns, _Columns]:
    """All take turns on each page, so that they share the machine's good and bad moments."""
    scores: _Columns = defaultdict(list)
    losses: _Columns = defaultdict(list)
    times_ms: _Columns = defaultdict(list)
    for page in pages:
        html = page.html()
        for name, extract in contenders.items():
            markdown, cpu_s = extract(page, html)
            scores[name].append(score(page, markdown))
            losses[name].append(page.corpus == "WCXB" and loses_text(page, markdown))
            times_ms[name].append(cpu_s * 1000)
    return scores, losses, times_ms


def _print_table(pages: list[LabelledPage], scores: _Columns, losses: _Columns, times_ms: _Columns) -> None:
    rows = defaultdict(list)
    for index, page in enumerate(pages):
        rows[page.corpus, ""].append(index)
        rows[page.corpus, page.kind].append(index)
    print(f"| F1 | Pages | {' | '.join(scores)} |\n|---|{'--:|' * (len(scores) + 1)}")
    for (corpus, kind), members in sorted(rows.items()):
        if not kind or members != rows[corpus, ""]:
            means = (f"{fmean(column[index] for index in members):.3f}" for column in scores.values())
            print(f"| {kind or f'**{corpus}**'} | {len(members)} | {' | '.join(means)} |")
    counts = (f"{sum(column):.0f}" for column in losses.values())
    print(f"| **WCXB pages that lose over a fifth** | {len(rows['WCXB', ''])} | {' | '.join(counts)} |")
    for name, average in (("mean", fmean), ("median", median)):
        features = (f"{average(column):.1f}" for column in times_ms.values())
        print(f"| **CPU ms a page, {name}** | {len(pages)} | {' | '.join(features)} |")


main()
