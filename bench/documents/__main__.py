"""Prints the F1 and CPU time of reading tables from PDF files, and of OCR."""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from statistics import fmean

# As in the server's workers. NumPy reads this as it loads.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

from bench.documents.corpus import LabelledPdf, debian_reference, icdar
from bench.documents.generated import generated
from bench.documents.scans import scans
from bench.documents.score import f1, markdown_tables, neighbours
from bench.quality.contenders import install
from bench.quality.corpus import WORK
from bench.quality.score import words
from crawl_mcp.extract.formats.pdf.reader import read_pdf
from crawl_mcp.models import ExtractOptions
from crawl_mcp.ocr.recognition import recognize_page

_PACKAGES = {"pymupdf4llm": ["pymupdf4llm"], "markitdown": ["markitdown[pdf]"]}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.documents", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    tables = commands.add_parser("tables")
    tables.add_argument(
        "--icdar", type=Path, help="a folder of ICDAR 2013 documents and their -str.xml files"
    )
    tables.add_argument(
        "--debian", action="store_true", help="the installed editions of the Debian Reference"
    )
    tables.add_argument(
        "--generated", type=int, metavar="SEED", help="40 tables each from TeX and LibreOffice"
    )
    tables.add_argument("--peers", nargs="*", choices=_PACKAGES, default=[])
    ocr = commands.add_parser("ocr")
    ocr.add_argument("files", type=Path, nargs="+", help="PDF files that have a text layer")
    ocr.add_argument("--pages", type=int, default=4, help="from each file")
    arguments = parser.parse_args()
    if arguments.command == "ocr":
        _print_ocr(arguments.files, arguments.pages)
        return
    files = list(icdar(arguments.icdar)) if arguments.icdar else []
    files += debian_reference() if arguments.debian else []
    files += generated(WORK / "tables", 40, arguments.generated) if arguments.generated is not None else []
    _print_tables(files, arguments.peers)


def _print_tables(files: list[LabelledPdf], peers: list[str]) -> None:
    print("| Set | Files | Reader | F1 | CPU s |\n|---|--:|---|--:|--:|")
    for corpus, group in groupby(files, lambda file: file.corpus):
        members = list(group)
        for name in ("crawl-mcp", *peers):
            texts, seconds = zip(*(_peer(name, members) if name in peers else _ours(members)), strict=True)
            found = (neighbours(markdown_tables(text)) for text in texts)
            score = fmean(
                f1(pairs, neighbours(file.tables)) for pairs, file in zip(found, members, strict=True)
            )
            print(f"| {corpus} | {len(members)} | {name} | {score:.3f} | {sum(seconds):.2f} |", flush=True)


def _ours(files: list[LabelledPdf]) -> Iterator[tuple[str, float]]:
    for file in files:
        started = time.process_time()
        yield read_pdf(file.path.read_bytes(), ExtractOptions()).markdown, time.process_time() - started


def _peer(name: str, files: list[LabelledPdf]) -> Iterator[tuple[str, float]]:
    command = [install(name, _PACKAGES[name], sys.executable), Path(__file__).with_name("peer.py"), name]
    output = subprocess.run([*command, *(file.path for file in files)], stdout=subprocess.PIPE, check=True)
    return map(json.loads, output.stdout.splitlines())


def _print_ocr(files: list[Path], count: int) -> None:
    print("| File | Pages | Word F1 | Worst page | CPU s a page |\n|---|--:|--:|--:|--:|")
    for path in files:
        scores, seconds, models = [], [], ""
        for data, truth in scans(path, count):
            started = time.process_time()
            page = recognize_page(data, True, 1, models)
            seconds.append(time.process_time() - started)
            text = "\n".join(line.text for line in page.lines).replace("\ufffe\n", "")
            scores.append(f1(Counter(words(text)), Counter(words(truth))))
            models = page.models
        print(
            f"| {path.name} | {count} | {fmean(scores):.3f} | {min(scores):.3f} | {fmean(seconds):.1f} |",
            flush=True,
        )


main()
