"""meta-da's false discovery rate and power: python -m benchmarks.false_markers [--cohorts 100] [--method aldex2]."""

import argparse
import logging
import os
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from benchmarks.harness import real_data
from benchmarks.planted import Scenario, planted_cohort, shuffle_by_subject
from ibdtool.differential.meta import meta_analyse
from ibdtool.differential.settings import MarkerSettings
from ibdtool.tables.classes import Classes
from ibdtool.tables.profile import ProfileTable
from ibdtool.tables.read import read_table
from ibdtool.tables.read_options import ReadOptions

SCENARIOS = {
    "5 studies of 40 + 40": Scenario(),
    "2 studies of 30 + 30": Scenario(2, 30, 30),
    "1 study of 50 + 50": Scenario(1, 50, 50),
    "3 studies of 8 + 8": Scenario(3, 8, 8),
    "4 studies of 60 + 8": Scenario(4, 60, 8),
    "5 studies of 15 + 15, up to 5 samples a subject": Scenario(5, 15, 15, visits=5),
    "4 studies of 15 subjects in both classes": Scenario(4, 15, 15, paired=True),
    "5 studies of 40 + 40, cases 5 times deeper": Scenario(deeper=5),
    "3 studies of 40 + 40, effects vary by SD 0.4": Scenario(3, drift=0.4),
    "5 studies of 40 + 40, all markers enriched": Scenario(one_way=True),
}
FIRST_SEED = 500


def _discover(table: ProfileTable, classes: Classes, settings: MarkerSettings, plain: bool) -> set[str]:
    """`plain` is the R packages' pipeline: every sample is a subject, depths stay as they are, and p is normal."""
    if plain:
        table, settings = table.annotate("subject", table.samples), replace(settings, test="normal", match_depths=False)
    result = meta_analyse(table, classes, settings=settings)
    (contrast,) = result.contrasts
    return {result.features[feature] for feature in contrast.features[contrast.q < 0.05]}


def any_discovery(table: ProfileTable, classes: Classes, settings: MarkerSettings, plain: bool = False) -> bool:
    return bool(_discover(table, classes, settings, plain))


def discovery_rates(
    scenario: Scenario, settings: MarkerSettings, seeds: Iterable[int], plain: bool = False
) -> tuple[float, float]:
    """The mean share of the features at q < 0.05 that were not planted, and of the planted ones that are found."""
    rates = []
    for seed in seeds:
        table, planted = planted_cohort(scenario, seed)
        found = _discover(table, Classes("status", ("case",)), settings, plain)
        rates.append((len(found - planted) / max(len(found), 1), len(found & planted) / len(planted)))
    false, power = np.mean(rates, axis=0)
    return false, power


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=100)
    parser.add_argument("--method", choices=["ancombc", "aldex2"], default="ancombc")
    parser.add_argument("--draws", type=int, default=128)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    settings, seeds = (
        MarkerSettings(options.method, draws=options.draws),
        range(FIRST_SEED, FIRST_SEED + options.cohorts),
    )
    print("| synthetic cohorts | FDR | power | plain FDR | plain power |\n| --- | ---: | ---: | ---: | ---: |")
    for name, scenario in SCENARIOS.items():
        rates = [rate for plain in (False, True) for rate in discovery_rates(scenario, settings, seeds, plain)]
        print(f"| {name} | {' | '.join(f'{rate:.3f}' for rate in rates)} |", flush=True)
    if not os.environ.get("IBDTOOL_REAL_DATA"):
        return
    folder = real_data() / "cohorts"
    table = read_table(folder / "all_counts.tsv.gz", ReadOptions(metadata=folder / "all_samples.tsv"))
    print("\n| shuffled labels | shuffles with any q < 0.05 | plain |\n| --- | ---: | ---: |")
    for case in ("CD", "UC"):
        classes = Classes("diagnosis", (case,), ("control",))
        shuffles = (shuffle_by_subject(table, "diagnosis", seed) for seed in seeds)
        ours, plain = np.sum(
            [[any_discovery(one, classes, settings, way) for way in (False, True)] for one in shuffles], 0
        )
        print(f"| {case} against controls | {ours} of {len(seeds)} | {plain} of {len(seeds)} |", flush=True)


if __name__ == "__main__":
    main()
