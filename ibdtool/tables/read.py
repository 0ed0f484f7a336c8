"""The one way in: any supported file becomes a ProfileTable. Text needs numpy alone, so that `predict` starts fast."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ibdtool.errors import TableError, count_of, name_some
from ibdtool.tables.account import Account
from ibdtool.tables.features import feature_key
from ibdtool.tables.grid import Grid, Part
from ibdtool.tables.long_peaks import find_peak_columns, read_long_peaks
from ibdtool.tables.metadata import join_metadata, read_sample_sheet
from ibdtool.tables.profile import ProfileTable
from ibdtool.tables.read_options import ReadOptions
from ibdtool.tables.sheet import open_grid
from ibdtool.tables.source import Source, load_source
from ibdtool.tables.taxonomy import bare_id, is_sintax, parse_taxonomy
from ibdtool.tables.tidy import tidy_peaks, tidy_taxa
from ibdtool.tables.wide import NoFeaturesError, assemble, read_wide


def read_table(path: Path | str | None, options: ReadOptions | None = None) -> ProfileTable:
    """Read a table of peaks or taxa in any supported format; None is standard input.

    Samples with no signal stay, as rows of zeros. No two features of the result have the same `feature_key`.
    """
    source = load_source(path)
    return parse_table(source, options or ReadOptions(), Account(source.name))


def parse_table(source: Source, options: ReadOptions, account: Account) -> ProfileTable:
    """As `read_table`, recording in `account` how the file was read."""
    sheet = read_sample_sheet(options.metadata) if options.metadata else None
    if sheet:
        options = replace(options, annotations=(*options.annotations, *sheet.columns))
    table = _parse_format(source, options, sheet.ids if sheet else set(), account)
    if not len(table):
        raise TableError(f"{source.name} has no samples.")
    table = tidy_peaks(table, options.channels, account) if table.kind == "peaks" else tidy_taxa(table, account)
    table = _attach_companions(table, options, account)
    return join_metadata(table, sheet, account, keep_unlisted=options.keep_unlisted) if sheet else table


def _parse_format(source: Source, options: ReadOptions, listed: set[str], account: Account) -> ProfileTable:
    if source.container in ("hdf5", "json"):
        from ibdtool.tables.biom import read_biom

        return read_biom(source, options, account)
    if source.container == "parquet":
        return _parse_parquet(source, options, listed, account)
    if is_sintax(source):
        raise NoFeaturesError(f"{source.name} is a SINTAX taxonomy, not a table. Attach it to one with --taxonomy.")
    return _parse_grid(open_grid(source, account, sheet=options.sheet), options, listed, account)


def _parse_grid(grid: Grid, options: ReadOptions, listed: set[str], account: Account) -> ProfileTable:
    if len(grid.header) == 1 and len(grid) != 1:
        raise TableError(
            f"{grid.source} is not a table: its lines, such as {name_some(grid.header)}, do not split into columns. "
            "Separate them with commas, semicolons or tabs."
        )
    if not len(grid) or not grid.header:
        raise TableError(f"{grid.source} has a header but no samples.")
    if columns := find_peak_columns(grid, listed):
        return read_long_peaks(grid, columns, options, account)
    return read_wide(grid, options, listed, account)


def _parse_parquet(source: Source, options: ReadOptions, listed: set[str], account: Account) -> ProfileTable:
    from ibdtool.tables.parquet import open_parquet

    grid, stamp = open_parquet(source, account)
    if stamp is None:
        return _parse_grid(grid, options, listed, account)
    options = stamp.guide(options)
    first = 1 + len(stamp.annotations)
    if not stamp.fits(grid.header):
        return stamp.apply(_parse_grid(grid, options, listed, account))  # another program has changed its columns
    account.record("Orientation", "samples in rows")
    body, named = Part(grid, range(len(grid)), range(1, len(grid.header))), set(map(str.casefold, options.annotations))
    features = [column for column in range(first - 1, len(body.header)) if body.header[column].casefold() not in named]
    return stamp.apply(assemble(body, grid.text(0), features, options, account))


def _attach_companions(table: ProfileTable, options: ReadOptions, account: Account) -> ProfileTable:
    """Add the lineages and sequences that come in files of their own."""
    if options.taxonomy:
        table.require_kind("taxa", "--taxonomy")
        lineages = parse_taxonomy(load_source(options.taxonomy), Account(str(options.taxonomy)))
        table = replace(table, taxonomy=_by_feature(table, table.taxonomy, lineages, options.taxonomy, account))
    if options.sequences:
        from ibdtool.tables.fasta import parse_sequences

        table.require_kind("taxa", "--sequences")
        sequences = parse_sequences(load_source(options.sequences))
        if any(sequences.get(name, own) != own for name, own in table.sequences.items()):
            account.announce("Kept", f"its own sequences, since {options.sequences} has others under the same names")
            return table
        table = replace(table, sequences=_by_feature(table, table.sequences, sequences, options.sequences, account))
    return table


def _by_feature(
    table: ProfileTable, own: Mapping[str, str], given: Mapping[str, str], path: Path | str, account: Account
) -> dict[str, str]:
    by_key = {feature_key(name): text for name, text in given.items()}
    found = {
        name: text for name in table.features if (text := given.get(name) or by_key.get(feature_key(bare_id(name))))
    }
    if not found and not own:
        raise TableError(
            f"No feature of {table.source} is in {path}. The table has {name_some(table.features, 3)}; "
            f"that file has {name_some(given, 3) or 'none'}."
        )
    if not found:
        account.announce("Found", f"none of its features in {path}, and kept what it had")
    elif replaced := sum(own.get(name, text) != text for name, text in found.items()):
        account.announce("Replaced", f"what it had for {count_of(replaced, 'feature')} from {path}")
    known = {**own, **found}
    if lacking := len(table.features) - len(known):
        account.announce("Found", f"nothing in {path} for {lacking:,} of {count_of(len(table.features), 'feature')}")
    return known
