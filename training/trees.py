"""Fits boosted trees with LightGBM and lays them out for the server's own evaluator."""

from typing import Any

import lightgbm
import numpy as np

from crawl_mcp.extract.main_content.arrays import Floats
from crawl_mcp.extract.main_content.forest import DEPTH, Forest
from training.examples import Example

_PARAMETERS = {
    "objective": "cross_entropy",
    "learning_rate": 0.08,
    "extra_trees": True,
    "max_depth": DEPTH,
    "num_leaves": 32,
    "max_bin": 31,
    "min_data_in_leaf": 60,
    "feature_fraction": 0.25,
    "lambda_l2": 30,
    "num_threads": 1,
    "force_col_wise": True,
    "deterministic": True,
    "seed": 0,
    "verbose": -1,
}


def fit_forest(examples: list[Example], features: list[Floats], trees: int) -> Forest:
    content = np.concatenate([example.content for example in examples])
    weight = np.concatenate([example.block_weights for example in examples])
    # Most blocks weigh little, so a sample of them with raised weights teaches as much in less time.
    drawn = np.random.default_rng(0).random(len(weight)) < weight / weight.mean()
    weight = np.maximum(weight[drawn], weight.mean())
    rows = np.hstack(features).T[drawn]
    data = lightgbm.Dataset(rows, content[drawn], weight=weight / weight.mean())
    booster = lightgbm.train(_PARAMETERS, data, trees)
    forest = _lay_out([tree["tree_structure"] for tree in booster.dump_model()["tree_info"]])
    sample = rows[:: len(rows) // 1000 + 1]
    gap = np.abs(forest.predict(sample.T) - np.asarray(booster.predict(sample, raw_score=True)))
    if gap.max() > 1e-3:
        raise AssertionError(f"The exported trees differ from LightGBM's by up to {gap.max()}.")
    return forest


def _lay_out(trees: list[dict[str, Any]]) -> Forest:
    distinct: dict[tuple[int, float], int] = {(0, np.inf): 0}
    tests = np.zeros((2**DEPTH - 1, len(trees)), np.int32)
    leaves = np.zeros((len(trees), 2**DEPTH), np.float32)
    for index, tree in enumerate(trees):
        stack = [(tree, 0, 0)]
        while stack:
            node, level, place = stack.pop()
            if "leaf_value" in node:
                # Test 0 is never true, so the padding below an early leaf leads left, to the same place.
                leaves[index, place] = node["leaf_value"]
                continue
            test = (node["split_feature"], _round_down(node["threshold"]))
            tests[2**level - 1 + place, index] = distinct.setdefault(test, len(distinct))
            stack += [
                (node["left_child"], level + 1, place),
                (node["right_child"], level + 1, place + 2**level),
            ]
    features, thresholds = zip(*distinct, strict=True)
    return Forest(np.array(features, np.int32), np.array(thresholds, np.float32), tests, leaves)


def _round_down(threshold: float) -> float:
    """To single precision, in which the features are, so that every comparison comes out the same."""
    single = np.float32(threshold)
    return float(single if float(single) <= threshold else np.nextafter(single, np.float32(-np.inf)))
