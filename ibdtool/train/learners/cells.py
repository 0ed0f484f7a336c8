"""A matrix's cells, sorted by column and then by value, as trees need them both to grow and to score."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibdtool.arrays import Floats, Ints
from ibdtool.compiled import kernel
from ibdtool.errors import AnalysisError


class SortedCells(NamedTuple):
    """The cells above their column's minimum, each packed as (column, float32 value, row) into one sortable key."""

    keys: NDArray[np.uint64]
    starts: Ints  # where each column's keys begin
    floors: NDArray[np.float32]  # each column's minimum


@kernel
def _key(column: int, value: float, row_bits: int) -> np.uint64:
    bits = np.float32(np.float32(value) + np.float32(0)).view(np.int32)  # adding 0 turns −0 into 0
    ordered = np.uint32(bits ^ ((bits >> 31) | -(2**31)))  # floats then sort as unsigned integers do
    return ((np.uint64(column) << np.uint64(32)) | np.uint64(ordered)) << np.uint64(row_bits)


@kernel
def pack(columns: NDArray[np.int32], values: NDArray[np.float32], row_bits: int) -> NDArray[np.uint64]:
    """Keys that sort by column and value, with their lowest `row_bits` left 0."""
    keys = np.empty(len(values), np.uint64)
    for at in range(len(values)):
        keys[at] = _key(columns[at], values[at], row_bits)
    return keys


@kernel
def _keys_above(x: Floats, floors: Floats, row_bits: int, keys: NDArray[np.uint64]) -> None:
    count = np.uint64(0)
    for row in range(len(x)):
        for column in range(x.shape[1]):
            # Writing every key and keeping only some is faster than a branch.
            keys[count] = _key(column, x[row, column], row_bits) | np.uint64(row)
            count += np.uint64(x[row, column] > floors[column])


def sort_cells(x: Floats, row_bits: int) -> SortedCells:
    if row_bits + x.shape[1].bit_length() > 32:
        raise AnalysisError(f"{len(x):,} samples × {x.shape[1]:,} features are too many for a forest.")
    x = np.ascontiguousarray(x, dtype=np.float64)
    floors = x.min(axis=0)
    keys = np.empty(np.count_nonzero(x > floors) + 1, np.uint64)
    _keys_above(x, floors, row_bits, keys)
    keys = keys[:-1]
    keys.sort()
    starts = np.searchsorted(keys, np.arange(x.shape[1] + 1, dtype=np.uint64) << np.uint64(32 + row_bits))
    return SortedCells(keys, starts, floors.astype(np.float32))
