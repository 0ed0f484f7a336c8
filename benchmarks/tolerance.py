"""Does the default peak model survive another platform? python -m benchmarks.tolerance

All cohorts are synthetic, with 149 samples to train on. `paper` is P2 and P4 at levels that shift a third of the peaks
and delete 30%. `instrument`, which training does not use, is the examples' own model of a second
platform, with sizing errors that drift along each channel, a detection threshold, noise and a weaker signal.
"""

import numpy as np
from scipy.optimize import brentq

from benchmarks.harness import print_table
from benchmarks.inputs import peaks_as_table
from examples.data import make_peaks
from ibdtool import Classes, Recipe, make_cohort, perturb, predict, train_model
from ibdtool.stats import auc
from ibdtool.train.pipeline import fit_predictor

COHORTS = {
    "as the example": {"species": 480, "peaks": 80, "span": 700},
    "sparse": {"species": 220, "peaks": 45, "span": 700},
    "dense": {"species": 480, "peaks": 80, "span": 280},
    "dense and rich": {"species": 700, "peaks": 140, "span": 400},
}
SEEDS = range(5)


def measure_cohort(shape: dict[str, int], seed: int, tested: int = 2000) -> dict[str, float]:
    """Balanced accuracy on new samples. An invalid sample counts as wrong for the tolerant model."""
    rng = np.random.default_rng([7, seed])
    population = make_peaks.make_population(rng, **shape)
    known, new = ["CD"] * 53 + ["UC"] * 38 + ["healthy"] * 58, ["CD", "UC", "healthy", "healthy"] * (tested // 4)
    cohort = make_cohort(
        peaks_as_table(make_peaks.draw_profiles(population, known, rng), known), Classes("status", ("IBD",))
    )
    profiles, is_case = make_peaks.draw_profiles(population, new, rng), np.array(new) != "healthy"
    clean = peaks_as_table(profiles, new)
    level = brentq(lambda rfu: np.minimum(1, rfu / 2 ** profiles[profiles > 0]).mean() - 0.3, 1, 1e4)
    other = make_peaks.measure_again(profiles, rng, shifted=0.48, lost=0.3, noise=0.9, gain=-0.4)
    tests = {
        "clean": clean,
        "paper": perturb(clean, shift=0.48, delete=level, seed=seed),
        "instrument": peaks_as_table(other, new),
    }
    plain, tolerant = fit_predictor(cohort, Recipe("rf", tolerance=0)), train_model(cohort)
    # The plain forest gets its best threshold on the clean samples, so that it is no straw man.
    threshold = np.median(plain.score(clean))
    result = {}
    for name, table in tests.items():
        votes, diagnosis = plain.score(table), predict(tolerant, table)
        result[f"plain {name}"] = np.mean((votes >= threshold) == is_case)
        result[f"tolerant {name}"] = np.mean(((diagnosis.probability >= 0.5) == is_case) & ~diagnosis.invalid)
        result[f"invalid {name}"] = diagnosis.invalid.mean()
        result[f"plain {name} AUC"] = auc(is_case, votes)
        result[f"tolerant {name} AUC"] = auc(is_case[~diagnosis.invalid], diagnosis.probability[~diagnosis.invalid])
    return result


def main() -> None:
    rows = []
    for name, shape in COHORTS.items():
        runs = [measure_cohort(shape, seed) for seed in SEEDS]
        mean = {key: np.mean([run[key] for run in runs]) for key in runs[0]}
        for kind in ("paper", "instrument"):
            clean, plain, tolerant = mean["plain clean"], mean[f"plain {kind}"], mean[f"tolerant {kind}"]
            rows.append(
                {
                    "cohort": name,
                    "perturbation": kind,
                    "clean AUC, plain": mean["plain clean AUC"],
                    "clean AUC, default": mean["tolerant clean AUC"],
                    "plain, clean": clean,
                    "plain, perturbed": plain,
                    "default, perturbed": tolerant,
                    "shortfall": f"{(clean - tolerant) / (clean - plain):.0%}",
                    "invalid": f"{mean[f'invalid {kind}']:.1%}",
                }
            )
    print_table(rows)


if __name__ == "__main__":
    main()
