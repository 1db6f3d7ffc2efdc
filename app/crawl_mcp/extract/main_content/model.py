"""The trained model: one small network, and the words of class names that it knows."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from crawl_mcp.extract.main_content.arrays import Floats, Ints, sigmoid
from crawl_mcp.extract.main_content.blocks import cut_blocks
from crawl_mcp.extract.main_content.features import feature_names
from crawl_mcp.extract.main_content.graph import graph_of
from crawl_mcp.extract.main_content.hints import read_hints
from crawl_mcp.extract.main_content.network import Backend, run_network
from crawl_mcp.extract.main_content.page import Page, measure_page
from crawl_mcp.extract.parsing import parse_html

WEIGHTS = Path(__file__).with_name("weights.npz")
# The network is surer of itself than its record on unseen sites allows.
_CONFIDENCE = 0.6


@dataclass(frozen=True, slots=True)
class Model:
    vocabulary: Ints
    network: dict[str, Floats]

    def probabilities(self, page: Page) -> Floats:
        """For each block, the probability that it is content."""
        log_odds = run_network(self.network, graph_of(page, self.vocabulary), Backend())[-1]
        return sigmoid(log_odds.astype(float) * _CONFIDENCE)

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {f"network.{name}": array for name, array in self.network.items()}
        np.savez_compressed(path, feature_names=current_feature_names(), vocabulary=self.vocabulary, **arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path, allow_pickle=False) as stored:
            trained_on, current = stored["feature_names"].tolist(), current_feature_names()
            if trained_on != current:
                changed = ", ".join(sorted(set(trained_on) ^ set(current))) or "their order"
                raise ValueError(f"{path} was trained on other features ({changed}). Run: make train")
            network = {name.partition(".")[2]: stored[name] for name in stored if name.startswith("network.")}
            return cls(stored["vocabulary"], network)


def current_feature_names() -> list[str]:
    """As the code gives them for a sample page, so that the list cannot fall out of step with it."""
    tree = parse_html("<p>sample")
    blocks = cut_blocks(tree.css("body")[0])
    assert blocks
    return feature_names(measure_page(blocks, read_hints(tree, "")))


@cache
def shipped_model() -> Model:
    return Model.load(WEIGHTS)
