"""Annotations as classes and groups: who is a case, and which samples belong together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ibdtool.arrays import Bools, Ints, Texts
from ibdtool.errors import AnalysisError, UsageError, name_some
from ibdtool.tables.profile import MISSING_WORDS, ProfileTable


def level_key(text: str) -> str:
    """`IBD`, `ibd ` and `Ibd` are one level, and so are `1` and `1.0`. A missing value is ""."""
    key = " ".join(text.split()).casefold()
    if key.endswith(".0") and key[:-2].isdigit():
        return key[:-2]
    return "" if key in MISSING_WORDS else key


def levels(table: ProfileTable, column: str) -> Texts:
    """An annotation with each level under its commonest spelling, and "" where it is missing."""
    spellings, inverse, counts = np.unique(table.annotation(column), return_inverse=True, return_counts=True)
    keys = [level_key(spelling) for spelling in spellings.tolist()]
    chosen = {"": ""}
    for position in np.argsort(-counts, kind="stable"):
        chosen.setdefault(keys[position], spellings[position].strip())
    return np.array([chosen[key] for key in keys], dtype=np.str_)[inverse]


def find_levels(labels: Texts, wanted: Sequence[str], option: str, column: str) -> tuple[str, ...]:
    """The levels that an option names, as the table spells them. `a+b` names two, unless it is itself a level."""
    known = {level_key(level): level for level in np.unique(labels).tolist() if level}
    names = [part for name in wanted for part in ([name] if level_key(name) in known else name.split("+"))]
    for name in names:
        if level_key(name) not in known:
            values = name_some(known.values(), 12) or "all empty"
            raise AnalysisError(f"{option} {name!r} is no value of column {column!r}. Its values are {values}.")
    return tuple(dict.fromkeys(known[level_key(name)] for name in names))


@dataclass(frozen=True)
class Classes:
    """Which values of the `label` column are cases and which are controls."""

    label: str
    case: tuple[str, ...]
    control: tuple[str, ...] = ()  # may be left out where exactly one other value remains

    def resolve(self, table: ProfileTable) -> "Classes":
        """The same classes as the table spells them, with the controls filled in."""
        labels = levels(table, self.label)
        values = [level for level in np.unique(labels).tolist() if level]
        if not self.case:
            raise UsageError(f"Say with --case which value of {self.label!r} is the case: {name_some(values, 12)}.")
        case = find_levels(labels, self.case, "--case", self.label)
        control = find_levels(labels, self.control, "--control", self.label)
        if both := sorted(set(case) & set(control)):
            raise UsageError(f"{name_some(both)} is named by both --case and --control.")
        others = tuple(value for value in values if value not in case)
        if not others:
            raise AnalysisError(f"Column {self.label!r} of {table.source} has no controls: all samples are cases.")
        if not control and len(others) > 1:
            raise AnalysisError(
                f"Column {self.label!r} has several values besides the case: {name_some(others, 12)}. "
                "Name the controls with --control."
            )
        return Classes(self.label, case, control or others)

    @property
    def case_name(self) -> str:
        return "+".join(self.case)

    @property
    def control_name(self) -> str:
        return "+".join(self.control)


@dataclass(frozen=True)
class Groups:
    """The columns that name studies and subjects. None means the column `study` or `subject`, if there is one."""

    study: str | None = None
    subject: str | None = None

    def study_column(self, table: ProfileTable) -> str | None:
        return self.study or table.find_annotation("study")

    def subject_column(self, table: ProfileTable) -> str | None:
        return self.subject or table.find_annotation("subject")

    def studies(self, table: ProfileTable) -> Texts:
        """Each sample's study; "all" where there is no such column or it is wholly empty."""
        column = self.study_column(table)
        studies = levels(table, column) if column else np.full(len(table), "")
        missing = studies == ""
        if missing.all():
            return np.full(len(table), "all")
        if missing.any():
            unplaced = name_some(np.array(table.samples)[missing])
            raise AnalysisError(f"{table.source}: column {column!r} is empty for {unplaced}. Fill in their study.")
        return studies

    def subjects(self, table: ProfileTable) -> Texts:
        """Each sample's subject. A sample with none is its own subject."""
        column = self.subject_column(table)
        subjects = levels(table, column) if column else np.full(len(table), "")
        return np.where(subjects == "", np.char.add("sample ", np.array(table.samples, dtype=np.str_)), subjects)


@dataclass(frozen=True, eq=False)
class Cohort:
    """The labelled, non-empty samples of a table, in canonical order."""

    table: ProfileTable
    classes: Classes
    is_case: Bools
    studies: Texts
    subjects: Texts

    def __len__(self) -> int:
        return len(self.table)

    def take(self, rows: Ints | Bools) -> Self:
        return replace(
            self,
            table=self.table.take(rows),
            is_case=self.is_case[rows],
            studies=self.studies[rows],
            subjects=self.subjects[rows],
        )


def make_cohort(table: ProfileTable, classes: Classes, groups: Groups | None = None) -> Cohort:
    """Keep the cases and controls that have any signal, and note who was left out."""
    groups = groups or Groups()
    classes = classes.resolve(table)
    table = table.annotate(classes.label, levels(table, classes.label))
    table = table.leave_out(table.annotation(classes.label) == "", f"with no value in {classes.label!r}")
    neither = ~np.isin(table.annotation(classes.label), classes.case + classes.control)
    table = table.leave_out(neither, "in neither class").without_empty().sorted()
    is_case = np.isin(table.annotation(classes.label), classes.case)
    if is_case.all() or not is_case.any():
        lost = classes.control_name if is_case.any() else classes.case_name
        raise AnalysisError(f"Every {lost!r} sample of {table.source} is empty, so only one class is left.")
    return Cohort(table, classes, is_case, groups.studies(table), groups.subjects(table))
