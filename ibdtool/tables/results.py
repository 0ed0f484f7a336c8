"""Writes results, which are named columns of text and numbers. None and NaN are empty cells."""

import csv
import gzip
import io
import math
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ibdtool.tables.atomic import atomic_path

Column: TypeAlias = Sequence[Any] | NDArray[Any]
Columns: TypeAlias = Mapping[str, Column]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def guard_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula. `unguard_text` undoes it."""
    return f"'{text}" if text.lstrip("'").startswith(_FORMULA_STARTS) and not _is_plain_number(text) else text


def unguard_text(text: str) -> str:
    return text[1:] if text.startswith("'") and guard_text(text[1:]) == text else text


def _is_plain_number(text: str) -> bool:
    return text[0] in "+-" and text[1:].replace(".", "", 1).isdigit()


def _cells(column: Column) -> list[Any]:
    cells = column.tolist() if isinstance(column, np.ndarray) else column
    plain = (cell.item() if isinstance(cell, np.generic) else cell for cell in cells)
    return [None if isinstance(cell, float) and math.isnan(cell) else cell for cell in plain]


def is_number_column(column: Column) -> bool:
    return not any(isinstance(cell, str) for cell in column[:100])


def display_cell(cell: object) -> str:
    """A cell for people: about three significant digits."""
    if isinstance(cell, float | np.floating):
        size = abs(float(cell))
        if math.isnan(size):
            return ""
        return f"{cell:.1e}" if 0 < size < 0.001 else f"{cell:.3f}" if size < 10 else f"{cell:,.1f}"
    return "" if cell is None else str(cell)


@contextmanager
def open_text_output(target: Path | None) -> Iterator[tuple[TextIO, str]]:
    """A UTF-8 stream and the separator that the name asks for; None is standard output, with tabs."""
    if target is None:
        yield sys.stdout, "\t"
        return
    name = target.name.lower()
    with atomic_path(target) as draft:
        raw = gzip.GzipFile(draft, "wb", compresslevel=3, mtime=0) if name.endswith(".gz") else draft.open("wb")
        with io.TextIOWrapper(raw, encoding="utf-8", newline="") as stream:
            yield stream, "," if name.endswith((".csv", ".csv.gz")) else "\t"


def write_results(columns: Columns, target: Path | None) -> None:
    """Write in the format that the name ends in; None is TSV on standard output."""
    cells = {name: _cells(column) for name, column in columns.items()}
    if target is not None and target.suffix.lower() == ".parquet":
        import pyarrow as pa
        import pyarrow.parquet as pq

        with atomic_path(target) as draft:
            pq.write_table(pa.table(cells), draft)
        return
    rows = zip(*cells.values(), strict=True)
    with open_text_output(target) as (stream, separator):
        if target is not None and target.suffix.lower() == ".json":
            import json

            finite = ([None if cell in (math.inf, -math.inf) else cell for cell in row] for row in rows)
            stream.write(json.dumps([dict(zip(cells, row, strict=True)) for row in finite], indent=1) + "\n")
            return
        # A pipe feeds a program, which must see IDs as typed; a file may be opened in a spreadsheet.
        as_text = guard_text if target else str
        writer = csv.writer(stream, delimiter=separator, lineterminator="\n")
        writer.writerow(map(as_text, cells))
        writer.writerows(
            [
                as_text(cell) if isinstance(cell, str) else f"{cell:.12g}" if type(cell) is float else cell
                for cell in row
            ]
            for row in rows
        )
