"""Learners of Ha et al. that need no call to scikit-learn to give its probabilities."""

import numpy as np

from ibdtool.arrays import Floats
from ibdtool.model.linear import Linear
from ibdtool.model.scorers import Bayes, Neighbours
from ibdtool.parallel import stream
from ibdtool.train.learners.data import TrainingData
from ibdtool.train.learners.penalised import fit_glmnet
from ibdtool.train.learners.scaling import Scaling

MOST_STORED_ROWS = 2_000


def fit_logistic(data: TrainingData, cost: float = 0.1) -> Linear:
    """LogisticRegression(C=cost) on standardised inputs."""
    return fit_glmnet(data, alpha=0, penalty=1 / (cost * len(data.x)))


def rows_to_store(data: TrainingData) -> tuple[TrainingData, Floats]:
    """At most 2,000 rows, in an order that does not follow their IDs, and the scale of each input."""
    data = data.take(stream(data.seed, "stored rows").permutation(len(data.x))[:MOST_STORED_ROWS])
    scaling = Scaling.fit(data)
    scale = np.full(scaling.inputs, np.inf)  # an input that never varied adds no distance
    scale[scaling.kept] = scaling.sd
    return data, scale


def fit_knn(data: TrainingData, k: int = 15) -> Neighbours:
    """KNeighborsClassifier(k) on standardised inputs."""
    data, scale = rows_to_store(data)
    points = np.ascontiguousarray((data.x / scale).T)
    return Neighbours(points, scale, data.is_case.astype(np.float64), min(k, max(1, len(data.x) // 2)))


def fit_bayes(data: TrainingData, smoothing: float = 0.01) -> Bayes:
    """GaussianNB(var_smoothing=smoothing). Its default of 1e-9 would let one taxon absent from a class decide alone."""
    means, variances, totals = [], [], []
    for rows in (~data.is_case, data.is_case):
        x, weights = data.x[rows], data.weights[rows]
        means.append(np.average(x, axis=0, weights=weights))
        variances.append(np.average((x - means[-1]) ** 2, axis=0, weights=weights))
        totals.append(weights.sum())
    floor = smoothing * (data.x.var(axis=0).max() or 1)
    return Bayes(np.array(means), np.array(variances) + floor, float(np.log(totals[1] / totals[0])))
