"""Fits classifiers to clean training sets, and scores them on perturbed versions of all the other samples."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ibdtool.arrays import Bools, Floats
from ibdtool.errors import AnalysisError
from ibdtool.evaluate.checkpoint import Checkpoint
from ibdtool.evaluate.panel import Fitted, balanced_rows, fit_panel, margins
from ibdtool.parallel import iterate_tasks, progress, stream
from ibdtool.peaks.agreement import cosine_distances
from ibdtool.peaks.layout import Layout, with_neighbours
from ibdtool.peaks.perturb import Perturber
from ibdtool.stats import auc
from ibdtool.tables.classes import Cohort
from ibdtool.tables.profile import ProfileTable

log = logging.getLogger(__name__)

SCORES = ("accuracy", "auc", "peaks_changed", "cosine_distance", "peaks_deleted")
# A version of the table is drawn anew for each batch of repeats, a block at a time, and so is never held whole.
_REPEATS_PER_BATCH = 25
_ROWS_PER_BLOCK = 2048

Condition = tuple[tuple[str, float], ...]  # perturbations and their levels, in the order in which they are applied


@dataclass(frozen=True, eq=False)
class _Repeat:
    models: list[Fitted]
    tested: Bools


def _fit_repeat(classifiers: Sequence[str], seed: int, task: tuple[int, Cohort, Bools]) -> _Repeat:
    repeat, training, tested = task
    return _Repeat(fit_panel(training, classifiers, seed, "grid", repeat), tested)


def _split(cohort: Cohort, size: int, seed: int, repeats: range) -> list[tuple[int, Cohort, Bools]]:
    subject = np.unique(cohort.subjects, return_inverse=True)[1]
    splits = []
    for repeat in repeats:
        rows = balanced_rows(cohort, subject, size, stream(seed, "training set", repeat))
        tested = ~np.isin(subject, subject[rows])
        if len(np.unique(cohort.is_case[tested])) < 2:
            raise AnalysisError(
                f"--train-size {size} uses up every subject of a class, leaving none to test. Lower it."
            )
        splits.append((repeat, cohort.take(rows), tested))
    return splits


def _changes(before: Floats, after: Floats) -> tuple[Floats, Floats]:
    """For each sample, how many of its peaks changed, and its cosine distance from its former self."""
    rows, columns = np.divmod(np.flatnonzero(before > 0), before.shape[1])
    old, new = before[rows, columns], after[rows, columns]
    changed, products, squares = (np.bincount(rows, part, len(before)) for part in (old != new, old * new, old * old))
    return changed, cosine_distances(products, squares, np.einsum("ij,ij->i", after, after))


def _score_condition(
    table: ProfileTable, is_case: Bools, perturber: Perturber, repeats: list[_Repeat], seed: int, condition: Condition
) -> Floats:
    """Repeats × classifiers × `SCORES`. The table's features go on to the lengths that a shift can reach."""
    models = [model for repeat in repeats for model in repeat.models]
    steps = [(name, perturber.at(name, level)) for name, level in condition]
    scores, changes = np.empty((len(models), len(is_case))), np.empty((3, len(is_case)))
    for start in range(0, len(is_case), _ROWS_PER_BLOCK):
        block = slice(start, start + _ROWS_PER_BLOCK)
        before = after = perturber.values[block]
        peaks, deleted = before > 0, np.zeros(len(before))
        for name, step in steps:
            if name == "shift":
                after = np.pad(after, ((0, 0), (0, len(table.features) - after.shape[1])))
            previous, after = after, step(after, stream(seed, "grid", name, repr(condition), start))
            if name == "shift":
                peaks = after > 0
            elif name in ("delete", "drop-dominant"):  # what noise alone raised from 0 is no peak
                deleted += (peaks & (previous > after)).sum(axis=1)
        version = replace(table, samples=table.samples[block], features=table.features[: after.shape[1]], values=after)
        scores[:, block] = margins(models, version)
        changes[:, block] = (*_changes(before, after), deleted)
    results = []
    for repeat, panel in zip(repeats, np.split(scores, len(repeats)), strict=True):
        truth, means = is_case[repeat.tested], changes[:, repeat.tested].mean(axis=1)
        tested = np.compress(repeat.tested, panel, axis=1)
        results.append([[np.mean((row >= 0) == truth), auc(truth, row), *means] for row in tested])
    return np.array(results)


def run_trials(
    cohort: Cohort,
    conditions: Sequence[Condition],
    classifiers: Sequence[str],
    repeats: int,
    train_size: int,
    seed: int,
    checkpoint: Path | None,
    label: str,
) -> Floats:
    """Conditions × repeats × classifiers × `SCORES`."""
    own = cohort.table.features
    features = tuple(dict.fromkeys((*own, *with_neighbours(own))))
    names = replace(cohort.table, features=features, values=np.empty((0, 0)), annotations={})
    perturber = Perturber(cohort.table.values, Layout.of(features))
    store = checkpoint and Checkpoint.open(checkpoint, cohort, tuple(classifiers), train_size, seed)
    batches = [range(repeats)[first : first + _REPEATS_PER_BATCH] for first in range(0, repeats, _REPEATS_PER_BATCH)]
    pieces = [(batch, condition) for batch in batches for condition in conditions]
    done = {piece: scores for piece in pieces if store and (scores := store.load(piece)) is not None}
    if done:
        log.info(f"Resuming from {checkpoint}: {len(done):,} of {len(pieces):,} pieces are done.")
    due = {batch: [condition for condition in conditions if (batch, condition) not in done] for batch in batches}
    with progress(label, sum(len(batch) + len(left) for batch, left in due.items() if left)) as advance:
        for batch in (batch for batch in batches if due[batch]):
            fitted = []
            for repeat in iterate_tasks(
                partial(_fit_repeat, classifiers, seed), _split(cohort, train_size, seed, batch)
            ):
                fitted.append(repeat)
                advance()
            score = partial(_score_condition, names, cohort.is_case, perturber, fitted, seed)
            for scores, condition in zip(iterate_tasks(score, due[batch]), due[batch], strict=True):
                done[batch, condition] = scores
                if store:
                    store.save((batch, condition), scores)
                advance()
    return np.array([np.concatenate([done[batch, condition] for batch in batches]) for condition in conditions])
