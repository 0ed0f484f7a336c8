"""Learns quality control's limits and the controls' reference range."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ibdtool.arrays import Bools
from ibdtool.model.model import Model, ReferenceRange
from ibdtool.model.peak_profile import PeakProfile
from ibdtool.model.predictor import Profile
from ibdtool.model.quality import Quality, cell_weights, familiarity
from ibdtool.model.signal import Matched, Signal
from ibdtool.model.slips import find_partial
from ibdtool.parallel import stream

_ENOUGH_READS = 1_000
_READS_WITHOUT_TRAINING_DEPTH = 200
_USUAL_FLOOR = 0.03  # of an even spread, so that no one feature makes a sample strange
_LEAST_RESEMBLANCE = 0.4
_SCRAMBLED_SAMPLES = 200
_CHANNEL_PRESENCE = 0.99
_MOST_PARTIAL = 0.05
_REFERENCE_FEATURES = 300


def _scrambled(matched: Matched, profile: Profile, seed: int) -> Matched:
    """Some of these samples, with each cell on a random one of the model's features."""
    rng = stream(seed, "scrambled")
    signal = matched.signal.take(rng.permutation(len(matched.signal)) < _SCRAMBLED_SAMPLES)
    columns = rng.integers(len(profile.features), size=len(signal.rows))
    return profile.match(replace(signal, features=profile.features, sequences={}, taxonomy={}, columns=columns))


def _required_channels(profile: PeakProfile, seen: Sequence[Matched]) -> tuple[str, ...]:
    present = np.hstack(
        [
            [part.signal.per_sample(channel_of == number) > 0 for number in range(len(profile.channels))]
            for part in seen
            for channel_of in [profile.channel_of(part.signal)]
        ]
    )
    return tuple(name for name, row in zip(profile.channels, present, strict=True) if row.mean() >= _CHANNEL_PRESENCE)


def learn_quality(profile: Profile, matched: Matched, copies: Sequence[Matched], seed: int) -> Quality:
    """Limits lie well outside the training samples and their perturbed copies, cases and controls alike."""
    signal, seen, width = matched.signal, [matched, *copies], len(profile.features)
    channels: tuple[str, ...] = ()
    if isinstance(profile, PeakProfile):
        peaks = np.concatenate([part.signal.richness for part in seen])
        least, most = np.quantile(peaks, 0.02) / 2, 3 * float(peaks.max())
        channels = _required_channels(profile, seen)
    elif signal.sheet.unit == "counts":
        least, most = min(_ENOUGH_READS, np.quantile(signal.per_sample(signal.values), 0.1) / 4), np.inf
    else:
        least, most = _READS_WITHOUT_TRAINING_DEPTH, np.inf
    known = matched.known >= 0
    usual = np.bincount(matched.known[known], cell_weights(matched)[known], width) / len(signal) + _USUAL_FLOOR / width
    scrambled = float(np.median(familiarity(_scrambled(matched, profile, seed), usual)))
    typical = max(float(np.median(familiarity(matched, usual))), scrambled + 1e-6)
    lowest = float(np.quantile(np.concatenate([familiarity(part, usual) for part in seen]), 0.05)) - scrambled
    limit = min(_LEAST_RESEMBLANCE, 0.6 * lowest / (typical - scrambled)) if lowest > 0.1 else -np.inf
    return Quality(float(np.ceil(least)), most, channels, usual, scrambled, typical, limit)


def sparing_its_own(model: Model, signal: Signal) -> Model:
    """Where training samples themselves look like parts of a profile, that is the disease: demand no pattern."""
    if sum(1 for _ in find_partial(model, signal)) <= _MOST_PARTIAL * len(signal):
        return model
    return replace(model, quality=replace(model.quality, least_resemblance=-np.inf))


def learn_reference(matched: Matched, is_case: Bools) -> ReferenceRange:
    signal = matched.signal
    control = ~is_case[signal.rows] & (matched.known >= 0)
    totals = np.bincount(matched.known[control], signal.amounts[control])
    commonest = np.argsort(-totals, kind="stable")[:_REFERENCE_FEATURES]
    amounts = matched.spread(commonest, signal.amounts)[~is_case]
    return ReferenceRange(commonest, np.percentile(amounts, [5, 50, 95], axis=0))
