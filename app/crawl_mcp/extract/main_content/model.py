"""The trained model.

A network and a forest each judge every block, and err in different ways. A second forest then sees
their joint opinion pooled over the page, which makes a post, a card or a section go as one.
"""

from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from crawl_mcp.extract.main_content.arrays import Floats, Ints, sigmoid
from crawl_mcp.extract.main_content.blocks import cut_blocks
from crawl_mcp.extract.main_content.context import feature_names, in_context, pooled_predictions, surroundings
from crawl_mcp.extract.main_content.features import Features, describe
from crawl_mcp.extract.main_content.forest import Forest
from crawl_mcp.extract.main_content.graph import graph_of
from crawl_mcp.extract.main_content.hints import read_hints
from crawl_mcp.extract.main_content.network import Backend, run_network
from crawl_mcp.extract.parsing import parse_html

WEIGHTS = Path(__file__).with_name("weights.npz")
_SECOND_PASS_SHARE = 0.5


@dataclass(frozen=True, slots=True)
class FirstPass:
    vocabulary: Ints
    network: dict[str, Floats]
    forest: Forest

    def log_odds(self, page: Features, features: Floats) -> Floats:
        by_network: Floats = run_network(self.network, graph_of(page, self.vocabulary), Backend())[-1]
        return (by_network + self.forest.predict(features)) / 2


@dataclass(frozen=True, slots=True)
class Model:
    first: FirstPass
    second: Forest

    def probabilities(self, page: Features) -> Floats:
        """For each block, the probability that it is content."""
        around = surroundings(page)
        features = in_context(page, around)
        first = self.first.log_odds(page, features)
        second = self.second.predict(np.vstack([features, pooled_predictions(page, around, first)]))
        return sigmoid(first + _SECOND_PASS_SHARE * (second - first))

    def save(self, path: Path) -> None:
        parts = {
            "network": self.first.network,
            "first": asdict(self.first.forest),
            "second": asdict(self.second),
        }
        arrays: dict[str, Any] = {
            f"{part}.{name}": array for part, named in parts.items() for name, array in named.items()
        }
        np.savez_compressed(
            path, feature_names=current_feature_names(), vocabulary=self.first.vocabulary, **arrays
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path, allow_pickle=False) as stored:
            trained_on, current = stored["feature_names"].tolist(), current_feature_names()
            if trained_on != current:
                changed = ", ".join(sorted(set(trained_on) ^ set(current))) or "their order"
                raise ValueError(f"{path} was trained on other features ({changed}). Run: make train")
            network, first, second = (
                {name.removeprefix(part): stored[name] for name in stored if name.startswith(part)}
                for part in ("network.", "first.", "second.")
            )
            return cls(FirstPass(stored["vocabulary"], network, Forest(**first)), Forest(**second))


def current_feature_names() -> list[str]:
    """As the code gives them for a sample page, so that the list cannot fall out of step with it."""
    tree = parse_html("<p>sample")
    blocks = cut_blocks(tree.css("body")[0])
    assert blocks
    return feature_names(describe(blocks, read_hints(tree, "")))


@cache
def shipped_model() -> Model:
    return Model.load(WEIGHTS)
