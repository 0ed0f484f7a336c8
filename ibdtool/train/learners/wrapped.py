"""Learners of Ha et al. that scikit-learn fits, exported as plain data."""

import warnings
from typing import Any

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from ibdtool.arrays import Floats
from ibdtool.model.linear import Linear
from ibdtool.model.scorers import Kernel, Network
from ibdtool.model.trees import Trees
from ibdtool.train.learners.data import TrainingData
from ibdtool.train.learners.direct import rows_to_store
from ibdtool.train.learners.forest import MOST_DRAWS, export_trees
from ibdtool.train.learners.scaling import Scaling

_MLP_BATCH = 64
_MLP_STEPS = 150


def _fitted(estimator: Any, x: Floats, data: TrainingData) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the budgets of steps are deliberate
        # The network swallows Ctrl-C, warns, and would hand back half-trained weights.
        warnings.filterwarnings("error", "Training interrupted")
        try:
            return estimator.fit(x, data.is_case, sample_weight=data.weights)
        except UserWarning as warning:
            raise (warning.__context__ or warning) from None


def mlp_estimator(data: TrainingData, units: int = 99, decay: float = 1.0) -> Any:
    batch = min(_MLP_BATCH, len(data.x))
    epochs = max(5, _MLP_STEPS * batch // len(data.x))
    return MLPClassifier((units,), alpha=decay, batch_size=batch, max_iter=epochs, random_state=data.seed)


def fit_mlp(data: TrainingData, units: int = 99, decay: float = 1.0) -> Network:
    scaling = Scaling.fit(data)
    network = _fitted(mlp_estimator(data, units, decay), scaling.standardise(data.x), data)
    hidden = [scaling.fold(*unit) for unit in zip(network.coefs_[0].T, network.intercepts_[0], strict=True)]
    return Network(
        np.column_stack([unit.weights for unit in hidden]),
        np.array([unit.intercept for unit in hidden]),
        network.coefs_[1][:, 0],
        float(network.intercepts_[1][0]),
    )


def fit_tree(data: TrainingData, depth: int = 5, leaf: int = 5) -> Trees:
    tree = _fitted(DecisionTreeClassifier(max_depth=depth, min_samples_leaf=leaf, random_state=data.seed), data.x, data)
    return export_trees([tree.tree_], [tree.tree_.value[:, 0, 1]])


def boosting_estimator(data: TrainingData, depth: int = 3, rate: float = 0.05) -> Any:
    share = min(0.8, MOST_DRAWS / len(data.x))
    return GradientBoostingClassifier(
        learning_rate=rate, max_depth=depth, subsample=share, max_features="sqrt", init="zero", random_state=data.seed
    )


def fit_boosting(data: TrainingData, depth: int = 3, rate: float = 0.05) -> Trees:
    trees = [member.tree_ for member in _fitted(boosting_estimator(data, depth, rate), data.x, data).estimators_[:, 0]]
    return export_trees(trees, [tree.value[:, 0, 0] * rate for tree in trees], boosted=True)


def fit_svc(data: TrainingData, cost: float = 0.1) -> Linear:
    """The log odds are the decision value. A model's calibration then does what SVC's Platt scaling would."""
    scaling = Scaling.fit(data)
    machine = LinearSVC(C=cost, loss="hinge", tol=0.01, max_iter=300, random_state=data.seed)
    _fitted(machine, scaling.standardise(data.x), data)
    return scaling.fold(machine.coef_[0], machine.intercept_[0])


def fit_kernel_svc(data: TrainingData, cost: float = 1.0, width: float = 1.0) -> Kernel:
    data, scale = rows_to_store(data)
    gamma = 1 / (width * np.isfinite(scale).sum())
    machine = _fitted(SVC(C=cost, gamma=gamma), data.x / scale, data)
    points = np.ascontiguousarray(machine.support_vectors_.T)
    return Kernel(points, scale, machine.dual_coef_[0], float(gamma), float(machine.intercept_[0]))
