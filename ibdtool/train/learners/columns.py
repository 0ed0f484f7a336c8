"""Inputs as sparse columns. Most cells of a profile sit at their column's minimum, also after a log transform."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ibdtool.arrays import Floats, Ints
from ibdtool.compiled import kernel


class SparseColumns(NamedTuple):
    """Column j equals `floors[j]`, except in rows[starts[j]:starts[j + 1]], where it has the higher `values`."""

    starts: NDArray[np.uint64]  # unsigned, because numba checks every signed index for being negative
    rows: NDArray[np.uint32]
    values: Floats
    floors: Floats


@kernel
def _fill(x: Floats, kept: Ints, columns: SparseColumns) -> None:
    free = columns.starts.copy()
    for row in range(len(x)):
        for column in range(len(kept)):
            if x[row, kept[column]] > columns.floors[column]:
                columns.rows[free[column]] = row
                columns.values[free[column]] = x[row, kept[column]]
                free[column] += np.uint64(1)


def sparse_columns(x: Floats, kept: Ints) -> SparseColumns:
    x = np.ascontiguousarray(x, dtype=np.float64)
    floors = x.min(axis=0)
    starts = np.append(0, np.cumsum((x > floors).sum(axis=0)[kept])).astype(np.uint64)
    columns = SparseColumns(starts, np.empty(starts[-1], np.uint32), np.empty(starts[-1]), floors[kept])
    _fill(x, kept, columns)
    return columns
