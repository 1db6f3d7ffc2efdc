"""Fits the network with JAX, on batches of whole pages."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from crawl_mcp.extract.main_content.arrays import Floats, Ints
from crawl_mcp.extract.main_content.graph import TAG_TOKENS
from crawl_mcp.extract.main_content.names import look_up, stems_of
from crawl_mcp.extract.main_content.network import ROUNDS, Array, Backend, run_network
from training.batches import ROOM, Batch, Sample, batch_of, fits, pack
from training.themes import THEMES

_WIDTH = 32
_EPOCHS = 32
_RATE = 5e-3
_DECAY = 0.2
_DROPOUT = 0.25
_FEATURE_DROPOUT = 0.1
_NAME_DROPOUT = 0.4
_USUAL_ERROR = 0.4
_NOISE_ROWS = 20_000
_INPUTS = ("page", "group", "block")

Weights = dict[str, Array]


class _Training(Backend):
    xp = jnp

    def __init__(self, noise: Array) -> None:
        self._noise = noise
        self._used = 0

    def rows(self, values: Array, index: Array) -> Array:
        return values.at[index].get(mode="promise_in_bounds")

    def sum_by(self, values: Array, segment: Array, count: int) -> Array:
        return jax.ops.segment_sum(values, segment, count, mode="promise_in_bounds")

    def sum_ranges(self, values: Array, start: Array, stop: Array) -> Array:
        place = jnp.arange(len(values))
        holds = (place >= start[:, None]) & (place < stop[:, None])
        return holds.astype(jnp.float32) @ values

    def larger(self, one: Array, other: Array) -> Array:
        return jnp.where(one > other, one, other)

    def activate(self, values: Array) -> Array:
        self._used += 7
        return jax.nn.relu(values) * self._noise[self._used : self._used + len(values)]


class Trainer:
    """Compiles the training step once, for all the folds. It reads no label until `fit`."""

    def __init__(self, samples: list[Sample], vocabulary: Ints) -> None:
        self._theme = np.zeros(TAG_TOKENS + len(vocabulary), np.intp)
        stems, themes = stems_of(list(THEMES))
        self._theme[look_up(vocabulary, stems) + TAG_TOKENS - 1] = themes + 1
        self._means, self._scales = {}, {}
        for name in _INPUTS:
            rows = np.concatenate([getattr(sample.graph, f"{name}_features") for sample in samples])
            self._means[name], self._scales[name] = rows.mean(axis=0), 0.5 / (rows.std(axis=0) + 0.05)
        self._adam = optax.chain(optax.scale_by_adam(b2=0.99), optax.add_decayed_weights(_DECAY))
        self._step = jax.jit(self._take_step, donate_argnums=(0, 1))

    def fit(self, pages: list[list[Sample]]) -> dict[str, Floats]:
        """Each epoch sees one version of each page."""
        random = np.random.default_rng(0)
        plan = [batch for _ in range(_EPOCHS) for batch in pack(_epoch(pages, random), random)]
        weights = self._initial_weights(random)
        state = self._adam.init(weights)
        noise = _dropout(random, _DROPOUT, _NOISE_ROWS, _WIDTH)
        room = ROOM["block"] + 100
        for step, members in enumerate(plan, 1):
            done = step / len(plan)
            rate = _RATE * min(20 * done, 1.02 - done)
            at = random.integers(_NOISE_ROWS - room)
            batch, present = batch_of(members), self._present(random)
            weights, state = self._step(weights, state, batch, present, noise[at : at + room], rate)
        return {name: np.asarray(value, np.float32) for name, value in self._served(weights).items()}

    def _present(self, random: np.random.Generator) -> Weights:
        """Some features and words go missing from a whole batch, as on a site that does not use them."""
        words = _dropout(random, _NAME_DROPOUT, len(self._theme), 1)
        words[:TAG_TOKENS] = 1
        features = {
            name: _dropout(random, _FEATURE_DROPOUT, len(row), 1) for name, row in self._means.items()
        }
        return {"tokens": words, **features}

    def _served(self, weights: Weights, present: Weights | None = None) -> Weights:
        """As `run_network` takes them: each word with its theme's share, and the features' scales built in."""
        served = {name: value for name, value in weights.items() if name != "themes"}
        served["tokens"] += weights["themes"][self._theme] * (self._theme > 0)[:, None]
        if present:
            served |= {name: served[name] * is_there for name, is_there in present.items()}
        for name, bias in zip(_INPUTS, ("page_bias", "page_bias", "context_bias"), strict=True):
            served[name] *= self._scales[name][:, None]
            served[bias] -= self._means[name] @ served[name]
        return served

    def _take_step(
        self, weights: Weights, state: Any, batch: Batch, present: Weights, noise: Array, rate: float
    ) -> tuple[Weights, Any]:
        slopes = jax.grad(lambda weights: _loss(self._served(weights, present), batch, noise))(weights)
        slopes = optax.clip_by_global_norm(1).update(slopes, optax.EmptyState())[0]
        updates, state = self._adam.update(slopes, state, weights)
        return jax.tree.map(lambda value, update: value - rate * update, weights, updates), state

    def _initial_weights(self, random: np.random.Generator) -> Weights:
        inputs = {"context": 2 * _WIDTH, "guess": _WIDTH}
        for turn in range(ROUNDS):
            inputs |= {f"group{turn}": 4 * _WIDTH + 7, f"context{turn}": 2 * _WIDTH}
            inputs |= {f"block{turn}": 4 * _WIDTH + 4, f"guess{turn}": _WIDTH}
        weights = {
            "tokens": random.normal(0, 0.02, (len(self._theme), _WIDTH)),
            "themes": random.normal(0, 0.2, (len(THEMES) + 1, _WIDTH)),
            "page_bias": np.zeros(_WIDTH),
        }
        weights["tokens"][:TAG_TOKENS] *= 10
        for name, means in self._means.items():
            weights[name] = random.normal(0, 0.08, (len(means), _WIDTH))
        for name, rows in inputs.items():
            columns = 1 if name.startswith("guess") else _WIDTH
            weights[name] = random.normal(0, 0.8 * rows**-0.5, (rows, columns))
            weights[f"{name}_bias"] = np.zeros(columns)
        return {name: jnp.asarray(value, jnp.float32) for name, value in weights.items()}


def _dropout(random: np.random.Generator, share: float, rows: int, width: int) -> Floats:
    """Factors that are 0 for that share of places, and 1 on average."""
    return (random.random((rows, width), np.float32) > share) / np.float32(1 - share)


def _epoch(pages: list[list[Sample]], random: np.random.Generator) -> list[Sample]:
    chosen = [versions[random.integers(len(versions))] for versions in pages]
    return list(filter(fits, chosen))


def _loss(weights: Weights, batch: Batch, noise: Array) -> Array:
    """Grows ever more slowly with a page's error, as the worst pages are mostly those with odd labels."""
    graph = batch.graph
    guesses = run_network(weights, graph, _Training(noise))
    errors = [batch.weight * optax.sigmoid_binary_cross_entropy(guess, batch.content) for guess in guesses]
    by_block = jnp.stack([errors[-1] + 0.2 * sum(errors[:-1]), batch.weight], axis=1)
    error, weight = jax.ops.segment_sum(by_block, graph.group_page[graph.block_group], ROOM["page"]).T
    usual = _USUAL_ERROR * weight + 1e-6
    return 1.6 * usual @ jnp.log1p(error / usual)
