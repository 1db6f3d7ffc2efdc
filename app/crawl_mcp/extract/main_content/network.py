"""A small neural network that passes what it knows up and down a page's tree.

The server runs it with NumPy. Training runs the same function with JAX, through another `Backend`.
"""

from collections.abc import Mapping
from types import ModuleType
from typing import Any

import numpy as np

from crawl_mcp.extract.main_content.graph import Graph

ROUNDS = 2
# Each doubles how far up a group looks.
_HOPS = 3

Array = Any  # of NumPy or of JAX


class Backend:
    xp: ModuleType = np

    def sum_by(self, values: Array, segment: Array, count: int) -> Array:
        """Row i of the result sums the rows whose segment is i. Used segments run from 0 with no gaps."""
        order = segment.argsort(kind="stable")
        sizes = np.bincount(segment)
        return np.add.reduceat(values.take(order, axis=0), sizes.cumsum() - sizes)

    def sum_ranges(self, values: Array, start: Array, stop: Array) -> Array:
        totals = np.zeros((len(values) + 1, values.shape[1]))
        np.cumsum(values, axis=0, out=totals[1:])
        return (totals[stop] - totals[start]).astype(np.float32)

    def activate(self, values: Array) -> Array:
        return np.maximum(values, 0)


def run_network(weights: Mapping[str, Array], graph: Graph, backend: Backend) -> list[Array]:
    """Each block's log-odds of being content: a first guess, then a better one after every round."""
    xp = backend.xp

    def linear(name: str, *inputs: Array) -> Array:
        return xp.concatenate(inputs, axis=1) @ weights[name] + weights[f"{name}_bias"]

    def layer(name: str, *inputs: Array) -> Array:
        return backend.activate(linear(name, *inputs))

    def with_ancestors(groups: Array) -> Array:
        strongest, above = groups, graph.group_parent
        for _ in range(_HOPS):
            strongest = xp.maximum(strongest, strongest[above])
            above = above[above]
        return xp.concatenate([groups, strongest], axis=1)

    tokens = weights["tokens"][graph.token] * graph.token_weight
    named = backend.sum_by(tokens, graph.token_nest, len(graph.nest_features))
    nests = backend.activate(named + linear("nest", graph.nest_features))
    groups = nests[graph.group_nest]
    context = linear("context", with_ancestors(groups))
    blocks = backend.activate(
        linear("block", graph.block_features, nests[graph.block_nest]) + context[graph.block_group]
    )
    guesses = [linear("guess", blocks)]
    size = graph.block_size
    for turn in range(ROUNDS):
        probability = 0.5 + 0.5 * xp.tanh(guesses[-1] / 2)
        weighted = xp.concatenate([blocks * size, probability * size, size], axis=1)
        sums = backend.sum_ranges(weighted, graph.group_start, graph.group_stop)
        held = sums[:, :-1] / (sums[:, -1:] + 0.01)
        share = sums[:, -2:-1] / (sums[:, -2:-1][graph.group_root] + 0.01)
        summary = xp.concatenate([held, share], axis=1)
        groups = layer(f"group{turn}", groups, summary, summary[graph.group_parent], held[graph.group_root])
        context = linear(f"context{turn}", with_ancestors(groups))
        alike = backend.sum_by(weighted, graph.block_shape, len(blocks))
        alike = (alike[:, :-1] / (alike[:, -1:] + 0.01))[graph.block_shape]
        seen = linear(f"block{turn}", blocks, blocks[graph.block_before], blocks[graph.block_after], alike)
        blocks = blocks + backend.activate(seen + context[graph.block_group])
        guesses.append(linear(f"guess{turn}", blocks))
    return [guess[:, 0] for guess in guesses]
