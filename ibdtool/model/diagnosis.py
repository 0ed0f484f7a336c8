"""What a model says about each sample."""

import logging
from dataclasses import dataclass

import numpy as np

from ibdtool.arrays import Bools, Floats, Texts
from ibdtool.errors import AnalysisError, UsageError, count_of, name_some
from ibdtool.model.calibration import INVALID, at_prevalence
from ibdtool.model.model import Model
from ibdtool.model.peak_profile import PeakProfile
from ibdtool.model.signal import Matched, Signal
from ibdtool.model.slips import find_slips
from ibdtool.peaks.layout import Layout
from ibdtool.tables.classes import levels
from ibdtool.tables.features import HASH
from ibdtool.tables.profile import ADJUSTED, ProfileTable
from ibdtool.tables.results import Column

log = logging.getLogger(__name__)

NO_BETTER_THAN_CHANCE = "the model did no better than chance in validation"


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """An entry per sample, in the table's order."""

    samples: tuple[str, ...]
    probability: Floats  # of the case class at `prevalence`; NaN for an invalid sample
    calls: Texts  # positive, negative, indeterminate or invalid
    reasons: tuple[str, ...]  # why the call is not a confident one
    prevalence: float
    matched: Matched

    @property
    def invalid(self) -> Bools:
        invalid: Bools = self.calls == INVALID
        return invalid

    def columns(self) -> dict[str, Column]:
        return {"sample": self.samples, "probability": self.probability, "call": self.calls, "reasons": self.reasons}


def refuse_adjusted(table: ProfileTable) -> None:
    if table.marked(ADJUSTED).any():
        raise AnalysisError(
            f"{table.source} is batch-adjusted, so each row carries information from the others, and a new patient's "
            "sample would not. Use the table as it was, and give --adjust-batch to train, evaluate or loso."
        )


def match_table(model: Model, table: ProfileTable) -> Matched:
    """A table as the model sees it, after checking that the model can read such a table at all."""
    table.require_kind(model.kind, "This model")
    refuse_adjusted(table)
    return model.predictor.match(Signal.of(table))


def judge(model: Model, matched: Matched, output: Floats) -> tuple[Floats, Texts, tuple[str, ...]]:
    """Each sample's calibrated probability (an invalid one's too), its call, and the reasons."""
    encoder = model.predictor.encoder
    faults = model.quality.reasons(matched, encoder.profile)
    for row, slip in find_slips(model, matched):
        faults[row] = faults[row] or [slip]
    for covariate in encoder.covariates:
        for found, problem in zip(faults, covariate.problems(matched.signal.sheet), strict=True):
            found.extend([problem] if problem else [])
    probability = model.calibration.probability(output)
    calls = np.where([bool(found) for found in faults], INVALID, model.calibration.calls(probability))
    caveat = "" if model.calibration.beats_chance else NO_BETTER_THAN_CHANCE
    return probability, calls, tuple("; ".join(found) or caveat for found in faults)


def _note_gaps(model: Model, matched: Matched) -> None:
    signal = matched.signal
    if len(signal.rows) and (matched.known < 0).all():
        theirs = name_some(signal.seen_features, 3)
        log.warning(
            f"{signal.sheet.source} has no feature in common with the model. It has {theirs}; "
            f"the model has {name_some(model.features, 3)}."
        )
    if isinstance(profile := model.predictor.encoder.profile, PeakProfile):
        known = {channel.casefold() for channel in profile.channels}
        if strange := sorted(
            name for name in set(Layout.of(signal.seen_features).channels.tolist()) if name.casefold() not in known
        ):
            log.warning(
                f"Peaks in {name_some(strange)} are not scored: the model's channels are {name_some(profile.channels)}."
            )
    unproven = (name for name in signal.seen_features if name not in signal.sequences and not HASH.fullmatch(name))
    if name := next((name for name in unproven if model.sequences.get(name, name) != name), None):
        log.warning(
            f"{signal.sheet.source} gives no sequence for {name!r}, so it is taken to be the model's ASV of that name. "
            "If this run was denoised on its own, its numbers mean other ASVs: add --sequences."
        )
    for covariate in model.predictor.encoder.covariates:
        column, values = covariate.column, levels(signal.sheet, covariate.column).tolist()
        if missing := values.count(""):
            log.warning(f"{column!r} is missing for {count_of(missing, 'sample')}: the training mean stands in.")
        if strange := [value for value in dict.fromkeys(values) if covariate.overlooks(value)]:
            log.warning(
                f"The model knows {column!r} only as {name_some(covariate.levels, 12)}: "
                f"the training mean stands in for {name_some(strange)}."
            )


def predict(model: Model, table: ProfileTable, *, prevalence: float = 0.5) -> Diagnosis:
    """Score each sample alone. `prevalence` restates the probability for a population, and never changes the call."""
    if not 0 < prevalence < 1:
        raise UsageError(f"--prevalence {prevalence:g} is out of range: give a share between 0 and 1, such as 0.05.")
    matched = match_table(model, table)
    probability, calls, reasons = judge(model, matched, model.predictor.output(matched))
    _note_gaps(model, matched)
    probability = np.where(calls == INVALID, np.nan, at_prevalence(probability, prevalence))
    return Diagnosis(table.samples, probability, calls, reasons, prevalence, matched)
