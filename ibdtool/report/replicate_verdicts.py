"""A comparison's conclusions in plain words, for a page or a terminal. Importing them loads no plotting."""

from typing import TYPE_CHECKING

import numpy as np

from ibdtool.errors import count_of
from ibdtool.peaks.replicates import Comparison

if TYPE_CHECKING:
    from ibdtool.evaluate.cross_site import CrossSite


def agreement_verdicts(comparison: Comparison) -> list[str]:
    verdicts, kind = [], comparison.reference.kind
    for one in comparison.sets:
        means = one.by_specimen()
        fates = f" ({means['shifted'].mean():.0%} shifted, {means['deleted'].mean():.0%} deleted)" * (kind == "peaks")
        r2 = f", and the median R² is {np.median(means['r2']):.2f}" if len(means["r2"]) else ""
        verdicts.append(
            f"In {one.name} ({count_of(len(one.pairs), 'pair')}), {means['missing'].mean():.0%} of the reference's "
            f"{kind} are missing{fates}{r2}."
        )
    return verdicts


def transfer_verdicts(result: "CrossSite") -> list[str]:
    verdicts, table = [], {name: np.asarray(column) for name, column in result.columns().items()}
    for one in result.transfers:
        rows = np.flatnonzero(table["replicate"] == one.replicate)
        best = rows[table["accuracy_across"][rows].argmax()]
        worse = table["classifier"][rows][((table["q"] < 0.05) & (table["lost"] > table["gained"]))[rows]]
        guess = max(one.is_case.mean(), 1 - one.is_case.mean())
        finding = (
            f"Accuracy falls significantly for {', '.join(worse)}"
            if len(worse)
            else f"With {count_of(len(one.samples), 'specimen')}, no classifier shows a significant fall"
        )
        verdicts.append(
            f"Trained on the reference and tested on {one.replicate}, {table['classifier'][best]} does best: "
            f"{table['accuracy_across'][best]:.0%} right, against {table['accuracy_within'][best]:.0%} within the "
            f"reference and {guess:.0%} by always naming the larger class. {finding} (McNemar, FDR 5%)."
        )
    return verdicts
