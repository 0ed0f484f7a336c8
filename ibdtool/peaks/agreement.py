"""What became of each of a reference profile's peaks in its replicate."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from ibdtool.arrays import Bools, Floats, Ints, Texts
from ibdtool.peaks.layout import Layout
from ibdtool.tables.profile import Kind

MEASURES = ("missing", "shifted", "deleted", "intensity_difference", "r2", "cosine_distance")


@dataclass(frozen=True, eq=False)
class Counterparts:
    """For each of the reference's columns, the replicate's at the same length and 1 nt either side (−1: none)."""

    same: Ints
    shorter: Ints
    longer: Ints

    @classmethod
    def of(cls, reference: Sequence[str], replicate: Sequence[str], kind: Kind) -> Self:
        # The replicate's features come first, so that a position below their number is one of its columns.
        union = {name: position for position, name in enumerate(dict.fromkeys([*replicate, *reference]))}
        same = np.array([union[name] for name in reference], dtype=np.intp)
        shorter = longer = np.full(len(reference), -1)
        if kind == "peaks":
            layout = Layout.of(tuple(union))
            shorter, longer = layout.shorter[same], layout.longer[same]
        return cls(*(np.where(columns < len(replicate), columns, -1) for columns in (same, shorter, longer)))


@dataclass(frozen=True, eq=False)
class Agreement:
    """A value for each pair. Missing, shifted and deleted are shares of the reference's peaks."""

    peaks: Ints
    missing: Floats
    shifted: Floats
    deleted: Floats
    intensity_difference: Floats  # the mean absolute log2 difference of the peaks in both; NaN where there is none
    r2: Floats
    cosine_distance: Floats
    # And a value for each peak of the reference, pair after pair.
    heights: Floats
    was_deleted: Bools

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def measures(self) -> dict[str, Floats]:
        return {name: getattr(self, name) for name in MEASURES}


def specimen_means(values: Floats, specimens: Texts) -> Floats:
    """The mean over each specimen's pairs, which are not independent of each other."""
    _, specimen = np.unique(specimens, return_inverse=True)
    return np.bincount(specimen, values) / np.bincount(specimen)


def cosine_distances(products: Floats, first_squares: Floats, second_squares: Floats) -> Floats:
    """1 − cosine, from x · y, x · x and y · y. An empty profile is at distance 1 from everything."""
    norms = np.sqrt(first_squares * second_squares)
    return np.clip(1 - products / np.where(norms > 0, norms, 1), 0, 1).round(12)


def measure_agreement(reference: Floats, replicate: Floats, columns: Counterparts, width: int, kind: Kind) -> Agreement:
    """Compare row with row: peaks in log2 RFU, taxa as shares. R² is over `width` features, absent ones included."""
    rows, at = np.divmod(np.flatnonzero(reference > 0), reference.shape[1])

    def in_replicate(counterparts: Ints) -> Floats:
        return np.where(counterparts[at] >= 0, replicate[rows, counterparts[at]], 0)

    def per_pair(values: Floats | Bools) -> Floats:
        return np.bincount(rows, values, len(reference)).astype(np.float64)

    x, y = reference[rows, at], in_replicate(columns.same)
    missing = y == 0
    deleted = missing & (in_replicate(columns.shorter) == 0) & (in_replicate(columns.longer) == 0)
    peaks = np.bincount(rows, minlength=len(reference))
    sum_x, sum_y = per_pair(x), replicate.sum(axis=1)
    xy, xx, yy = per_pair(x * y), per_pair(x * x), np.einsum("ij,ij->i", replicate, replicate)
    with np.errstate(divide="ignore", invalid="ignore"):
        differences = np.where(missing, 0, np.abs(y - x if kind == "peaks" else np.log2(y / x)))
        r2 = (width * xy - sum_x * sum_y) ** 2 / ((width * xx - sum_x**2) * (width * yy - sum_y**2))
        return Agreement(
            peaks=peaks,
            missing=per_pair(missing) / peaks,
            shifted=per_pair(missing & ~deleted) / peaks,
            deleted=per_pair(deleted) / peaks,
            intensity_difference=(per_pair(differences) / per_pair(~missing)).round(12),
            r2=np.where(np.isfinite(r2), np.clip(r2, 0, 1), np.nan).round(12),
            cosine_distance=cosine_distances(xy, xx, yy),
            heights=x,
            was_deleted=deleted,
        )
