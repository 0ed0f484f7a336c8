"""Joins features: the counts of taxa add up, and of two peaks the higher stays."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ibdtool.arrays import Floats, Ints
from ibdtool.tables.grid import encode
from ibdtool.tables.profile import ProfileTable
from ibdtool.tables.selection import slices

_BLOCK_CELLS = 1 << 18


def combine_into(combined: Floats, table: ProfileTable, places: Ints) -> None:
    """Put each feature of the table in its place among the columns of `combined`, which is contiguous and zero."""
    join = np.maximum if table.kind == "peaks" else np.add
    for part in slices(len(table), _BLOCK_CELLS // max(1, len(places))):
        block = table.values[part].reshape(-1)
        cells = np.flatnonzero(block != 0)
        rows, columns = np.divmod(cells, max(1, len(places)))
        join.at(combined.reshape(-1), (part.start + rows) * combined.shape[1] + places[columns], block[cells])


def rename_features(table: ProfileTable, names: Sequence[str]) -> ProfileTable:
    """Give each feature its new name, joining those that get the same one."""
    features, places = encode(names)
    values = table.values
    if len(features) < len(names):
        values = np.zeros((len(table), len(features)))
        combine_into(values, table, places)
    kept = set(features)
    return replace(
        table,
        features=tuple(features),
        values=values,
        taxonomy={name: lineage for name, lineage in table.taxonomy.items() if name in kept},
        sequences={name: sequence for name, sequence in table.sequences.items() if name in kept},
    )
