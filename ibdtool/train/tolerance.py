"""What lets a peak model survive another instrument: positions to match to, and perturbed copies to learn from."""

from dataclasses import replace

import numpy as np

from ibdtool.arrays import Ints
from ibdtool.model.copies import Rerun
from ibdtool.model.peak_profile import PeakProfile
from ibdtool.model.signal import Signal
from ibdtool.parallel import stream
from ibdtool.peaks.layout import with_neighbours

COPY_WEIGHT = 2.5  # of all copies together, against the samples themselves
_STRAY_CARRIERS = 0.3  # a position that training never saw counts as seen in this many samples
_COPIES = 8
_MOST_COPIED_ROWS = 4_000
_MOST_SHIFTED = 0.45
_DELETION_QUANTILE = 0.25  # of training heights, so that the level follows the instrument's scale
_NOISE = 1.3


def learn_peak_profile(signal: Signal, tolerance: int) -> PeakProfile:
    profile = PeakProfile(signal.seen_features, 0, np.empty(0), np.empty(0), _STRAY_CARRIERS / len(signal))
    profile = replace(profile.relearnt(profile.match(signal)), tolerance=tolerance)
    # Training has binning slips of its own. Matching it once gathers them at the positions they slipped from.
    return profile.relearnt(profile.match(signal)) if tolerance else profile


def perturbed_copies(signal: Signal, seed: int) -> tuple[Ints, list[Signal]]:
    """Copies of the samples, from mildly to severely perturbed, and the row that each copied row came from."""
    rng = stream(seed, "perturbed copies")
    steps = (np.arange(_COPIES) + 0.5) / _COPIES
    deletions = 2 ** np.quantile(signal.values, steps * _DELETION_QUANTILE)
    features = with_neighbours(signal.seen_features)
    column_of = {name: column for column, name in enumerate(features)}
    columns = np.array([column_of.get(name, -1) for name in signal.features])[signal.columns]
    padded = replace(signal, features=features, columns=columns)
    origins, copies = [], []
    for shifted, deletion in zip(rng.permutation(steps) * _MOST_SHIFTED, deletions, strict=True):
        chosen = rng.permutation(len(signal)) < _MOST_COPIED_ROWS // _COPIES
        table = padded.take(chosen).to_table()
        origins.append(np.flatnonzero(chosen))
        copies.append(Signal.of(Rerun(shifted, deletion, _NOISE).of(table, rng)))
    return np.concatenate(origins), copies
