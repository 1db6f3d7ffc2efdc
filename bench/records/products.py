"""Scores `product` on Zyte's product benchmark (scrapinghub/product-extraction-benchmark, MIT)."""

import gzip
import json
import zlib
from collections import Counter
from decimal import Decimal
from pathlib import Path

from bench.quality.corpus import LabelledPage
from bench.records.reading import records_of

FIELDS = ("price", "sku", "availability")


def score_products(clone: Path, part: str, show_errors: bool) -> None:
    """About a sixth of the sites, chosen by a hash of their names, is held out from tuning."""
    labels = json.loads((clone / "dataset/ground-truth.json").read_bytes())
    counts = {field: Counter() for field in FIELDS}
    pages = 0
    for name, label in labels.items():
        path = clone / "dataset/html" / f"{name}.html.gz"
        is_held_out = zlib.crc32(LabelledPage("", "", label["url"], path).site.encode()) % 6 == 0
        if part != "all" and is_held_out != (part == "held-out"):
            continue
        pages += 1
        rows = records_of(gzip.decompress(path.read_bytes()).decode(), label["url"], "product").rows
        for field in FIELDS:
            found, wanted = rows[0].get(field) if rows else None, label.get(field, [])
            same = Decimal if field == "price" else str.strip
            is_right = found is not None and same(found) in map(same, wanted)
            counts[field].update(
                right=is_right, wrong=found is not None and not is_right, missed=bool(wanted) and not is_right
            )
            if show_errors and not is_right and (found or wanted):
                print(f"{name[:4]} {label['url'][:60]} {field}: {found!r}, labelled {wanted}")
    for field, count in counts.items():
        f1 = 2 * count["right"] / (2 * count["right"] + count["wrong"] + count["missed"])
        print(f"{field:13} F1 {f1:.3f} on {pages} pages  {dict(count)}")
