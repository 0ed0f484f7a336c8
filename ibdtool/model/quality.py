"""Quality control: whether a sample is enough like those in training for its score to mean anything."""

from dataclasses import dataclass

import numpy as np

from ibdtool.arrays import Floats
from ibdtool.errors import count_of
from ibdtool.model.peak_profile import PeakProfile
from ibdtool.model.predictor import Profile
from ibdtool.model.signal import Matched

MOST_UNKNOWN = 0.5


def cell_weights(matched: Matched) -> Floats:
    """Each peak counts alike, and each taxon by the root of its share, so that one bloom does not make a stranger."""
    signal = matched.signal
    weights = (np.ones(len(signal.rows)) if signal.sheet.kind == "peaks" else np.sqrt(signal.shares)) * (
        matched.known >= 0
    )
    return weights / np.maximum(signal.per_sample(weights), 1e-300)[signal.rows]


def familiarity(matched: Matched, usual: Floats) -> Floats:
    """The mean log of the weight that training put on each sample's features."""
    return matched.signal.per_sample(cell_weights(matched) * np.log(usual)[matched.known])


@dataclass(frozen=True, eq=False)
class Measures:
    """What is checked, for each sample."""

    amount: Floats  # peaks or reads; NaN for proportions
    unknown: Floats  # the share of peaks or reads on features that the model never saw
    resemblance: Floats  # 1 for the median training sample, 0 for one with its features scrambled


@dataclass(frozen=True, eq=False)
class Quality:
    least_amount: float
    most_amount: float
    required_channels: tuple[str, ...]
    usual: Floats  # each feature's mean weight in training
    scrambled: float  # the familiarity at which resemblance is 0
    typical: float  # and at which it is 1
    least_resemblance: float  # −inf where training shows no pattern that all samples share

    def measure(self, matched: Matched) -> Measures:
        signal, unknown = matched.signal, matched.known < 0
        if signal.sheet.kind == "peaks":
            amount = signal.richness.astype(np.float64)
            unknown_share = signal.per_sample(unknown) / np.maximum(amount, 1)
        else:
            amount = signal.per_sample(signal.values) if signal.sheet.unit == "counts" else np.full(len(signal), np.nan)
            unknown_share = signal.per_sample(signal.shares * unknown)
        resemblance = (familiarity(matched, self.usual) - self.scrambled) / (self.typical - self.scrambled)
        return Measures(amount, unknown_share, resemblance)

    def reasons(self, matched: Matched, profile: Profile) -> list[list[str]]:
        """Why each sample fails, in words that say what to do. The list is empty for a sample that passes."""
        signal, measures = matched.signal, self.measure(matched)
        peaks = isinstance(profile, PeakProfile)
        noun, redo = ("peak", "repeat the PCR and the run") if peaks else ("read", "sequence the sample again")
        features = "lengths or channels" if peaks else "taxa"
        cause = "channel names and the size standard" if peaks else "primers, the taxonomy and the feature names"
        reasons: list[list[str]] = [[] for _ in range(len(signal))]
        for row, (amount, unknown, resemblance) in enumerate(
            zip(measures.amount.tolist(), measures.unknown.tolist(), measures.resemblance.tolist(), strict=True)
        ):
            if amount < self.least_amount:
                reasons[row].append(
                    f"too shallow, {count_of(round(amount), noun)} where {self.least_amount:,.0f} are needed: {redo}"
                )
            elif amount > self.most_amount:
                reasons[row].append(
                    f"{amount:,.0f} peaks, far more than in training: check the baseline and the detection threshold"
                )
            if unknown > MOST_UNKNOWN:
                reasons[row].append(
                    f"{unknown:.0%} of {noun}s are on {features} unknown to the model: check the {cause}"
                )
            elif resemblance < self.least_resemblance:
                reasons[row].append(f"unlike every training sample: check the specimen type, the {cause}")
        if isinstance(profile, PeakProfile):
            channel_of = profile.channel_of(signal)
            for channel in self.required_channels:
                for row in np.flatnonzero(
                    signal.per_sample(channel_of == profile.channels.index(channel)) == 0
                ).tolist():
                    reasons[row].append(f"no peaks in channel {channel}: check that dye's PCR and the export")
        for row in np.flatnonzero(signal.richness == 0).tolist():
            reasons[row] = [f"empty, no {noun}s at all: {redo}"]
        return reasons
