"""Sample sheets, and their join to a table by sample ID."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from unicodedata import normalize

import numpy as np

from ibdtool.errors import TableError, count_of, name_some
from ibdtool.tables.account import Account
from ibdtool.tables.classes import level_key
from ibdtool.tables.headings import LOOSE_SAMPLE_HEADINGS, SAMPLE_HEADINGS, heading_key, refuse_repeats
from ibdtool.tables.profile import ADJUSTED, ORIGIN, SIMULATED, ProfileTable
from ibdtool.tables.sheet import open_grid
from ibdtool.tables.source import Source, load_source

_FILE_ENDING = re.compile(r"(\.fsa|\.hid|\.ab1|_profile)$", re.IGNORECASE)  # that a tool leaves on a sample's name


@dataclass(frozen=True)
class SampleSheet:
    source: str
    columns: Mapping[str, list[str]]

    @property
    def id_columns(self) -> list[str]:
        """The columns that may hold the sample IDs, the likeliest first."""
        keys = {heading_key(name): name for name in reversed(list(self.columns))}
        first = heading_key(next(iter(self.columns)))
        return list(
            dict.fromkeys(keys[key] for key in (*SAMPLE_HEADINGS, first, *LOOSE_SAMPLE_HEADINGS) if key in keys)
        )

    @property
    def ids(self) -> set[str]:
        return {cell for name in self.id_columns for cell in self.columns[name] if cell}


def parse_sample_sheet(source: Source, account: Account) -> SampleSheet:
    grid = open_grid(source, account, ragged=source.content.endswith((b"\n", b"\r")))  # else it may be cut off
    if not len(grid) or not grid.header:
        raise TableError(f"{source.name} has a header but no samples.")
    columns = [column for column, name in enumerate(grid.header) if name or not column]
    names = [grid.header[column] for column in columns]
    refuse_repeats([name.casefold() for name in names], "column", source.name)
    return SampleSheet(source.name, dict(zip(names, grid.texts(columns), strict=True)))


def read_sample_sheet(path: Path | str) -> SampleSheet:
    return parse_sample_sheet(load_source(path), Account(str(path)))


def _match_rows(table: ProfileTable, sheet: SampleSheet) -> tuple[str, list[int]]:
    """The sheet's ID column, and each sample's row in it, or -1."""
    typed = [normalize("NFC", sample) for sample in table.samples]  # macOS spells the é in a file's name as two marks
    for samples in (typed, [_FILE_ENDING.sub("", sample) for sample in typed]):
        for name in sheet.id_columns:
            ids = [normalize("NFC", cell) for cell in sheet.columns[name]]
            if not set(ids).isdisjoint(samples):
                refuse_repeats([cell for cell in ids if cell], "sample ID", sheet.source)
                rows = {cell: row for row, cell in enumerate(ids)}
                return name, [rows.get(sample, -1) for sample in samples]
    raise TableError(
        f"No sample of {table.source} is in {sheet.source}. The table has {name_some(table.samples, 3)}; the metadata "
        f"has {name_some(sheet.columns[sheet.id_columns[0]], 3)}. Make the IDs the same, in a column headed 'sample'."
    )


def _overlay(table: ProfileTable, name: str, given: list[str], account: Account) -> list[str]:
    """The sheet's values where it has any. It cannot take away a mark that says how a row was made."""
    own = table.annotations.get(table.find_annotation(name) or "")
    if own is None:
        return given
    pairs = list(zip(own, given, strict=True))
    if name.casefold() in (SIMULATED, ADJUSTED, ORIGIN):
        return [old or new for old, new in pairs]
    if changed := sum(bool(level_key(old) and new) and level_key(old) != level_key(new) for old, new in pairs):
        account.announce("Replaced", f"{name!r} of {count_of(changed, 'sample')} with the metadata's other value")
    return [new or old for old, new in pairs]


def join_metadata(table: ProfileTable, sheet: SampleSheet, account: Account, *, keep_unlisted: bool) -> ProfileTable:
    id_column, rows = _match_rows(table, sheet)
    annotations = dict(table.annotations)
    for name, cells in sheet.columns.items():
        if name and name != id_column and name.casefold() != "sample":
            given = [cells[row] if row >= 0 else "" for row in rows]
            annotations[table.find_annotation(name) or name] = tuple(_overlay(table, name, given, account))
    table = replace(table, annotations=annotations)
    unlisted = np.array(rows) < 0
    account.record("Metadata", f"{sheet.source} lists {(~unlisted).sum():,} of {count_of(len(table), 'sample')}")
    if keep_unlisted and unlisted.any():
        account.announce("Found", f"no row in {sheet.source} for {name_some(np.array(table.samples)[unlisted])}")
    return table if keep_unlisted else table.leave_out(unlisted, f"missing from {sheet.source}")
