"""All that `predict` reports for several tables: diagnoses, what-ifs on covariates, and stability."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ibdtool.arrays import Floats
from ibdtool.defaults import SEED
from ibdtool.errors import TableError, UsageError, name_some
from ibdtool.model.calibration import CALLS, INDETERMINATE, INVALID, NEGATIVE, POSITIVE
from ibdtool.model.card import cutoff_words, percent, rate
from ibdtool.model.diagnosis import Diagnosis, predict
from ibdtool.model.model import Model
from ibdtool.tables.profile import ProfileTable
from ibdtool.tables.results import Column

ASSOCIATION = (
    "A what-if with --set shows an association in the training cohort. "
    "It is not the effect of a treatment, and not advice."
)


@dataclass(frozen=True, eq=False)
class Answers:
    diagnoses: Sequence[Diagnosis]  # one a table
    changes: Sequence[tuple[str, str]]
    as_recorded: Floats | None  # each probability without the changes, where the tables have those covariates
    stability: Floats | None

    @property
    def invalid(self) -> int:
        return sum(int(diagnosis.invalid.sum()) for diagnosis in self.diagnoses)

    @property
    def prevalence(self) -> float:
        return self.diagnoses[0].prevalence

    def columns(self) -> dict[str, Column]:
        parts = [diagnosis.columns() for diagnosis in self.diagnoses]
        columns: dict[str, Column] = {name: [cell for part in parts for cell in part[name]] for name in parts[0]}
        extras = {"stability": self.stability, "probability_as_recorded": self.as_recorded}
        return columns | {name: column for name, column in extras.items() if column is not None}


def set_covariates(model: Model, table: ProfileTable, changes: Sequence[tuple[str, str]]) -> ProfileTable:
    """The table with each of these covariates set to one value for all samples."""
    known = {covariate.column.casefold(): covariate for covariate in model.predictor.encoder.covariates}
    for column, value in changes:
        if column.casefold() not in known:
            has = f"Its covariates are {name_some(model.covariates, 12)}." if known else "It has none."
            raise UsageError(f"--set {column}: the model has no such covariate. {has}")
        if isinstance(problem := known[column.casefold()].read(value, strictly=True), str):
            raise UsageError(f"--set: {problem}.")
        table = table.annotate(column, [value] * len(table))
    return table


def answer(
    model: Model,
    tables: Iterable[ProfileTable],
    *,
    prevalence: float = 0.5,
    changes: Sequence[tuple[str, str]] = (),
    stability: bool = False,
    seed: int = SEED,
) -> Answers:
    diagnoses, recorded, stabilities = [], [], []
    source_of: dict[str, str] = {}
    for table in tables:
        if twin := next((sample for sample in table.samples if sample in source_of), None):
            raise TableError(
                f"Sample {twin!r} is in both {source_of[twin]} and {table.source}. Predict them apart, or rename one."
            )
        source_of |= dict.fromkeys(table.samples, table.source)
        changed = set_covariates(model, table, changes)
        diagnoses.append(predict(model, changed, prevalence=prevalence))
        if changes and all(table.find_annotation(column) for column, _ in changes):
            recorded.append(predict(model, table, prevalence=prevalence).probability)
        if stability:
            from ibdtool.model.stability import call_stability  # loads the perturbations

            stabilities.append(call_stability(model, changed, diagnoses[-1], seed=seed))
    as_recorded = np.concatenate(recorded) if len(recorded) == len(diagnoses) else None
    return Answers(diagnoses, changes, as_recorded, np.concatenate(stabilities) if stability else None)


def tally(columns: dict[str, Column]) -> str:
    calls = list(columns["call"])
    return ", ".join(f"{calls.count(call):,} {call}" for call in CALLS if call in calls)


def headline(model: Model, call: str) -> str:
    classes = model.provenance.classes
    meaning = {
        POSITIVE: f"the profile points to {classes.case_name}",
        NEGATIVE: f"the profile points to {classes.control_name}",
        INDETERMINATE: "the profile does not settle it",
        INVALID: "no result can be given",
    }
    return f"{call.upper()}: {meaning[call]}"


def answer_facts(model: Model, answers: Answers, columns: dict[str, Column], row: int) -> list[tuple[str, str]]:
    """One sample's result in words. `columns` is `answers.columns()`."""
    if columns["call"][row] == INVALID:
        return [("Quality control", f"failed: {columns['reasons'][row]}")]
    case, prevalence = model.provenance.classes.case_name, f"{answers.prevalence * 100:g}%"
    facts = [("Probability", f"{percent(columns['probability'][row])} for {case}, at a prevalence of {prevalence}")]
    if answers.changes:
        what_if = ", ".join(f"{column} = {value or 'unknown'}" for column, value in answers.changes)
        before = "" if answers.as_recorded is None else f" ({percent(answers.as_recorded[row])} as recorded)"
        facts.append(("What if", what_if + before))
    facts.append(("Cut-offs", cutoff_words(model, answers.prevalence)))
    if answers.stability is not None:
        facts.append(("Stability", f"{rate(answers.stability[row])} of perturbed copies keep this call"))
    return [*facts, ("Quality control", "passed")]
