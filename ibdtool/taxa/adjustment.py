"""Batch correction of a whole table, marked as such, and a measure of what it did."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ibdtool.arrays import Texts
from ibdtool.defaults import SEED
from ibdtool.errors import TableError, UsageError
from ibdtool.parallel import stream
from ibdtool.stats import Ordination, principal_coordinates
from ibdtool.tables.classes import levels
from ibdtool.tables.design import design_matrix, indicators, term_columns, without_missing
from ibdtool.tables.profile import ADJUSTED, ProfileTable
from ibdtool.tables.selection import Selection
from ibdtool.taxa.batch import correct_batches
from ibdtool.taxa.distances import distance_matrix
from ibdtool.taxa.permanova import Term, permanova

MOST_ASSESSED = 2_000


def batch_column(table: ProfileTable, batch: str | None) -> str:
    """The column that was named, or else `study`, or else `batch`."""
    column = batch or table.find_annotation("study") or table.find_annotation("batch")
    if column is None:
        raise TableError(f"{table.source} has no column 'study'. Name one with --batch, or add --metadata FILE.")
    return column


def adjust_batch(table: ProfileTable, batch: str | None = None, covariates: Sequence[str] = ()) -> ProfileTable:
    """Remove batch effects as MMUPHin does, keeping the effects of the `covariates`, which are annotations.

    Every value of the result depends on all other samples and their covariates. So it is marked as adjusted, and
    models refuse to be trained on it or to score it.
    """
    table.require_kind("taxa", "Batch correction")
    batch, covariates = batch_column(table, batch), tuple(dict.fromkeys(covariates))
    if batch.casefold() in map(str.casefold, covariates):
        raise UsageError(f"{batch!r} is the batch, so it cannot be a --covariate too.")
    table = without_missing(table.without_empty(), [batch, *covariates])
    corrected = correct_batches(table, levels(table, batch), design_matrix(table, covariates))
    step = f"batch-adjusted by {batch}, with " + (
        f"covariates {', '.join(covariates)}" if covariates else "no covariate"
    )
    return replace(corrected.annotate(ADJUSTED, [f"by {batch}"] * len(table)), history=(*table.history, step))


@dataclass(frozen=True, eq=False)
class BatchView:
    ordination: Ordination
    terms: tuple[Term, ...]  # the batch, then each covariate: what each explains beyond the others


@dataclass(frozen=True, eq=False)
class BatchAssessment:
    samples: int  # in the adjusted table, of which `batches` names those that were assessed
    batches: Texts
    before: BatchView
    after: BatchView
    synthetic: bool


def assess_adjustment(
    raw: ProfileTable,
    adjusted: ProfileTable,
    batch: str | None = None,
    covariates: Sequence[str] = (),
    seed: int = SEED,
) -> BatchAssessment:
    """PCoA and PERMANOVA's R² of Bray-Curtis distances, before and after, on at most 2,000 samples drawn at random."""
    batch, before, after = (
        batch_column(raw, batch),
        Selection.of(raw.take(_rows_of(raw, adjusted))),
        Selection.of(adjusted),
    )
    chosen = np.sort(stream(seed, "assess").permutation(len(after))[:MOST_ASSESSED])
    sheet = after.take(chosen).sheet
    batches = levels(sheet, batch)
    terms = {batch: indicators(batches, batch)[:, 1:]} | {name: term_columns(sheet, name) for name in covariates}

    def view(samples: Selection) -> BatchView:
        distances = distance_matrix(samples.take(chosen), "bray")
        explained = permanova(np.square(distances), terms, margin=True, permutations=0)
        return BatchView(principal_coordinates(distances), tuple(explained[:-2]))

    return BatchAssessment(len(adjusted), batches, view(before), view(after), raw.is_synthetic)


def _rows_of(raw: ProfileTable, adjusted: ProfileTable) -> list[int]:
    kept = set(adjusted.samples)
    return [row for row, sample in enumerate(raw.samples) if sample in kept]
