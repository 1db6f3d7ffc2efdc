"""Fits the network with JAX, on batches of whole pages."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from crawl_mcp.extract.main_content.arrays import Floats, Ints
from crawl_mcp.extract.main_content.graph import TAG_TOKENS, Graph, graph_of
from crawl_mcp.extract.main_content.names import THEMES, look_up, stems_of
from crawl_mcp.extract.main_content.network import ROUNDS, Array, Backend, run_network
from training.examples import Example

_WIDTH = 48
_EPOCHS = 10
_RATE = 4e-3
_DECAY = 1.2
_DROPOUT = 0.35
_NAME_DROPOUT = 0.3
_MIN_SITES = 25
# JAX compiles for fixed shapes, so pages are packed into batches with this much room.
_ROOM = {"token": 6144, "nest": 1536, "block": 1024, "group": 512}
_POINTS_AT = {
    **dict.fromkeys(("token_nest", "block_nest", "group_nest"), "nest"),
    **dict.fromkeys(("block_group", "group_parent", "group_root"), "group"),
    **dict.fromkeys(("block_shape", "block_before", "block_after", "group_start", "group_stop"), "block"),
}

Weights = dict[str, Array]


class _Batch(NamedTuple):
    graph: Graph
    content: Floats
    weight: Floats


class _Training(Backend):
    xp = jnp

    def __init__(self, noise: Array) -> None:
        self._noise = noise
        self._used = 0

    def sum_by(self, values: Array, segment: Array, count: int) -> Array:
        return jax.ops.segment_sum(values, segment, count)

    def sum_ranges(self, values: Array, start: Array, stop: Array) -> Array:
        totals = jnp.pad(jax.lax.associative_scan(jnp.add, values), ((1, 0), (0, 0)))
        return totals[stop] - totals[start]

    def activate(self, values: Array) -> Array:
        self._used += 7
        return jax.nn.relu(values) * self._noise[self._used : self._used + len(values)]


def choose_vocabulary(examples: list[Example]) -> Ints:
    """The words that many sites use in their names. Rarer ones would only identify a site."""
    sites = defaultdict(set)
    for example in examples:
        for stem in np.unique(example.features.names.stems).tolist():
            sites[stem].add(example.page.site)
    common = [stem for stem, users in sites.items() if len(users) >= _MIN_SITES]
    return np.union1d(common, stems_of(list(THEMES))[0])


def fit_network(examples: list[Example], vocabulary: Ints) -> Weights:
    random = np.random.default_rng(0)
    pages = [(example, graph_of(example.features, vocabulary)) for example in examples]
    pages = [page for page in pages if all(_counts(page[1])[item] < room for item, room in _ROOM.items())]
    plan = [batch for _ in range(_EPOCHS) for batch in _pack([graph for _, graph in pages], random)]
    weights = _initial_weights(pages[0][1], len(vocabulary), random)
    theme = np.zeros(TAG_TOKENS + len(vocabulary), np.intp)
    stems, themes = stems_of(list(THEMES))
    theme[look_up(vocabulary, stems) + TAG_TOKENS - 1] = themes + 1

    def folded(weights: Weights) -> Weights:
        tokens = weights["tokens"] + weights["themes"][theme] * (theme > 0)[:, None]
        return {name: value for name, value in weights.items() if name != "themes"} | {"tokens": tokens}

    schedule = optax.warmup_cosine_decay_schedule(0, _RATE, len(plan) // 20, len(plan), _RATE / 50)
    optimiser = optax.chain(optax.clip_by_global_norm(1), optax.adamw(schedule, b2=0.99, weight_decay=_DECAY))

    @partial(jax.jit, donate_argnums=(0, 1))
    def step(weights: Weights, state: Any, batch: _Batch, noise: Array) -> tuple[Weights, Any]:
        slopes = jax.grad(lambda weights: _loss(folded(weights), batch, noise))(weights)
        updates, state = optimiser.update(slopes, state, weights)
        return optax.apply_updates(weights, updates), state

    state = optimiser.init(weights)
    noise = ((random.random((20_000, _WIDTH)) > _DROPOUT) / (1 - _DROPOUT)).astype(np.float32)
    for members in plan:
        batch = _batch([pages[index] for index in members], random)
        at = random.integers(len(noise) - 2000)
        weights, state = step(weights, state, batch, noise[at : at + 2000])
    return {name: np.asarray(value, np.float32) for name, value in folded(weights).items()}


def _loss(weights: Weights, batch: _Batch, noise: Array) -> Array:
    guesses = run_network(weights, batch.graph, _Training(noise))
    errors = [optax.sigmoid_binary_cross_entropy(guess, batch.content) @ batch.weight for guess in guesses]
    return errors[-1] + 0.2 * sum(errors[:-1])


def _initial_weights(graph: Graph, words: int, random: np.random.Generator) -> Weights:
    inputs = {
        "nest": graph.nest_features.shape[1],
        "context": 2 * _WIDTH,
        "block": graph.block_features.shape[1] + _WIDTH,
        "guess": _WIDTH,
    }
    for turn in range(ROUNDS):
        inputs |= {f"group{turn}": 4 * _WIDTH + 5, f"context{turn}": 2 * _WIDTH}
        inputs |= {f"block{turn}": 4 * _WIDTH + 1, f"guess{turn}": _WIDTH}
    weights = {
        "tokens": random.normal(0, 0.02, (TAG_TOKENS + words, _WIDTH)),
        "themes": random.normal(0, 0.2, (len(THEMES) + 1, _WIDTH)),
    }
    weights["tokens"][:TAG_TOKENS] *= 10
    for name, rows in inputs.items():
        columns = 1 if name.startswith("guess") else _WIDTH
        weights[name] = random.normal(0, 0.8 * rows**-0.5, (rows, columns))
        weights[f"{name}_bias"] = np.zeros(columns)
    return {name: jnp.asarray(value, jnp.float32) for name, value in weights.items()}


def _counts(graph: Graph) -> dict[str, int]:
    return {
        "token": len(graph.token),
        "nest": len(graph.nest_features),
        "block": len(graph.block_size),
        "group": len(graph.group_nest),
    }


def _pack(graphs: list[Graph], random: np.random.Generator) -> Iterator[list[int]]:
    """Every page once, in random order, each in the first of a few open batches that has room."""
    room = np.array([*_ROOM.values()])
    unfinished: list[tuple[list[int], Ints]] = []
    for index in random.permutation(len(graphs)).tolist():
        need = np.array([*_counts(graphs[index]).values()])
        for members, used in unfinished:
            if (used + need < room).all():
                members.append(index)
                used += need
                break
        else:
            unfinished.append(([index], need))
            if len(unfinished) > 3:
                yield unfinished.pop(0)[0]
    yield from (members for members, _ in unfinished)


def _batch(pages: list[tuple[Example, Graph]], random: np.random.Generator) -> _Batch:
    offsets = {item: np.cumsum([0, *(_counts(graph)[item] for _, graph in pages)]) for item in _ROOM}
    fields = {}
    for name in Graph._fields:
        parts = [getattr(graph, name) for _, graph in pages]
        spare = 0
        if target := _POINTS_AT.get(name):
            parts = [part + offset for part, offset in zip(parts, offsets[target], strict=False)]
            spare = _ROOM[target] - 1
        fields[name] = _padded(parts, _ROOM[name.partition("_")[0]], spare)
    # A word goes missing from the whole batch, as it would on a site that does not use it.
    token = fields["token"]
    missing = (random.random(token.max() + 1) < _NAME_DROPOUT)[token] & (token >= TAG_TOKENS)
    fields["token_weight"][missing] = 0
    content = _padded([example.content for example, _ in pages], _ROOM["block"])
    weight = _padded([example.block_weights for example, _ in pages], _ROOM["block"])
    return _Batch(Graph(**fields), content, weight)


def _padded(parts: list[Array], length: int, spare: int = 0) -> Array:
    joined = np.concatenate(parts)
    padded = np.full((length, *joined.shape[1:]), spare, np.float32 if joined.dtype.kind == "f" else np.int32)
    padded[: len(joined)] = joined
    return padded
