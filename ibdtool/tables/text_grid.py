"""A grid held as lines of text. It needs numpy alone, and splits a line only when it must."""

import warnings
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ibdtool.arrays import Floats
from ibdtool.tables.grid import Grid, cell_number, clean_cell

JOINER = "\x1f"  # between the cells of a line, once quotes are resolved; no table holds this control character
_BLOCK_CELLS = 200_000


class TextGrid(Grid):
    """Every line has as many cells as the header."""

    def __init__(self, source: str, header: list[str], lines: list[str], line_numbers: Sequence[int]) -> None:
        self.source, self.header, self._lines, self._line_numbers = source, header, lines, line_numbers

    def __len__(self) -> int:
        return len(self._lines)

    def texts(self, columns: Sequence[int]) -> list[list[str]]:
        if not columns:
            return []
        needed = max(columns) + 1
        if len(columns) == 1:
            return [[clean_cell(line.split(JOINER, needed)[columns[0]]) for line in self._lines]]
        found: list[list[str]] = [[] for _ in columns]
        for line in self._lines:
            cells = line.split(JOINER, needed)
            for texts, column in zip(found, columns, strict=True):
                texts.append(clean_cell(cells[column]))
        return found

    def rows(self, rows: Sequence[int]) -> list[list[str]]:
        return [list(map(clean_cell, self._lines[row].split(JOINER))) for row in rows]

    def row_name(self, row: int) -> str:
        return f"line {self._line_numbers[row]}"

    def fill(self, values: Floats, rows: Sequence[int], columns: Sequence[int]) -> None:
        step = max(1, _BLOCK_CELLS // len(self.header))
        read_cell = lru_cache(1 << 16)(cell_number)
        for start in range(0, len(rows), step):
            lines = [self._lines[row] for row in rows[start : start + step]]
            block = _plain_numbers(lines, columns)
            if block is None:
                split = (line.split(JOINER) for line in lines)
                block = np.array([list(map(read_cell, map(cells.__getitem__, columns))) for cells in split])
            values[start : start + step] = block


def _plain_numbers(lines: list[str], columns: Sequence[int]) -> Floats | None:
    """numpy's fast parser, which is faster still on whole numbers. None where a cell needs a closer look."""
    for number_type in (np.int64, np.float64):
        try:
            with warnings.catch_warnings(action="error"):  # before numpy 2.3, cutting 1.5 down to 1 only warns
                return np.loadtxt(lines, number_type, comments=None, delimiter=JOINER, usecols=columns, ndmin=2)
        except (ValueError, DeprecationWarning):
            continue
    return None
