"""Statistics that several packages use."""

from dataclasses import dataclass

import numpy as np

from ibdtool.arrays import Bools, Floats


def fdr(p: Floats) -> Floats:
    """Benjamini-Hochberg q-values. A NaN is not counted as a test, and stays NaN."""
    q = np.full(len(p), np.nan)
    order = np.argsort(p, kind="stable")[: np.count_nonzero(~np.isnan(p))]
    scaled = p[order] * len(order) / np.arange(1, len(order) + 1)
    q[order] = np.minimum(np.minimum.accumulate(scaled[::-1])[::-1], 1)
    return q


def placements(scores: Floats, among: Floats) -> Floats:
    """For each score, the share of `among` that lies below it, ties counting half."""
    ordered = np.sort(among)
    return (np.searchsorted(ordered, scores, "left") + np.searchsorted(ordered, scores, "right")) / (2 * len(among))


def auc(is_case: Bools, scores: Floats) -> float:
    """The chance that a case outscores a control, ties counting half. NaN where a class is missing."""
    if is_case.all() or not is_case.any():
        return np.nan
    return float(placements(np.sort(scores[is_case]), scores[~is_case]).mean())


@dataclass(frozen=True)
class Ordination:
    coordinates: Floats  # samples × axes; each axis's largest coordinate is positive
    eigenvalues: Floats
    explained: Floats  # each axis's share of the total sum of squares


def principal_coordinates(distances: Floats, axes: int = 2) -> Ordination:
    """Classical scaling of a square distance matrix (Gower 1966), as R's cmdscale, for the leading axes only."""
    from scipy.sparse.linalg import eigsh

    centred = np.square(distances)
    centred -= centred.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    centred *= -0.5
    size, total = len(centred), float(np.trace(centred))
    if size > 300 and total > 0:
        values, vectors = eigsh(centred, axes, which="LA", v0=np.cos(np.arange(size)))
    else:
        values, vectors = np.linalg.eigh(centred)
    leading = np.argsort(values)[::-1][:axes]
    eigenvalues, coordinates = np.zeros(axes), np.zeros((size, axes))
    eigenvalues[: len(leading)] = np.maximum(values[leading], 0)
    coordinates[:, : len(leading)] = vectors[:, leading]
    coordinates *= np.sqrt(eigenvalues) * np.sign(coordinates[np.abs(coordinates).argmax(axis=0), np.arange(axes)])
    return Ordination(coordinates, eigenvalues, eigenvalues / total if total > 0 else eigenvalues)
