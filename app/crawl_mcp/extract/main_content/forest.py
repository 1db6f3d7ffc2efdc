"""Evaluates boosted decision trees with NumPy alone.

Every tree is padded to a full one of the same depth. A test's answers for 64 blocks fit one integer,
so all blocks go down all trees together in a few bitwise operations for each level.
"""

from dataclasses import dataclass

import numpy as np

from crawl_mcp.extract.main_content.arrays import Floats, Ints

DEPTH = 6
_CHUNK_BLOCKS = 512


@dataclass(frozen=True, slots=True)
class Forest:
    feature: Ints  # each distinct test asks whether this row is above this threshold
    threshold: Floats
    # Node by tree. Level d starts at row 2**d - 1, and bit k of a place in it is the turn taken at level k.
    tests: Ints
    leaves: Floats  # tree by leaf, with leaves placed in the same way

    def predict(self, features: Floats) -> Floats:
        """Log-odds for each column."""
        starts = range(0, features.shape[1], _CHUNK_BLOCKS)
        return np.concatenate([self._predict(features[:, start : start + _CHUNK_BLOCKS]) for start in starts])

    def _predict(self, features: Floats) -> Floats:
        count, trees = features.shape[1], len(self.leaves)
        padded = np.zeros((len(features), -(-count // 64) * 64), np.float32)
        padded[:, :count] = features
        answers = np.packbits(padded.take(self.feature, axis=0) > self.threshold[:, None])
        words = answers.view(np.uint64).reshape(len(self.feature), -1)
        reached = np.empty((2**DEPTH, trees, words.shape[1]), np.uint64)
        reached[0] = ~np.uint64(0)
        leaf = np.zeros((trees, padded.shape[1]), np.uint8)
        for level in range(DEPTH):
            width = 2**level
            left, right = reached[:width], reached[width : 2 * width]
            np.bitwise_and(left, words.take(self.tests[width - 1 : 2 * width - 1], axis=0), out=right)
            left ^= right
            turned_right = np.unpackbits(np.bitwise_or.reduce(right).view(np.uint8)).reshape(trees, -1)
            leaf += turned_right * np.uint8(width)
        places = leaf[:, :count] + np.arange(0, trees << DEPTH, 1 << DEPTH)[:, None]
        scores: Floats = self.leaves.take(places).sum(axis=0)
        return scores
