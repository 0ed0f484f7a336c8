"""Finds samples that were exported wrongly: another scale or rank, swapped dyes, or only a part of the profile.

Their features are all familiar, so they pass the limits in quality.py, and most would be called positive.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import TypeAlias

import numpy as np

from ibdtool.model.model import Model
from ibdtool.model.peak_profile import PeakProfile
from ibdtool.model.signal import Matched, Signal
from ibdtool.model.taxa_profile import TaxaProfile

Findings: TypeAlias = Iterator[tuple[int, str]]  # a sample's row, and what is wrong with it

_LEAST_LOG2_RFU = 6.0  # a model whose peaks average less was trained on another scale, such as shares
_MOST_GAIN = 8.0  # log2 RFU above the usual height
_DECISIVE = np.log(1e5)  # a log likelihood ratio
_NEARBY = np.array([1, 1, 1, 3, 6, 3, 1, 1, 1]) / 18  # where a known peak may be sized, from −4 to 4 nt
_LEAST_COVERED = 0.7
_FEWEST_LOST_TAXA = 10
_RARE = 0.003  # a share that a sample of 1,000 reads still shows
_NAMED_SHARE = 0.25


def _other_scale(profile: PeakProfile, signal: Signal) -> Findings:
    usual = float(np.average(profile.height, weights=profile.prevalence))
    mean = signal.per_sample(signal.values) / np.maximum(signal.richness, 1)
    least = usual / 2 if usual >= _LEAST_LOG2_RFU else 0
    for row in np.flatnonzero((mean < least) | (mean > usual + _MOST_GAIN)).tolist():
        yield row, f"peaks average {mean[row]:.1f} log2 RFU, against {usual:.1f} in training: check the heights' unit"


def _swapped_channels(profile: PeakProfile, signal: Signal) -> Findings:
    fit = np.log([np.convolve(expected + profile.stray, _NEARBY, "same") for expected in profile.expected])
    channel, place = profile.locate(signal)
    cells = [np.flatnonzero(channel == number) for number in range(len(fit))]
    for pair in combinations(range(len(fit)), 2):
        gain = np.zeros(len(signal))
        for given, other in (pair, pair[::-1]):
            gain += np.bincount(signal.rows[cells[given]], (fit[other] - fit[given])[place[cells[given]]], len(signal))
        first, second = (profile.channels[number] for number in pair)
        for row in np.flatnonzero(gain > _DECISIVE).tolist():
            yield row, f"channels {first} and {second} seem to be swapped: check which dye has which name"


def _part_of_the_range(profile: PeakProfile, signal: Signal) -> Findings:
    """The peaks span little of the sizes that training's do, and are too many for that to be chance."""
    channel, place = profile.locate(signal)
    surprise, covered, whole = np.zeros((3, len(signal)))
    for number, expected in enumerate(profile.expected):
        below = np.append(0, np.cumsum(np.convolve(expected + 1e-9, _NEARBY, "same")))
        rows, places = signal.rows[channel == number], place[channel == number]
        starts = np.flatnonzero(np.diff(rows, prepend=-1))
        spanned = below[np.maximum.reduceat(places, starts) + 1] - below[np.minimum.reduceat(places, starts)]
        inner_peaks = np.maximum(np.diff(starts, append=len(rows)) - 2, 0)
        surprise[rows[starts]] -= inner_peaks * np.log(spanned / below[-1])
        covered[rows[starts]] += spanned
        whole[rows[starts]] += below[-1]
    for row in np.flatnonzero((surprise > _DECISIVE) & (covered < _LEAST_COVERED * whole)).tolist():
        yield row, "peaks cover only part of the usual sizes: check the size standard and the range exported"


def _no_rare_taxa(model: Model, signal: Signal) -> Findings:
    """A patient with few taxa still has rare ones. A list of the top taxa has none, nor have shares of a few reads."""
    medians = model.reference.percentiles[1]
    rarest = np.ones(len(signal))
    np.minimum.at(rarest, signal.rows, signal.shares)
    lost = np.searchsorted(np.sort(medians[medians > 0]), rarest)
    for row in np.flatnonzero((rarest > _RARE) & (lost > np.maximum(signal.richness, _FEWEST_LOST_TAXA))).tolist():
        yield row, f"no taxon is rarer than {rarest[row]:.1%}: check the depth, and that every taxon was exported"


def _coarser_rank(model: Model, profile: TaxaProfile, matched: Matched) -> Findings:
    """A family's total would otherwise be read as that family's unnamed genus."""
    usual = model.quality.usual
    depth = np.quantile(profile.depths, 1 - _NAMED_SHARE, weights=usual, method="inverted_cdf")
    known = matched.known >= 0
    fine = matched.signal.per_sample(known & (profile.depths >= depth)[matched.known])
    for row in np.flatnonzero((fine == 0) & (matched.signal.per_sample(known) > 0)).tolist():
        yield row, "its taxa are of a higher rank than the model's: export them at the rank used in training"


def find_partial(model: Model, signal: Signal) -> Findings:
    profile = model.predictor.encoder.profile
    return _part_of_the_range(profile, signal) if isinstance(profile, PeakProfile) else _no_rare_taxa(model, signal)


def find_slips(model: Model, matched: Matched) -> Findings:
    profile, signal = model.predictor.encoder.profile, matched.signal
    if isinstance(profile, PeakProfile):
        yield from _other_scale(profile, signal)
        yield from _swapped_channels(profile, signal)
    else:
        yield from _coarser_rank(model, profile, matched)
    if model.quality.least_resemblance > -np.inf:
        yield from find_partial(model, signal)
