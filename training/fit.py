"""Fits the shipped model, and one for each fold of sites that is trained without them."""

from collections.abc import Iterator

import numpy as np

from bench.quality.corpus import FOLDS
from crawl_mcp.extract.main_content.context import in_context, pooled_predictions, surroundings
from crawl_mcp.extract.main_content.model import FirstPass, Model
from training.examples import Example
from training.network import choose_vocabulary, fit_network
from training.trees import fit_forest

_FIRST_TREES = 300
_SECOND_TREES = 140


def fit_models(examples: list[Example]) -> Iterator[tuple[int | None, Model]]:
    """Each model with the fold that it leaves out. The last leaves out none."""
    around = [surroundings(example.features) for example in examples]
    features = [in_context(example.features, boxes) for example, boxes in zip(examples, around, strict=True)]
    members = {
        fold: [index for index, example in enumerate(examples) if example.page.fold != fold]
        for fold in (*range(FOLDS), None)
    }
    first = {}
    for fold, indices in members.items():
        chosen = [examples[index] for index in indices]
        vocabulary = choose_vocabulary(chosen)
        forest = fit_forest(chosen, [features[index] for index in indices], _FIRST_TREES)
        first[fold] = FirstPass(vocabulary, fit_network(chosen, vocabulary), forest)
        print(f"First pass {len(first)} of {len(members)}: {len(chosen):,} examples", flush=True)

    # The second pass must learn how far to trust the first on sites that the first has not seen.
    for index, example in enumerate(examples):
        log_odds = first[example.page.fold].log_odds(example.features, features[index])
        features[index] = np.vstack(
            [features[index], pooled_predictions(example.features, around[index], log_odds)]
        )
    for fold, indices in members.items():
        chosen = [examples[index] for index in indices]
        yield (
            fold,
            Model(first[fold], fit_forest(chosen, [features[index] for index in indices], _SECOND_TREES)),
        )
