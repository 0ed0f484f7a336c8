"""How a model reads taxa: features matched by sequence, name or lineage, then made independent of depth."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ibdtool.arrays import Ints
from ibdtool.model.signal import Matched, Signal
from ibdtool.tables.features import feature_key
from ibdtool.tables.sequences import match_sequences

_RANK_OFFSET = 5  # damps the gaps between the first few places, which one bloom reshuffles


@dataclass(frozen=True, eq=False)
class TaxaProfile:
    """A value is ln(1 + share × depth), or where `last_rank` is set, ln((last_rank + 5) / (rank + 5)), at least 0.

    Shares and ranks are taken over the whole sample, unknown features included.
    """

    features: tuple[str, ...]
    taxonomy: Mapping[str, str]
    sequences: Mapping[str, str]
    depth: float
    last_rank: int

    @cached_property
    def _keys(self) -> list[str]:
        return [feature_key(name) for name in self.features]

    @cached_property
    def _by_key(self) -> dict[str, int]:
        return {key: position for position, key in enumerate(self._keys)}

    @cached_property
    def depths(self) -> Ints:
        """The number of ranks in each feature's name: 1 unless it is a lineage."""
        return np.array([key.count(";") + 1 for key in self._keys])

    @cached_property
    def _lineage_depth(self) -> int:
        return int(self.depths.max())

    def _find_by_lineage(self, lineage: str) -> int:
        """A species counts toward its genus in a model of genera."""
        if self._lineage_depth == 1:
            return -1
        return self._by_key.get(";".join(feature_key(lineage).split(";")[: self._lineage_depth]).rstrip(";"), -1)

    def _find(self, signal: Signal) -> Ints:
        by_name = {name: position for position, name in enumerate(self.features)}
        found = np.full(len(signal.features), -1)
        by_sequence = {}
        for column in np.flatnonzero(signal.carriers).tolist():
            name = signal.features[column]
            position = by_name[name] if name in by_name else self._by_key.get(feature_key(name), -1)
            if self.sequences and name in signal.sequences:
                # Two runs both call their first ASV "ASV1", so where both sequences are known they decide.
                theirs = signal.sequences[name]
                if position < 0 or self.sequences.get(self.features[position], theirs) != theirs:
                    by_sequence[column] = theirs
                    continue
            found[column] = position if position >= 0 else self._find_by_lineage(signal.taxonomy.get(name, name))
        if by_sequence:
            owners = np.array([*(by_name[name] for name in self.sequences), -1])
            found[list(by_sequence)] = owners[match_sequences([*by_sequence.values()], [*self.sequences.values()])]
        return found

    def match(self, signal: Signal) -> Matched:
        found = self._find(signal)
        signal = _pool_twins(signal, found)
        if self.last_rank:
            values = np.log((self.last_rank + _RANK_OFFSET) / (np.minimum(signal.ranks, self.last_rank) + _RANK_OFFSET))
        else:
            values = np.log1p(signal.shares * self.depth)
        return Matched(signal, found[signal.columns], values)


def _pool_twins(signal: Signal, found: Ints) -> Signal:
    """Add up the columns that stand for one feature of the model."""
    first: dict[int, int] = {}
    pooled = [column if known < 0 else first.setdefault(known, column) for column, known in enumerate(found.tolist())]
    if len(first) == np.count_nonzero(found >= 0):
        return signal
    cells, cell = np.unique(signal.rows * len(found) + np.array(pooled)[signal.columns], return_inverse=True)
    rows, columns = np.divmod(cells, len(found))
    return replace(
        signal, rows=rows, columns=columns, values=np.bincount(cell, signal.values).astype(np.float64)
    ).ordered()
