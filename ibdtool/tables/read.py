"""Reads any supported file as a profile table."""

import csv
import gzip
import io
import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from ibdtool.errors import TableError
from ibdtool.tables.features import feature_sort_key, parse_peak
from ibdtool.tables.profile import ProfileTable
from ibdtool.tables.read_options import ReadOptions
from ibdtool.tables.results import unguard_text


def _rows(raw: bytes) -> list[list[str]]:
    text = (gzip.decompress(raw) if raw[:2] == b"\x1f\x8b" else raw).decode("utf-8-sig")
    return [
        row for row in csv.reader(io.StringIO(text, newline=""), delimiter="\t" if "\t" in text[:9999] else ",") if row
    ]


def _parquet(raw: bytes) -> ProfileTable:
    import pyarrow.parquet as pq

    arrow = pq.ParquetFile(io.BytesIO(raw)).read()
    about = json.loads(arrow.schema.metadata[b"ibdtool"])
    if about["version"] > 1:
        raise TableError("This table is of a newer format. Upgrade ibdtool.")
    first = 1 + len(about["annotations"])
    return ProfileTable(
        tuple(arrow["sample"].to_pylist()),
        tuple(arrow.column_names[first:]),
        np.column_stack([column.to_numpy() for column in arrow.columns[first:]]),
        about["kind"],
        about["unit"],
        {name: tuple(arrow[name].to_pylist()) for name in about["annotations"]},
        about["taxonomy"],
        about["sequences"],
        tuple(about["history"]),
    )


def _text(raw: bytes, options: ReadOptions) -> ProfileTable:
    header, *rows = _rows(raw)
    columns = dict(zip(header, zip(*rows)))
    ids = tuple(map(unguard_text, columns.pop(header[0])))
    if "rfu" in columns:
        names = [f"{channel}:{length}" for channel, length in zip(columns.pop("channel"), columns.pop("length"))]
        heights = np.log2(np.maximum(np.array(columns.pop("rfu"), dtype=float), 1))
        samples = {sample: row for row, sample in enumerate(dict.fromkeys(ids))}
        features = {name: column for column, name in enumerate(sorted(set(names), key=feature_sort_key))}
        values = np.zeros((len(samples), len(features)))
        np.maximum.at(values, ([samples[sample] for sample in ids], [features[name] for name in names]), heights)
        notes = {name: tuple(dict(zip(ids, column)).values()) for name, column in columns.items()}
        return ProfileTable(tuple(samples), tuple(features), values, "peaks", "log2-rfu", notes)
    peaks = any(map(parse_peak, columns))
    numbers, notes = {}, {}
    for name, column in columns.items():
        try:
            if name in (*options.annotations, "age") or (peaks and not parse_peak(name)):
                raise ValueError
            numbers[name] = np.array(column, dtype=float)
        except ValueError:
            notes[name] = column
    values = np.column_stack(list(numbers.values()))
    unit = "log2-rfu" if peaks else "relative" if (values % 1).any() else "counts"
    return ProfileTable(ids, tuple(numbers), values, "peaks" if peaks else "taxa", unit, notes)


def read_table(path: Path | None, options: ReadOptions = ReadOptions()) -> ProfileTable:
    """None is standard input."""
    raw = path.read_bytes() if path else sys.stdin.buffer.read()
    table = replace(_parquet(raw) if raw[:4] == b"PAR1" else _text(raw, options), source=str(path or "standard input"))
    if options.metadata:
        header, *rows = _rows(options.metadata.read_bytes())
        listed = {row[0]: row for row in rows}
        if not options.keep_unlisted:
            table = table.leave_out(np.array([sample not in listed for sample in table.samples]), "not in the metadata")
        for column, name in enumerate(header[1:], 1):
            table = table.annotate(
                name, (listed[sample][column] if sample in listed else "" for sample in table.samples)
            )
    if options.taxonomy:
        table = replace(table, taxonomy={row[0]: row[1] for row in _rows(options.taxonomy.read_bytes())[1:]})
    if options.sequences:
        records = (record.split() for record in options.sequences.read_text().split(">")[1:])
        table = replace(table, sequences={name: "".join(lines) for name, *lines in records})
    return table
