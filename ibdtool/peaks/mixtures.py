"""One-dimensional Gaussian mixtures, fitted by EM and chosen by BIC.

The model is scikit-learn's GaussianMixture, with its floor on variances. Equal values are fitted as one point with a
count, which makes a column of mostly absent peaks short. EM starts twice, without chance: from the exact k-means
clusters, and from cuts at the widest gaps.
"""

import math
from dataclasses import dataclass

import numpy as np

from ibdtool.arrays import Floats, Ints
from ibdtool.compiled import kernel

MOST_COMPONENTS = 10
_LEAST_VARIANCE = 1e-6
_MOST_POINTS = 128
_MOST_ITERATIONS = 100
_TOLERANCE = 3e-4  # of the mean log-likelihood


@dataclass(frozen=True, eq=False)
class Mixture:
    weights: Floats
    means: Floats
    variances: Floats
    bic: float


@kernel
def _cluster_starts(counts: Floats, values: Floats, most: int) -> Ints:
    """starts[k, end]: where the last cluster begins, in the best split of the first `end` points into k + 1."""
    size = len(values)
    cost, starts = np.full((most, size + 1), np.inf), np.zeros((most, size + 1), np.intp)
    for end in range(1, size + 1):
        count = total = squares = 0.0
        for start in range(end - 1, -1, -1):
            count += counts[start]
            total += counts[start] * values[start]
            squares += counts[start] * values[start] * values[start]
            spread = squares - total * total / count
            for k in range(1, min(most, start + 1)):
                if cost[k - 1, start] + spread < cost[k, end]:
                    cost[k, end], starts[k, end] = cost[k - 1, start] + spread, start
            if start == 0:
                cost[0, end] = spread
    return starts


@kernel
def _expect_and_maximise(counts: Floats, values: Floats, spreads: Floats, shares: Floats, fit: Floats) -> float:
    """From each point's `shares` among the components, fill `fit` with weights, means and variances."""
    samples, (points, components) = counts.sum(), shares.shape
    scales = np.empty(components)
    likelihood = -np.inf
    for _ in range(_MOST_ITERATIONS):
        for k in range(components):
            mass, total, squares = 1e-14, 0.0, 0.0
            for point in range(points):
                mass += counts[point] * shares[point, k]
                total += counts[point] * shares[point, k] * values[point]
            for point in range(points):
                squares += counts[point] * shares[point, k] * ((values[point] - total / mass) ** 2 + spreads[point])
            fit[0, k], fit[1, k], fit[2, k] = mass / samples, total / mass, squares / mass + _LEAST_VARIANCE
            scales[k] = math.log(fit[0, k] / math.sqrt(2 * math.pi * fit[2, k]))
        previous, likelihood = likelihood, 0.0
        for point in range(points):
            top, density = -np.inf, 0.0
            for k in range(components):
                shares[point, k] = scales[k] - ((values[point] - fit[1, k]) ** 2 + spreads[point]) / (2 * fit[2, k])
                top = max(top, shares[point, k])
            for k in range(components):
                shares[point, k] = math.exp(shares[point, k] - top) if shares[point, k] > top - 30 else 0.0
                density += shares[point, k]
            for k in range(components):
                shares[point, k] /= density
            likelihood += counts[point] * (top + math.log(density))
        if abs(likelihood - previous) < _TOLERANCE * samples:
            break
    return likelihood


@kernel
def _select(counts: Floats, values: Floats, spreads: Floats, widest_gaps: Ints) -> tuple[Floats, float]:
    most = min(MOST_COMPONENTS, len(values))
    starts = _cluster_starts(counts, values, most)
    best, least = np.zeros((3, 1)), np.inf
    for components in range(1, most + 1):
        begins = np.zeros((2, len(values)), np.bool_)  # the points that begin a cluster, for each of the two starts
        end = len(values)
        for k in range(components - 1, 0, -1):
            end = starts[k, end]
            begins[0, end] = begins[1, widest_gaps[k - 1] + 1] = True
        for start in range(2):
            shares, fit, k = np.zeros((len(values), components)), np.zeros((3, components)), 0
            for point in range(len(values)):
                k += begins[start, point]
                shares[point, k] = 1
            likelihood = _expect_and_maximise(counts, values, spreads, shares, fit)
            bic = (3 * components - 1) * math.log(counts.sum()) - 2 * likelihood
            if bic < least:
                best, least = fit, bic
    return best, least


def _points(heights: Floats) -> tuple[Floats, Floats, Floats]:
    """Counts, means and variances of the distinct values; where they are many, of narrow bins of them."""
    values, counts = np.unique(heights, return_counts=True)
    if len(values) <= _MOST_POINTS:
        return counts.astype(np.float64), values, np.zeros(len(values))
    # The lowest and highest values keep bins of their own: absent peaks and a saturated detector are spikes.
    edges = np.linspace(values[1], values[-1], _MOST_POINTS - 1)
    _, bins = np.unique(np.searchsorted(edges, values, "right"), return_inverse=True)
    sizes = np.bincount(bins, counts).astype(np.float64)
    means = np.bincount(bins, counts * values) / sizes
    return sizes, means, np.bincount(bins, counts * (values - means[bins]) ** 2) / sizes


def fit_mixture(heights: Floats) -> Mixture:
    """The mixture of 1 to 10 normals with the lowest BIC = (3k − 1) ln n − 2 ln L."""
    counts, values, spreads = _points(heights)
    (weights, means, variances), bic = _select(counts, values, spreads, np.argsort(-np.diff(values), kind="stable"))
    return Mixture(weights / weights.sum(), means, variances, bic)


def draw_heights(mixture: Mixture, samples: int, floor: float, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Of `samples` draws, the positions and heights of those that reach `floor`."""
    counts, sds = rng.multinomial(samples, mixture.weights), np.sqrt(mixture.variances)
    counts[mixture.means + 8 * sds < floor] = 0  # the component of absent peaks need not be drawn
    heights = np.repeat(mixture.means, counts) + np.repeat(sds, counts) * rng.standard_normal(counts.sum())
    heights = heights[heights >= floor]
    return rng.choice(samples, len(heights), replace=False).astype(np.intp), heights
