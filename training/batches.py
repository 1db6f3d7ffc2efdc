"""Packs whole pages into batches of one shape, as JAX compiles for fixed shapes."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from crawl_mcp.extract.main_content.arrays import Floats, Ints
from crawl_mcp.extract.main_content.graph import Graph
from crawl_mcp.extract.main_content.network import Array

# The last place of each kind is never used, and padding points there.
ROOM = {"token": 5120, "block": 896, "shape": 288, "group": 384, "page": 24}
_ROOM = np.array([*ROOM.values()])
_POINTS_AT = {
    "token_item": "block",
    "block_shape": "shape",
    "group_page": "page",
    **dict.fromkeys(("block_group", "group_parent", "group_root"), "group"),
    **dict.fromkeys(("block_before", "block_after", "group_start", "group_stop"), "block"),
}
_DIVISORS = ("shape_size", "group_size")
_OPEN_BATCHES = 6


class Sample(NamedTuple):
    graph: Graph
    content: Floats
    weight: Floats


class Batch(NamedTuple):
    graph: Graph
    content: Floats
    weight: Floats


def _counts(sample: Sample) -> Ints:
    graph = sample.graph
    fields = (graph.token, graph.block_size, graph.shape_size, graph.group_size, graph.page_features)
    return np.array([len(field) for field in fields])


def fits(sample: Sample) -> bool:
    return bool((_counts(sample) < _ROOM).all())


def pack(samples: list[Sample], random: np.random.Generator) -> Iterator[list[Sample]]:
    """Every page once, in random order, each in the first of a few open batches that has room."""
    unfinished: list[tuple[list[Sample], Ints]] = []
    for index in random.permutation(len(samples)).tolist():
        need = _counts(sample := samples[index])
        for members, used in unfinished:
            if (used + need < _ROOM).all():
                members.append(sample)
                used += need
                break
        else:
            unfinished.append(([sample], need))
            if len(unfinished) > _OPEN_BATCHES:
                yield unfinished.pop(0)[0]
    yield from (members for members, _ in unfinished)


def batch_of(samples: list[Sample]) -> Batch:
    totals = np.cumsum([0 * _ROOM, *map(_counts, samples)], axis=0)
    offsets = dict(zip(ROOM, totals.T.tolist(), strict=True))
    fields = {}
    for name in Graph._fields:
        parts = [getattr(sample.graph, name) for sample in samples]
        spare = int(name in _DIVISORS)
        if name == "token_item":
            # In a batch, as on a page, the groups come after all of the blocks.
            places = zip(parts, pairwise(offsets["block"]), offsets["group"], strict=False)
            parts = [
                np.where(part < stop - start, part, part + ROOM["block"] + groups - stop)
                for part, (start, stop), groups in places
            ]
        if target := _POINTS_AT.get(name):
            parts = [part + offset for part, offset in zip(parts, offsets[target], strict=False)]
            spare = ROOM[target] - 1
        fields[name] = _padded(parts, ROOM[name.partition("_")[0]], spare)
    content = _padded([sample.content for sample in samples], ROOM["block"])
    weight = _padded([sample.weight for sample in samples], ROOM["block"])
    return Batch(Graph(**fields), content, weight)


def _padded(parts: list[Array], length: int, spare: int = 0) -> Array:
    kind = np.float32 if parts[0].dtype.kind == "f" else np.int32
    padded = np.full((length, *parts[0].shape[1:]), spare, kind)
    np.concatenate(parts, out=padded[: sum(map(len, parts))])
    return padded
