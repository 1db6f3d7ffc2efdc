"""Measures extract_data. docs/accuracy.md says where the inputs come from."""

import argparse
import asyncio
from pathlib import Path

from bench.records.apps import check_apps
from bench.records.listings import show_listings, time_kinds
from bench.records.products import score_products

parser = argparse.ArgumentParser(prog="python -m bench.records", description=__doc__)
commands = parser.add_subparsers(dest="command", required=True)
products = commands.add_parser("products", help="F1 of price, sku and availability")
products.add_argument("clone", type=Path, help="a clone of scrapinghub/product-extraction-benchmark")
products.add_argument("--part", choices=["all", "tuning", "held-out"], default="all")
products.add_argument("--errors", action="store_true", help="list each wrong field")
for name, summary in (("items", "print the items of 47 listing pages"), ("speed", "CPU time of each kind")):
    commands.add_parser(name, help=summary).add_argument("corpus", type=Path, help="a folder that holds wcxb")
apps = commands.add_parser("apps", help="Django's admin, Gitea and ag-grid; needs Django installed")
apps.add_argument("gitea", help="the gitea program")
apps.add_argument("ag_grid", type=Path, help="ag-grid-community.min.js")
args = parser.parse_args()

if args.command == "products":
    score_products(args.clone, args.part, args.errors)
elif args.command == "apps":
    asyncio.run(check_apps(args.gitea, args.ag_grid))
else:
    (show_listings if args.command == "items" else time_kinds)(args.corpus)
