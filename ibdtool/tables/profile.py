"""The one table type. It needs numpy alone, so that `predict` starts fast."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, Self, TypeAlias

import numpy as np

from ibdtool.arrays import Bools, Floats, Ints, Texts
from ibdtool.errors import TableError, count_of, name_some
from ibdtool.tables.features import feature_sort_key

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

Kind: TypeAlias = Literal["peaks", "taxa"]
Unit: TypeAlias = Literal["log2-rfu", "counts", "relative"]

# These marks are annotations, not schema metadata, so that they survive a text export.
SIMULATED = "synthetic"  # "true" on rows that `simulate` drew from a fit to the other rows
ADJUSTED = "batch_adjusted"  # not empty on rows that `adjust-batch` changed
ORIGIN = "origin"  # "synthetic" in the bundled examples, which describe no real person

MISSING_WORDS = frozenset({"", "na", "n/a", "nan", "null", "#n/a"})


@dataclass(frozen=True, eq=False)
class ProfileTable:
    """A row per sample and a column per feature, with what is known about both.

    Peaks are always held as log2 RFU, and an absent peak is 0. `relative` values are proportions or per cents, as they
    were given. Annotations are text as typed, with "" for a missing value. Nothing changes `values` in place.
    """

    samples: tuple[str, ...]
    features: tuple[str, ...]
    values: Floats
    kind: Kind
    unit: Unit
    annotations: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    taxonomy: Mapping[str, str] = field(default_factory=dict)  # feature → lineage, where known
    sequences: Mapping[str, str] = field(default_factory=dict)  # feature → DNA, where known
    history: tuple[str, ...] = ()  # how the table was made, a line a step
    source: str = "the table"  # its name in messages

    def __len__(self) -> int:
        return len(self.samples)

    def find_annotation(self, name: str) -> str | None:
        """The annotation of this name, in any letter case."""
        if name in self.annotations:
            return name
        return next((found for found in self.annotations if found.casefold() == name.strip().casefold()), None)

    def annotation(self, name: str) -> Texts:
        """An annotation's values, or an error that lists the annotations that exist."""
        found = self.find_annotation(name)
        if found is None:
            known = f"It has {name_some(self.annotations, 12)}." if self.annotations else "Add it with --metadata FILE."
            raise TableError(f"{self.source} has no annotation column {name!r}. {known}")
        return np.array(self.annotations[found], dtype=np.str_)

    def annotate(self, name: str, values: Iterable[str]) -> Self:
        """Add an annotation, or replace the one of that name."""
        column = tuple(map(str, values))
        return replace(self, annotations={**self.annotations, self.find_annotation(name) or name: column})

    def take(self, rows: Ints | Bools | Sequence[int]) -> Self:
        """The samples at these positions, or under this mask."""
        index = _positions(rows, len(self))
        if index == list(range(len(self))):
            return self
        return replace(
            self,
            samples=tuple(self.samples[row] for row in index),
            values=self.values[index],
            annotations={name: tuple(column[row] for row in index) for name, column in self.annotations.items()},
        )

    def take_features(self, columns: Ints | Bools | Sequence[int]) -> Self:
        """The features at these positions, or under this mask."""
        index = _positions(columns, len(self.features))
        if index == list(range(len(self.features))):
            return self
        features = tuple(self.features[column] for column in index)
        return replace(
            self,
            features=features,
            values=np.take(self.values, index, axis=1),
            taxonomy={name: self.taxonomy[name] for name in features if name in self.taxonomy},
            sequences={name: self.sequences[name] for name in features if name in self.sequences},
        )

    def with_features(self, features: Sequence[str]) -> Self:
        """Exactly these features in this order, by name; those that the table lacks are 0."""
        if tuple(features) == self.features:
            return self
        position = {name: column for column, name in enumerate(self.features)}
        columns = np.array([position.get(name, -1) for name in features], dtype=np.intp)
        values = np.take(self.values, columns, axis=1) if position else np.zeros((len(self), len(columns)))
        values[:, columns < 0] = 0
        return replace(self, features=tuple(features), values=values)

    def sorted(self) -> Self:
        """Rows and columns in their one canonical order, so that nothing random depends on the file's order."""
        rows = sorted(range(len(self)), key=self.samples.__getitem__)
        columns = sorted(range(len(self.features)), key=lambda column: feature_sort_key(self.features[column]))
        return self.take(rows).take_features(columns)

    def leave_out(self, unwanted: Bools, why: str) -> Self:
        """Drop samples, with a note that counts and names them."""
        if unwanted.any():
            names = [self.samples[row] for row in np.flatnonzero(unwanted)]
            log.warning(f"Left out {count_of(len(names), 'sample')} {why}: {name_some(names)}.")
        return self.take(~unwanted)

    def without_empty(self) -> Self:
        """Leave out, by name, the samples with no reads or peaks."""
        signal = "peaks" if self.kind == "peaks" else "reads"
        empty = np.asarray(~self.values.any(axis=1))
        if empty.all():
            raise TableError(f"No sample of {self.source} has any {signal}.")
        return self.leave_out(empty, f"with no {signal}")

    def require_kind(self, kind: Kind, job: str) -> None:
        if self.kind != kind:
            raise TableError(f"{job} needs a table of {kind}, but {self.source} holds {self.kind}.")

    def marked(self, mark: str) -> Bools:
        """The rows that carry one of the marks named at the top of this file."""
        if self.find_annotation(mark) is None:
            return np.zeros(len(self), dtype=np.bool_)
        return ~np.isin(np.char.lower(self.annotation(mark)), [*MISSING_WORDS, "false", "no", "0"])

    @property
    def is_synthetic(self) -> bool:
        """Whether any row is made up, which every page and summary then says."""
        origins = self.annotations.get(self.find_annotation(ORIGIN) or "", ())
        return any(origin.casefold() == "synthetic" for origin in origins) or bool(self.marked(SIMULATED).any())

    def to_frame(self) -> "pd.DataFrame":
        """The values as a DataFrame, indexed by sample."""
        import pandas as pd

        return pd.DataFrame(self.values, index=pd.Index(self.samples, name="sample"), columns=list(self.features))


def _positions(selection: Ints | Bools | Sequence[int], size: int) -> list[int]:
    positions: list[int] = np.arange(size)[np.asarray(selection)].tolist() if len(selection) else []
    return positions
