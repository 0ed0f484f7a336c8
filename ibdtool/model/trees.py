"""Decision trees as flat arrays: one tree, a forest or a boosted sum."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ibdtool.arrays import Floats
from ibdtool.model.linear import sigmoid

_PATHS_PER_BLOCK = 100_000


@dataclass(frozen=True, eq=False)
class Trees:
    """All nodes of all trees, each tree depth first, so that a node's left child is the next node.

    A sample goes left where its input, rounded to float32 as scikit-learn does, is at most the threshold. The output
    is `offset` plus the sum of the leaves reached: a probability, or log odds where the trees are `boosted`.
    """

    roots: NDArray[np.int32]
    feature: NDArray[np.int32]  # −1 at a leaf
    threshold: NDArray[np.float32]
    right: NDArray[np.int32]
    value: Floats
    cover: NDArray[np.float32]  # the training weight that reached each node, for Shapley values
    offset: float = 0.0
    boosted: bool = False

    def _block_sums(self, x: Floats) -> Floats:
        cells = x.astype(np.float32).ravel()
        node = np.tile(self.roots.astype(np.intp), len(x))
        row_start = np.repeat(np.arange(len(x)) * x.shape[1], len(self.roots))
        walking = np.flatnonzero(self.feature[node] >= 0)
        while len(walking):
            at = node[walking]
            goes_left = cells[row_start[walking] + self.feature[at]] <= self.threshold[at]
            node[walking] = at = np.where(goes_left, at + 1, self.right[at])
            walking = walking[self.feature[at] >= 0]
        sums: Floats = self.value[node].reshape(len(x), len(self.roots)).sum(axis=1)
        return sums

    def output(self, x: Floats) -> Floats:
        step = max(1, _PATHS_PER_BLOCK // len(self.roots))
        blocks = [self._block_sums(x[start : start + step]) for start in range(0, len(x), step)]
        # Rounded, so that 250 votes of 500 are exactly 0.5 in whatever order they were added.
        return (np.concatenate([np.empty(0), *blocks]) + self.offset).round(12)

    def probability(self, x: Floats) -> Floats:
        return sigmoid(self.output(x)) if self.boosted else np.clip(self.output(x), 0, 1)
