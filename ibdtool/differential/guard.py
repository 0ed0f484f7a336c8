"""A p-value for a pooled effect that holds where the normal one is optimistic."""

import numpy as np

from ibdtool.arrays import Floats
from ibdtool.differential.reml import pool, student_p, typical_tau2

_MOST_BANDS = 4
_BAND = 20  # the fewest features that make a band of prevalence


def guarded_p(effects: Floats, errors: Floats, freedom: Floats, prevalence: Floats) -> Floats:
    """Test each row of features × studies `effects`, allowing for three things that the normal test ignores.

    Small groups: `errors` are the guarded ones, and t has Satterthwaite's mix of the studies' degrees of `freedom`.
    Few studies: τ² is at least the typical feature's. Sparse counts: a shift in composition moves common features but
    not the zeros of rare ones, so an effect counts only as far as it also stands out among features as prevalent.
    """
    pooled = pool(effects, errors, least_tau2=typical_tau2(effects, errors))
    variances = np.square(errors)
    within = np.nan_to_num(pooled.shares * variances / (variances + np.nan_to_num(pooled.tau2)[:, None]))
    background = _background(pooled.estimate, (pooled.shares * prevalence).sum(axis=1))
    size = np.abs(pooled.estimate)
    excess = np.clip(size - np.sign(pooled.estimate) * background, 0, size)
    return student_p(excess / pooled.se, 1 / (np.square(within) @ (1 / freedom)))


def _background(estimates: Floats, prevalence: Floats) -> Floats:
    """The median estimate of the features that are about as prevalent as each."""
    count = min(len(estimates) // _BAND, _MOST_BANDS)
    if not count:
        return np.zeros(len(estimates))
    band = np.searchsorted(np.quantile(prevalence.round(9), np.arange(1, count) / count), prevalence.round(9))
    medians = {one: np.median(estimates[band == one]) for one in np.unique(band).tolist()}
    return np.array([medians[one] for one in band.tolist()])
