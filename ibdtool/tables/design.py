"""Annotations as the columns of a linear model."""

from collections.abc import Sequence

import numpy as np

from ibdtool.arrays import Bools, Floats, Texts
from ibdtool.errors import AnalysisError
from ibdtool.tables.bins import is_numeric, numbers
from ibdtool.tables.classes import levels
from ibdtool.tables.profile import ProfileTable

MOST_LEVELS = 500


def indicators(labels: Texts, name: str) -> Floats:
    """Samples × levels, 1 where a sample has the level. Levels are in sorted order."""
    names, level = np.unique(labels, return_inverse=True)
    if len(names) > MOST_LEVELS:
        raise AnalysisError(f"Column {name!r} has {len(names):,} different values; a model takes {MOST_LEVELS}.")
    return np.eye(len(names))[level]


def term_columns(table: ProfileTable, column: str) -> Floats:
    """One standardised column for numbers, or an indicator for each level but the first. A constant has no column."""
    if not is_numeric(table, column):
        return indicators(levels(table, column), column)[:, 1:]
    values = numbers(table, column)[:, None]
    return (values - values.mean()) / values.std() if np.ptp(values) > 0 else values[:, :0]


def design_matrix(table: ProfileTable, columns: Sequence[str]) -> Floats:
    """The columns of several terms side by side, without an intercept. No value may be missing."""
    return np.hstack([np.empty((len(table), 0)), *(term_columns(table, column) for column in columns)])


def lacking(table: ProfileTable, columns: Sequence[str]) -> Bools:
    """The samples that have no value in one of these columns."""
    missing = np.zeros(len(table), dtype=np.bool_)
    for column in columns:
        missing |= levels(table, column) == ""
    return missing


def without_missing(table: ProfileTable, columns: Sequence[str]) -> ProfileTable:
    """Leave out, by name, the samples that have no value in one of these columns."""
    for column in columns:
        missing = lacking(table, [column])
        if missing.all():
            raise AnalysisError(f"Column {column!r} of {table.source} is empty for every sample that is left.")
        table = table.leave_out(missing, f"with no value in {column!r}")
    return table


def new_directions(columns: Floats, known: Floats) -> Floats:
    """An orthonormal basis of what `columns` add to the orthonormal columns `known`."""
    basis, lengths, _ = np.linalg.svd(columns - known @ (known.T @ columns), full_matrices=False)
    return np.asarray(basis[:, lengths > 1e-9 * np.linalg.norm(columns)])


def span(columns: Floats) -> Floats:
    """An orthonormal basis of an intercept and these columns."""
    intercept = np.full((len(columns), 1), len(columns) ** -0.5)
    return np.hstack([intercept, new_directions(columns, intercept)])
