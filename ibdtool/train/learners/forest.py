"""The random forest, and the export of trees as flat arrays."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ibdtool.arrays import Floats
from ibdtool.model.trees import Trees
from ibdtool.parallel import run_tasks
from ibdtool.train.learners.cells import sort_cells
from ibdtool.train.learners.data import TrainingData
from ibdtool.train.learners.growing import Nodes, Ranked, grow_trees

MOST_DRAWS = 5_000  # rows that one tree draws, so that time and the model's size stop growing with the table
_DRAWS_PER_TASK = 100_000


def _join(trees: Sequence[Nodes], offset: float = 0.0, boosted: bool = False) -> Trees:
    sizes = [len(tree.feature) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    exact = np.concatenate([tree.threshold for tree in trees])
    # Inputs are float32, so the largest float32 that is not above the threshold makes the same decisions.
    rounded = exact.astype(np.float32)
    return Trees(
        roots=roots.astype(np.int32),
        feature=np.maximum(np.concatenate([tree.feature for tree in trees]), -1).astype(np.int32),
        threshold=np.where(rounded > exact, np.nextafter(rounded, np.float32(-np.inf)), rounded),
        right=(np.concatenate([tree.right for tree in trees]) + np.repeat(roots, sizes)).astype(np.int32),
        value=np.concatenate([tree.value for tree in trees]),
        cover=np.concatenate([tree.cover for tree in trees]).astype(np.float32),
        offset=offset,
        boosted=boosted,
    )


def export_trees(trees: Sequence[Any], values: Sequence[Floats], offset: float = 0.0, boosted: bool = False) -> Trees:
    """Flatten scikit-learn `Tree` objects, given what each node adds to the output."""
    nodes = [
        Nodes(tree.feature, tree.threshold, tree.children_right, value, tree.weighted_n_node_samples)
        for tree, value in zip(trees, values, strict=True)
    ]
    return _join(nodes, offset, boosted)


def _rank(x: Floats) -> Ranked:
    row_bits = len(x).bit_length()
    keys, starts, floors = sort_cells(x, row_bits)
    rows = (keys & np.uint64(2**row_bits - 1)).astype(np.uint32)
    columns = np.repeat(np.arange(x.shape[1]), np.diff(starts))
    ranks = np.zeros(x.shape[::-1], np.uint32)
    ranks[columns, rows] = np.arange(1, len(keys) + 1) - starts[columns]
    return Ranked(starts.astype(np.uint64), rows, x[rows, columns].astype(np.float32), floors, ranks)


def fit_forest(data: TrainingData, trees: int = 500, leaf: int = 1) -> Trees:
    """Breiman's forest: bootstrap samples, and √p features a split.

    It equals RandomForestClassifier(trees, min_samples_leaf=leaf, max_samples=min(n, MOST_DRAWS), random_state=seed).
    """
    draws = min(len(data.x), MOST_DRAWS)
    seeds = np.random.RandomState(data.seed % 2**32).randint(2**31 - 1, size=trees)
    grow = partial(grow_trees, _rank(data.x), np.ascontiguousarray(data.is_case), data.weights, draws, leaf)
    groves = run_tasks(grow, np.array_split(seeds, -(-trees * draws // _DRAWS_PER_TASK)))
    return _join([tree._replace(value=tree.value / trees) for grove in groves for tree in grove])
