"""Trains the shipped weights, and the cross-validation weights that `bench.quality` scores with."""

import argparse
import os
from pathlib import Path

# One thread makes a run repeatable. The libraries read these as they load.
os.environ |= {"OPENBLAS_NUM_THREADS": "1", "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false"}

from bench.quality.corpus import FOLD_WEIGHTS, read_corpus
from crawl_mcp.extract.main_content.model import WEIGHTS
from training.examples import cached_examples
from training.fit import fit_models


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds the labelled sets")
    examples = cached_examples([page for page in read_corpus(parser.parse_args().corpus) if page.text])
    FOLD_WEIGHTS.mkdir(parents=True, exist_ok=True)
    for fold, model in fit_models(examples):
        path = WEIGHTS if fold is None else FOLD_WEIGHTS / f"{fold}.npz"
        model.save(path)
        print(f"{path}: {path.stat().st_size:,} bytes", flush=True)


main()
