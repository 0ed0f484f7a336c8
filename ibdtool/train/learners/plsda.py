"""Partial least squares discriminant analysis, as caret's plsda."""

from dataclasses import dataclass

import numpy as np

from ibdtool.arrays import Floats
from ibdtool.model.linear import Linear
from ibdtool.train.learners.data import TrainingData
from ibdtool.train.learners.scaling import Scaling


@dataclass(frozen=True, eq=False)
class Components:
    """scores = z · rotations, and the fitted 0/1 response is scores · slopes + case_share."""

    scaling: Scaling
    rotations: Floats  # kept inputs × components; a component that the data cannot support is 0
    slopes: Floats
    case_share: float

    def scores(self, x: Floats) -> Floats:
        return self.scaling.standardise(x) @ self.rotations


def pls_components(data: TrainingData, count: int = 2) -> Components:
    """Orthogonal-scores PLS. With one response only it needs deflating, so the inputs are never rewritten."""
    scaling = Scaling.fit(data)
    z = scaling.standardise(data.x)
    case_share = float(np.average(data.is_case, weights=data.weights))
    residual = data.is_case - case_share
    rotations, loadings = np.zeros((2, z.shape[1], count))
    slopes = np.zeros(count)
    for component in range(count):
        direction = (data.weights * residual) @ z
        if (size := np.linalg.norm(direction)) < 1e-9 * len(z):
            break
        rotations[:, component] = (direction - rotations @ (direction @ loadings)) / size
        scores = z @ rotations[:, component]
        projection = data.weights * scores / (data.weights @ scores**2)
        loadings[:, component] = projection @ z
        slopes[component] = projection @ residual
        residual = residual - slopes[component] * scores
    return Components(scaling, rotations, slopes, case_share)


def fit_plsda(data: TrainingData, components: int = 2) -> Linear:
    """The probability is caret's: the softmax of the fitted responses y and 1 − y, which is sigmoid(2y − 1)."""
    pls = pls_components(data, components)
    return pls.scaling.fold(2 * pls.rotations @ pls.slopes, 2 * pls.case_share - 1)
