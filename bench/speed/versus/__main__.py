"""Times this server and its peers in one run, and prints a Markdown table."""

import argparse
import asyncio
import gc
import os
import sys
import time
from dataclasses import asdict, replace
from pathlib import Path

# For the extraction row, as in the server's workers. NumPy reads this as it loads.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

from bench.speed.apps.building import build_apps
from bench.speed.contenders import NAMES, OUR_CALL, US, install
from bench.speed.figures import Figures, publish
from bench.speed.processes import WORK
from bench.speed.site import run_site
from bench.speed.versus.report import has_failed, judge, sections
from bench.speed.versus.rows import APP_ROWS, REAL_PAGES, ROWS, Row
from bench.speed.versus.running import Run


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.speed.versus", description=__doc__)
    parser.add_argument("--corpus", type=Path, help="the folder that holds the labelled sets of real pages")
    parser.add_argument("--rows", nargs="+", choices=[*ROWS, "apps"], default=list(ROWS))
    parser.add_argument(
        "--peers", nargs="*", choices=NAMES[1:], default=NAMES[1:], help="name none for ours alone"
    )
    parser.add_argument("--rounds", type=int, help="in place of each row's own number")
    parser.add_argument(
        "--python", default="3.12", help="for new peer environments; the predecessor needs 3.12"
    )
    parser.add_argument("--out", type=Path, default=WORK / "versus", help="where the .md and .json go")
    arguments = parser.parse_args()
    keys = [key for name in arguments.rows for key in (APP_ROWS if name == "apps" else [name])]
    rows = {key: replace(ROWS[key], rounds=arguments.rounds or ROWS[key].rounds) for key in keys}
    if not arguments.corpus and (real := [key for key, row in rows.items() if row.real]):
        parser.error(f"give CORPUS=FOLDER for the rows {', '.join(real)}")
    for name in {name for row in rows.values() for name in row.targets} & set(arguments.peers) - {OUR_CALL}:
        install(name, arguments.python)
    if rows.keys() & APP_ROWS:
        build_apps()
    sys.exit(asyncio.run(_run(rows, arguments)))


async def _run(rows: dict[str, Row], arguments: argparse.Namespace) -> bool:
    """Whether any call of ours failed."""
    results, data = [], {}
    async with run_site() as site:
        real = await site.load(arguments.corpus, REAL_PAGES) if any(row.real for row in rows.values()) else []
        gc.freeze()
        for key, row in rows.items():
            figures = {name: Figures() for name in row.names if name in (US, *arguments.peers)}
            started, site_cpu_s = time.monotonic(), site.process.tree.cpu_s()
            await Run(row, figures, site, real, arguments.python).measure()
            wall_s, site_cpu_s = time.monotonic() - started, site.process.tree.cpu_s() - site_cpu_s
            print(f"{key}: {wall_s:.0f} s, of which the site worked {site_cpu_s:.2f} s", file=sys.stderr)
            results.append((row, figures))
            data[key] = {
                "figures": {name: each.as_json() for name, each in figures.items()},
                "verdicts": {name: asdict(judge(row, figures, name)) for name in figures if name != US},
                "site_cpu_s": site_cpu_s,
            }
    publish(arguments.out, sections(results), {"rows": data})
    return any(has_failed(row, figures[US]) for row, figures in results)


main()
