"""Wide tables: a value for every sample and feature, either way round."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from ibdtool.errors import TableError, name_some
from ibdtool.tables import limits
from ibdtool.tables.account import Account
from ibdtool.tables.doubts import announce_guesses, has_numbers
from ibdtool.tables.features import feature_key, parse_peak
from ibdtool.tables.grid import NOT_A_NUMBER, Grid, Part, Turned, cell_number
from ibdtool.tables.headings import (
    FEATURE_HEADINGS,
    LINEAGE_HEADINGS,
    LOOSE_SAMPLE_HEADINGS,
    RANK_HEADINGS,
    SAMPLE_HEADINGS,
    find_heading,
    heading_key,
    is_identifier_heading,
    refuse_repeats,
)
from ibdtool.tables.naming import Style, feature_styles, style_of, styles_of
from ibdtool.tables.orientation import samples_are_rows
from ibdtool.tables.profile import ProfileTable
from ibdtool.tables.read_options import ReadOptions
from ibdtool.tables.source import file_stem
from ibdtool.tables.taxonomy import lineages_in, with_feature_ids_first
from ibdtool.tables.units import with_unit

_UNBINNED = re.compile(r"[^:;|]+:\s*\d+[.,]\d+")
_TOTALS = frozenset({"total", "totals", "sum", "grand total", "total:", "mean", "average"})
# Beside the samples, in a table whose features are rows.
_ABOUT_FEATURES = frozenset(
    [*FEATURE_HEADINGS, *LINEAGE_HEADINGS, *RANK_HEADINGS, *_TOTALS, "confidence", "seq", "ncbitaxid", "cladetaxid"]
) | {"additionalspecies", "coverage", "estimatednumberofreadsfromtheclade", "taxid", "comment", "notes", "size"}
_ONE_SAMPLE = frozenset(
    {"count", "counts", "reads", "abundance", "relativeabundance", "value", "rfu", "percent", "proportion"}
) | {"metaphlananalysis", "metaphlan2analysis"}


class NoFeaturesError(TableError):
    """The file is a sheet of annotations alone."""


def read_wide(grid: Grid, options: ReadOptions, listed: set[str], account: Account) -> ProfileTable:
    """`listed` are the sample IDs in the metadata."""
    keys = [heading_key(name) for name in grid.header]
    if keys[:3] == ["label", "group", "numotus"]:
        return _read_mothur(grid, options, account)
    _refuse_headless(grid)
    ids = None if keys[0] in FEATURE_HEADINGS else find_heading(keys, SAMPLE_HEADINGS)
    if ids is None and (turned := with_feature_ids_first(grid, keys)) is not grid:
        return read_wide(turned, options, listed, account)
    if options.samples_in != "columns" and (ids or _starts_with_values(grid, keys)):
        in_rows, reason = True, "from the header"
    else:
        in_rows, reason = samples_are_rows(grid.source, grid.header, grid.text(0), options, listed)
    account.record("Orientation", f"samples in {'rows' if in_rows else 'columns'}, {reason}")
    if in_rows:
        return _read_samples_in_rows(grid, _id_column(grid, keys) if ids is None else ids, options, account)
    return _read_samples_in_columns(grid, keys, options, account)


def _refuse_headless(grid: Grid) -> None:
    """OTUs and samples may be named by numbers, but no first line of data is headed as a column of IDs is."""
    corner, *names = grid.header
    if not corner or is_identifier_heading(corner) or not all(math.isfinite(cell_number(name)) for name in names):
        return
    if "0" in names or corner in grid.text(0):
        raise TableError(f"{grid.source} has no header: it starts with {name_some(grid.header, 4)}. Name its columns.")


def _starts_with_values(grid: Grid, keys: list[str]) -> bool:
    """Whether the first column is a feature, so that it holds no names at all."""
    if not keys[0] or keys[0] in (*SAMPLE_HEADINGS, *LOOSE_SAMPLE_HEADINGS, *FEATURE_HEADINGS):
        return False
    if style_of(grid.header[0]) not in (Style.PEAK, Style.FORMAL, Style.LATIN, Style.CODED, Style.REMAINDER):
        return False
    return all(cell_number(cell) != NOT_A_NUMBER for cell in grid.text(0))


def _id_column(grid: Grid, keys: list[str]) -> int | None:
    """Where no column is headed `sample`. None for a file of one sample, which is named after the file."""
    loose = find_heading(keys, LOOSE_SAMPLE_HEADINGS)
    if loose is not None and keys[0]:
        return loose
    if not _starts_with_values(grid, keys):
        return None if len(grid) == 1 and style_of(grid.header[0]) is Style.CLINICAL else 0
    if len(grid) > 1:
        raise TableError(f"{grid.source} has {len(grid):,} rows but no sample IDs. Add a column headed 'sample'.")
    return None


def _read_mothur(grid: Grid, options: ReadOptions, account: Account) -> ProfileTable:
    labels, samples = grid.texts([0, 1])
    account.record("Orientation", "samples in rows, as in every mothur .shared file")
    label = "0.03" if "0.03" in labels else labels[0]
    rows = [row for row, found in enumerate(labels) if found == label]
    if len(rows) < len(grid):
        account.announce("Read", f"only the OTUs at distance {label}, of {name_some(dict.fromkeys(labels))}")
    counts = Part(grid, rows, range(3, len(grid.header)))
    return assemble(counts, [samples[row] for row in rows], range(len(counts.header)), options, account)


def _read_samples_in_rows(grid: Grid, ids: int | None, options: ReadOptions, account: Account) -> ProfileTable:
    samples = [file_stem(grid.source)] if ids is None else grid.text(ids)
    if ids is None:
        account.record("Sample ID", "the file's name")
    rows = [row for row, sample in enumerate(samples) if sample.casefold() not in _TOTALS]
    if summaries := [sample for sample in samples if sample.casefold() in _TOTALS]:
        account.announce("Dropped", f"the summary row {name_some(summaries)}")
    if "" in samples:
        raise TableError(f"{grid.source}, {grid.row_name(samples.index(''))} has no sample ID.")
    # An unnamed first column beside the IDs is the row numbers of R or pandas.
    columns = [column for column, name in enumerate(grid.header) if column != ids and (name or column)]
    return _sort_columns(Part(grid, rows, columns), [samples[row] for row in rows], options, account)


def _read_samples_in_columns(grid: Grid, keys: list[str], options: ReadOptions, account: Account) -> ProfileTable:
    names = grid.text(0)
    about = [column for column, key in enumerate(keys) if column and key in _ABOUT_FEATURES]
    worded = [column for column, cell in enumerate(grid.rows([len(grid) - 1])[0]) if cell_number(cell) == NOT_A_NUMBER]
    for column, cells in zip(worded, grid.texts(worded), strict=True):
        if column and column not in about and len(cells) > 1 and not has_numbers(cells):
            about.append(column)
    columns = sorted(set(range(1, len(keys))) - set(about))
    samples = [grid.header[column] for column in columns]
    if len(columns) == 1 and keys[columns[0]] in _ONE_SAMPLE:
        samples = [file_stem(grid.source)]
        account.record("Sample ID", "the file's name")
    if "" in samples:
        raise TableError(f"{grid.source}, column {columns[samples.index('')] + 1} has no sample ID in the header.")
    if about:
        account.record("Not samples", name_some((grid.header[column] for column in about), 12))
    if not samples:
        raise NoFeaturesError(f"{grid.source} has no samples. If it is a taxonomy, attach it with --taxonomy.")
    table = _sort_columns(Turned(Part(grid, range(len(grid)), columns), names), samples, options, account)
    described = Part(grid, range(len(grid)), about)
    sequences = find_heading([keys[column] for column in about], ("sequence", "seq"))
    return replace(
        table,
        taxonomy=_by_feature(table, names, lineages_in(described) or ()),
        sequences=_by_feature(table, names, () if sequences is None else described.text(sequences)),
    )


def _by_feature(table: ProfileTable, names: Sequence[str], texts: Sequence[str]) -> dict[str, str]:
    features = set(table.features)
    return {name: text for name, text in zip(names, texts, strict=False) if text and name in features}


def _sort_columns(grid: Grid, samples: list[str], options: ReadOptions, account: Account) -> ProfileTable:
    if "" in grid.header:
        raise TableError(f"{grid.place(0, grid.header.index(''))}: these values have no name.")
    features = _without_text_columns(grid, feature_columns(grid.header, options), options)
    all_left_out = options.expected_kind is not None and not grid.header  # because every value was zero
    if not all_left_out and (not features or _is_sample_sheet(grid.header, features, options)):
        raise NoFeaturesError(
            f"{grid.source} has no peaks or taxa: its columns are {name_some(grid.header) or 'the IDs alone'}. "
            "A long peak file has sample, channel, length and rfu; a sample sheet goes with --metadata."
        )
    table = assemble(grid, samples, features, options, account)
    if table.kind == "taxa":
        announce_guesses(table, options, account)
    return table


def feature_columns(names: Sequence[str], options: ReadOptions) -> list[int]:
    """The columns that are features by their names, unless they turn out to hold text alone."""
    styles = styles_of(names)
    wanted = feature_styles(names, styles)
    named = {name.casefold() for name in options.annotations}
    doubtful = any(style not in wanted for style in styles)
    known = set(map(feature_key, (*options.known_features, *options.taxa))) if doubtful else set()
    return [
        column
        for column, (name, style) in enumerate(zip(names, styles, strict=True))
        if name.casefold() not in named and (style in wanted or feature_key(name) in known)
    ]


def _without_text_columns(grid: Grid, columns: list[int], options: ReadOptions) -> list[int]:
    """A column with no number at all is an annotation, unless its name or its place makes it a feature gone wrong."""
    exact = (Style.PEAK, Style.FORMAL)
    if not len(grid) or all(style_of(grid.header[column]) in exact for column in columns):
        return columns
    first = grid.rows([0])[0]
    known = set(map(feature_key, (*options.known_features, *options.taxa)))
    suspects = [
        column
        for column in columns
        if not math.isfinite(cell_number(first[column]))
        and style_of(grid.header[column]) not in exact
        and feature_key(grid.header[column]) not in known
    ]
    sound = sorted(set(columns) - set(suspects))
    text = {
        column
        for column, cells in zip(suspects, grid.texts(suspects), strict=True)
        if not has_numbers(cells) and not (sound and _is_spoilt_taxon(grid.header[column], cells))
    }
    return [column for column in columns if column not in text]


def _is_spoilt_taxon(name: str, cells: Sequence[str]) -> bool:
    """With one sample, or nothing but empty cells, only the name can tell a taxon from a note."""
    return style_of(name) is Style.LATIN and (len(cells) == 1 or all(math.isnan(cell_number(cell)) for cell in cells))


def _is_sample_sheet(names: Sequence[str], features: Sequence[int], options: ReadOptions) -> bool:
    if 2 * len(features) > len(names) or options.taxa:
        return False
    return all(style_of(names[column]) is Style.WORD for column in features)


def assemble(
    grid: Grid, samples: Sequence[str], features: Sequence[int], options: ReadOptions, account: Account
) -> ProfileTable:
    """The table whose features are these columns of the grid. All the other columns are annotations."""
    limits.check_shape(len(samples), len(features), grid.source)
    refuse_repeats(samples, "sample ID", grid.source)
    others = sorted(set(range(len(grid.header))) - set(features))
    refuse_repeats([grid.header[column].casefold() for column in others], "column", grid.source)
    names = tuple(grid.header[column] for column in features)
    is_peaks = all(map(parse_peak, names)) if names else options.expected_kind != "taxa"
    _refuse_broken_peaks(names if is_peaks else (), grid.header, grid.source)
    values = grid.numbers(features, empty=0 if is_peaks else None, names=samples)
    annotations = {grid.header[column]: tuple(cells) for column, cells in zip(others, grid.texts(others), strict=True)}
    table = ProfileTable(
        tuple(samples), names, values, "peaks" if is_peaks else "taxa", "counts", annotations, source=grid.source
    )
    return with_unit(table, options, account)


def _refuse_broken_peaks(peaks: Sequence[str], header: Sequence[str], source: str) -> None:
    """A name with a fractional length, or in one of the peaks' channels, is meant as a peak."""
    channels = {name.rpartition(":")[0].strip().casefold() for name in peaks}
    others = [name for name in header if ":" in name and not parse_peak(name)]
    broken = [
        name for name in others if _UNBINNED.fullmatch(name) or name.partition(":")[0].strip().casefold() in channels
    ]
    if broken:
        raise TableError(
            f"{source}, column {name_some(broken)}: name a peak channel:length, with a whole length. "
            "A long file, with sample, channel, length and rfu, may have fractional lengths."
        )
