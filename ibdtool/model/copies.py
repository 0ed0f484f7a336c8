"""Perturbed copies of samples: what the same specimen might give in another run."""

from dataclasses import dataclass, replace

import numpy as np

from ibdtool.peaks.layout import Layout
from ibdtool.peaks.perturb import delete_peaks, shift_peaks
from ibdtool.tables.profile import ProfileTable


@dataclass(frozen=True)
class Rerun:
    """How another run of peaks differs."""

    shifted: float  # the share of peaks that move by 1 nt
    deletion_rfu: float  # the level of P4
    noise: float  # SD in log2 RFU, of each peak's height and again of the whole profile's

    def of(self, table: ProfileTable, rng: np.random.Generator) -> ProfileTable:
        """The table must have a column for each length that a peak may shift to: see `with_neighbours`."""
        values = shift_peaks(table.values, self.shifted, Layout.of(table.features), rng)
        values = delete_peaks(values, self.deletion_rfu, rng)
        rows, columns = np.divmod(np.flatnonzero(values > 0), values.shape[1])
        change = rng.normal(0, self.noise, len(table))[rows] + rng.normal(0, self.noise, len(rows))
        values[rows, columns] = np.maximum(values[rows, columns] + change, 0)
        return replace(table, values=values)


def resequenced(table: ProfileTable, bias: float, rng: np.random.Generator) -> ProfileTable:
    """Taxa with a log-normal bias of this SD on each, and with counts drawn afresh at the same depth."""
    biased = table.values * rng.lognormal(0, bias, table.values.shape)
    biased *= table.values.sum(axis=1, keepdims=True) / biased.sum(axis=1, keepdims=True)
    return replace(table, values=rng.poisson(biased).astype(np.float64) if table.unit == "counts" else biased)
