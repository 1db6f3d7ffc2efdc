"""Fits the shipped model, and one for each fold of sites that is trained without them."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from bench.quality.corpus import FOLDS
from crawl_mcp.extract.main_content.arrays import Ints
from crawl_mcp.extract.main_content.graph import graph_of
from crawl_mcp.extract.main_content.model import Model
from crawl_mcp.extract.main_content.names import stems_of
from training.batches import Sample
from training.examples import Example
from training.network import Trainer
from training.themes import THEMES

_MIN_SITES = 25


def fit_models(examples: list[list[Example]]) -> Iterator[tuple[int | None, Model]]:
    """Each model with the fold that it leaves out. The last leaves out none."""
    vocabulary = _choose_vocabulary([versions[0] for versions in examples])
    pages = [samples_of(versions, vocabulary) for versions in examples]
    trainer = Trainer([versions[0] for versions in pages], vocabulary)
    folds = [versions[0].source.fold for versions in examples]
    for left_out in (*range(FOLDS), None):
        chosen = [versions for versions, fold in zip(pages, folds, strict=True) if fold != left_out]
        yield left_out, Model(vocabulary, trainer.fit(chosen))


def samples_of(versions: list[Example], vocabulary: Ints) -> list[Sample]:
    return [Sample(graph_of(one.page, vocabulary), one.content, one.block_weights) for one in versions]


def _choose_vocabulary(examples: list[Example]) -> Ints:
    """The words that many sites use in their names. Rarer ones would only identify a site."""
    sites = defaultdict(set)
    for example in examples:
        for stem in np.unique(example.page.names.stems).tolist():
            sites[stem].add(example.source.site)
    common = [stem for stem, users in sites.items() if len(users) >= _MIN_SITES]
    return np.union1d(common, stems_of(list(THEMES))[0])
