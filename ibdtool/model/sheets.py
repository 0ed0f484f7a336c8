"""The numbers behind each sample's printed page."""

from dataclasses import dataclass

import numpy as np

from ibdtool.arrays import Floats
from ibdtool.errors import UsageError
from ibdtool.model.answers import Answers
from ibdtool.model.explanation import explain_diagnosis
from ibdtool.model.model import Model
from ibdtool.model.signal import Signal

MOST_SHEETS = 500
_DRIVERS = 8


@dataclass(frozen=True, eq=False)
class SampleSheet:
    signal: Signal  # the sample alone, as it was measured
    amount: float  # see `Measures`
    unknown: float
    resemblance: float
    on_reference: Floats  # its amounts of the features of the reference range
    drivers: tuple[tuple[str, float], ...]  # the largest Shapley values, by short name and amount; none if invalid


def _amount_words(model: Model, amount: float) -> str:
    return ", absent" if not amount else f", {2**amount:,.0f} RFU" if model.kind == "peaks" else f", {amount:.2%}"


def sample_sheets(model: Model, answers: Answers, seed: int) -> list[SampleSheet]:
    if (samples := sum(len(diagnosis.samples) for diagnosis in answers.diagnoses)) > MOST_SHEETS:
        raise UsageError(
            f"A report has a page a sample, up to {MOST_SHEETS}, and there are {samples:,}. Split the table."
        )
    sheets = []
    for diagnosis in answers.diagnoses:
        matched, signal = diagnosis.matched, diagnosis.matched.signal
        measures, on_reference = (
            model.quality.measure(matched),
            matched.spread(model.reference.features, signal.amounts),
        )
        drivers = {}
        if not diagnosis.invalid.all():
            told = explain_diagnosis(model, diagnosis, seed=seed)
            for sample, shapley, values in zip(told.sheet.samples, told.shapley, told.values, strict=True):
                drivers[sample] = tuple(
                    (
                        told.labels[at] + ("" if told.is_covariate[at] else _amount_words(model, values[at])),
                        float(shapley[at]),
                    )
                    for at in np.argsort(-np.abs(shapley), kind="stable")[:_DRIVERS]
                    if shapley[at]
                )
        for row, sample in enumerate(diagnosis.samples):
            alone = signal.take(np.arange(len(signal)) == row)
            checks = measures.amount[row], measures.unknown[row], measures.resemblance[row]
            sheets.append(SampleSheet(alone, *checks, on_reference[row], drivers.get(sample, ())))
    return sheets
