"""Writes a profile table in the format that a file's name asks for."""

import csv
import json
import sys
from pathlib import Path

import numpy as np

from ibdtool.tables.atomic import atomic_path
from ibdtool.tables.features import parse_peak
from ibdtool.tables.profile import ProfileTable
from ibdtool.tables.results import guard_text, open_text_output


def write_table(table: ProfileTable, target: Path | None, *, long: bool = False) -> None:
    """None is Parquet on standard output."""
    if not long and (target is None or target.suffix == ".parquet"):
        import pyarrow as pa
        import pyarrow.parquet as pq

        about = {
            "version": 1,
            "kind": table.kind,
            "unit": table.unit,
            "annotations": list(table.annotations),
            "taxonomy": dict(table.taxonomy),
            "sequences": dict(table.sequences),
            "history": table.history,
        }
        columns = {"sample": table.samples, **table.annotations, **dict(zip(table.features, table.values.T.copy()))}
        arrow = pa.table(columns, metadata={"ibdtool": json.dumps(about)})
        if target is None:
            pq.write_table(arrow, sys.stdout.buffer)
        else:
            with atomic_path(target) as draft:
                pq.write_table(arrow, draft)
        return
    with open_text_output(target) as (stream, separator):
        writer = csv.writer(stream, delimiter=separator, lineterminator="\n")
        writer.writerow(
            [
                "sample",
                *(["channel", "length", "rfu", *table.annotations] if long else [*table.annotations, *table.features]),
            ]
        )
        for row, sample in enumerate(table.samples):
            notes = [guard_text(column[row]) for column in table.annotations.values()]
            if long:
                for column in np.flatnonzero(table.values[row]):
                    writer.writerow(
                        [
                            guard_text(sample),
                            *parse_peak(table.features[column]),
                            f"{2 ** table.values[row, column]:.12g}",
                            *notes,
                        ]
                    )
            else:
                writer.writerow(
                    [guard_text(sample), *notes, *(f"{value:.15g}" for value in table.values[row].tolist())]
                )
