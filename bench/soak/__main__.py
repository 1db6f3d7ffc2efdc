"""python -m bench.soak [failover] [restart] [mixed] [large]. Everything runs on loopback."""

import argparse
import asyncio
import json
import os
import sys
from functools import partial
from pathlib import Path

from bench.soak.failover import failover, restart
from bench.soak.large import large
from bench.soak.mixed import mixed

RUNS = {"failover": failover, "restart": restart, "mixed": mixed, "large": large}


def main() -> int:
    parser = argparse.ArgumentParser(prog="make soak")
    parser.add_argument("runs", nargs="*", help=f"any of {', '.join(RUNS)} (default: the first three)")
    parser.add_argument("--scale", type=float, default=1, help="part of the full size, for a trial")
    parser.add_argument(
        "--keep",
        type=Path,
        metavar="FOLDER",
        help="for large: store the job here in SQLite, or use the one here",
    )
    args = parser.parse_args()
    if unknown := set(args.runs) - RUNS.keys():
        parser.error(f"unknown run: {', '.join(unknown)}")
    # A developer's own settings must not point the servers at real services.
    for name in [
        name for name in os.environ if name.startswith("CRAWL_MCP_") and name != "CRAWL_MCP_BROWSER"
    ]:
        del os.environ[name]

    passed = True
    for name in args.runs or ["failover", "restart", "mixed"]:
        figures, checks = asyncio.run(
            (partial(large, kept=args.keep) if name == "large" else RUNS[name])(args.scale)
        )
        print(name, json.dumps(figures | {"load_average": round(os.getloadavg()[1], 1)}, indent=2))
        for claim, holds in checks.items():
            print("ok    " if holds else "FAILED", claim, flush=True)
        passed &= all(checks.values())
    return 0 if passed else 1


sys.exit(main())
