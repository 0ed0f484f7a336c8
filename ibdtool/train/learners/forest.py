"""Forests, grown by scikit-learn and exported as flat arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from ibdtool.arrays import Floats
from ibdtool.model.trees import Trees
from ibdtool.train.learners.data import TrainingData


def export_trees(trees: Sequence[Any], values: Sequence[Floats], offset: float = 0.0, boosted: bool = False) -> Trees:
    """Flatten scikit-learn `Tree` objects, given what each node adds to the output."""
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    exact = np.concatenate([tree.threshold for tree in trees])
    # Inputs are float32, so the largest float32 that is not above the threshold makes the same decisions.
    rounded = exact.astype(np.float32)
    return Trees(
        roots=roots.astype(np.int32),
        feature=np.maximum(np.concatenate([tree.feature for tree in trees]), -1).astype(np.int32),
        threshold=np.where(rounded > exact, np.nextafter(rounded, np.float32(-np.inf)), rounded),
        right=(np.concatenate([tree.children_right for tree in trees]) + np.repeat(roots, sizes)).astype(np.int32),
        value=np.concatenate(values),
        cover=np.concatenate([tree.weighted_n_node_samples for tree in trees]).astype(np.float32),
        offset=offset,
        boosted=boosted,
    )


def fit_forest(data: TrainingData, trees: int = 500, leaf: int = 1) -> Trees:
    """Breiman's forest: bootstrap samples, and √p features a split."""
    forest = RandomForestClassifier(trees, min_samples_leaf=leaf, random_state=data.seed)
    grown = [member.tree_ for member in forest.fit(data.x, data.is_case, data.weights).estimators_]
    return export_trees(grown, [tree.value[:, 0, 1] / len(grown) for tree in grown])
