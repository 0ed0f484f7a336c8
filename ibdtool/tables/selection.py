"""Chooses and orders samples without copying their values, for tables too large to hold twice."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ibdtool.arrays import Bools, Floats, Ints
from ibdtool.errors import TableError
from ibdtool.tables.features import feature_sort_key
from ibdtool.tables.profile import SIMULATED, ProfileTable

BLOCK_CELLS = 2_000_000  # a block of work that is large for numpy and small for memory


def slices(length: int, step: int) -> list[slice]:
    """Consecutive slices that cover `length` items, at least one item each."""
    step = max(step, 1)
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def require_counts(table: ProfileTable, job: str, advice: str = "Give it the table of raw counts.") -> None:
    if table.unit != "counts":
        held = "peaks" if table.kind == "peaks" else "proportions or per cents"
        raise TableError(f"{job} needs read counts, but {table.source} holds {held}. {advice}")


@dataclass(frozen=True, eq=False)
class Selection:
    """Some samples of `table`, with all its features in canonical order.

    `sheet` holds those samples' annotations. Its one feature is the sample's row in `table`, so `take` and `leave_out`
    on it cost nothing.
    """

    table: ProfileTable
    sheet: ProfileTable
    columns: Ints

    @classmethod
    def of(cls, table: ProfileTable) -> Self:
        """The samples that were measured and are not empty, in canonical order."""
        has_signal = table.values.any(axis=1)
        sheet = replace(table, features=("row",), values=((np.arange(len(table)) + 1.0) * has_signal)[:, None])
        simulated = sheet.marked(SIMULATED)
        if simulated.all():
            raise TableError(f"Every sample of {table.source} is simulated, so none is an independent observation.")
        sheet = sheet.leave_out(simulated, "drawn by simulate").without_empty().sorted()
        keys = [feature_sort_key(name) for name in table.features]
        return cls(table, sheet, np.array(sorted(range(len(keys)), key=keys.__getitem__), dtype=np.intp))

    def __len__(self) -> int:
        return len(self.sheet)

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(self.table.features[column] for column in self.columns.tolist())

    @property
    def rows(self) -> Ints:
        return self.sheet.values[:, 0].astype(np.intp) - 1

    def keep(self, sheet: ProfileTable) -> Self:
        """The samples of a sheet that was derived from this one."""
        return replace(self, sheet=sheet)

    def take(self, samples: Ints | Bools) -> Self:
        return self.keep(self.sheet.take(samples))

    def values(self) -> Floats:
        """A fresh samples × features array, which the caller may change."""
        values = np.empty((len(self), len(self.columns)))
        for target, row in zip(values, self.rows.tolist(), strict=True):
            np.take(self.table.values[row], self.columns, out=target, mode="clip")
        return values
