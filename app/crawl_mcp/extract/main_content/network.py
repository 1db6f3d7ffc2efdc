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

    def rows(self, values: Array, index: Array) -> Array:
        return values.take(index, axis=0)

    def sum_by(self, values: Array, segment: Array, count: int) -> Array:
        """Row i of the result sums the rows whose segment is i."""
        width = values.shape[1]
        cells = (segment * width)[:, None] + np.arange(width)
        sums = np.bincount(cells.ravel(), values.ravel(), count * width)
        return sums.astype(np.float32).reshape(count, width)

    def sum_ranges(self, values: Array, start: Array, stop: Array) -> Array:
        totals = np.zeros((len(values) + 1, values.shape[1]))
        values.cumsum(axis=0, dtype=float, out=totals[1:])
        return (totals.take(stop, axis=0) - totals.take(start, axis=0)).astype(np.float32)

    def larger(self, one: Array, other: Array) -> Array:
        return np.maximum(one, other)

    def activate(self, values: Array) -> Array:
        return np.maximum(values, 0, out=values)


def run_network(weights: Mapping[str, Array], graph: Graph, backend: Backend) -> list[Array]:
    """Each block's log-odds of being content: a first guess, then a better one after every round."""
    xp, rows, activate = backend.xp, backend.rows, backend.activate

    def linear(name: str, *inputs: Array) -> Array:
        joined = xp.concatenate(inputs, axis=1) if len(inputs) > 1 else inputs[0]
        return joined @ weights[name] + weights[f"{name}_bias"]

    ancestors = [graph.group_parent]
    while len(ancestors) < _HOPS:
        ancestors.append(ancestors[-1][ancestors[-1]])

    def context(name: str, groups: Array) -> Array:
        """For each block, what its group and the groups around that say."""
        strongest = groups
        for above in ancestors:
            strongest = backend.larger(strongest, rows(strongest, above))
        return rows(linear(name, groups, strongest), graph.block_group)

    count, size = len(graph.block_size), graph.block_size
    tokens = rows(weights["tokens"], graph.token) * graph.token_weight
    named = backend.sum_by(tokens, graph.token_item, count + len(graph.group_root))
    page = linear("page", graph.page_features)
    groups = activate(named[count:] + graph.group_features @ weights["group"] + rows(page, graph.group_page))
    blocks = activate(named[:count] + graph.block_features @ weights["block"] + context("context", groups))
    guesses = [linear("guess", blocks)]
    for turn in range(ROUNDS):
        # The last channel is the block's probability, so its sums are the content that is expected.
        said = xp.concatenate([blocks, 0.5 + 0.5 * xp.tanh(guesses[-1] / 2)], axis=1)
        weighted = said * size
        sums = backend.sum_ranges(weighted, graph.group_start, graph.group_stop)
        held, content = sums / graph.group_size, sums[:, -1:]
        total = rows(content, graph.group_root) + 0.01
        summary = xp.concatenate([held, content / total, 2 * content / (graph.group_size + total)], axis=1)
        around = rows(summary, graph.group_parent), rows(held, graph.group_root)
        groups = activate(linear(f"group{turn}", groups, summary, *around))
        alike = backend.sum_by(weighted, graph.block_shape, len(graph.shape_size))
        alike = rows(alike / graph.shape_size, graph.block_shape)
        beside = rows(said, graph.block_before), rows(said, graph.block_after)
        seen = linear(f"block{turn}", said, *beside, alike)
        blocks = blocks + activate(seen + context(f"context{turn}", groups))
        guesses.append(linear(f"guess{turn}", blocks))
    return [guess[:, 0] for guess in guesses]
