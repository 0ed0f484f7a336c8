"""A matrix's cells, sorted by column and then by value, as trees need them both to grow and to score."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibdtool.arrays import Floats, Ints
from ibdtool.errors import AnalysisError


class SortedCells(NamedTuple):
    """The cells above their column's minimum, each packed as (column, float32 value, row) into one sortable key."""

    keys: NDArray[np.uint64]
    starts: Ints  # where each column's keys begin
    floors: NDArray[np.float32]  # each column's minimum


def pack(columns: NDArray[np.integer], values: NDArray[np.floating], row_bits: int) -> NDArray[np.uint64]:
    """Keys that sort by column and value, with their lowest `row_bits` left 0."""
    bits = (values.astype(np.float32) + np.float32(0)).view(np.int32)  # adding 0 turns −0 into 0
    bits ^= (bits >> 31) | np.int32(-(2**31))  # now floats order as unsigned integers do
    keys = columns.astype(np.uint64)
    keys <<= np.uint64(32)
    keys |= bits.view(np.uint32)
    keys <<= np.uint64(row_bits)
    return keys


def sort_cells(x: Floats, row_bits: int) -> SortedCells:
    if row_bits + x.shape[1].bit_length() > 32:
        raise AnalysisError(f"{len(x):,} samples × {x.shape[1]:,} features are too many for a forest.")
    floors = x.min(axis=0)
    cells = np.flatnonzero(x > floors)
    rows = cells // x.shape[1]
    keys = pack(cells - rows * x.shape[1], x.ravel()[cells], row_bits)
    keys |= rows.view(np.uint64)
    keys.sort()
    starts = np.searchsorted(keys, np.arange(x.shape[1] + 1, dtype=np.uint64) << np.uint64(32 + row_bits))
    return SortedCells(keys, starts, floors.astype(np.float32))
