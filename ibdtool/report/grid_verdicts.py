"""The grid's conclusions in plain words, for a page or a terminal. Importing them loads no plotting."""

from collections.abc import Sequence

from ibdtool.errors import count_of
from ibdtool.evaluate.grid import Grid, Mixed
from ibdtool.evaluate.observed import Extent, accuracy_at
from ibdtool.peaks.perturb import PERTURBATIONS


def _grid_verdict(grid: Grid) -> str:
    ranking = grid.ranking()
    name, clean, perturbed = (ranking[column][0] for column in ("classifier", "clean", "perturbed"))
    worst = min(PERTURBATIONS, key=lambda perturbation: ranking[perturbation][0])
    accuracy = f"{clean:.1%} unperturbed and {perturbed:.1%} over all perturbations"
    if perturbed < 0.55:
        return f"No classifier does much better than chance. The best, {name}, has an accuracy of {accuracy}."
    opening = f"The accuracy of {name} is {accuracy}"
    if len(grid.classifiers) > 1:
        opening = (
            f"{name} holds up best, with an accuracy of {accuracy}, "
            f"against {ranking['perturbed'][1]:.1%} for the next, {ranking['classifier'][1]}"
        )
    return f"{opening}. It suffers most from {PERTURBATIONS[worst].title.lower()} ({ranking[worst][0]:.1%})."


def _mixed_verdict(mixed: Mixed) -> str:
    name, mean, worst = (mixed.ranking()[column][0] for column in ("classifier", "mean_error", "worst_error"))
    variants = count_of(len(mixed.conditions), "mixed perturbation")
    return f"Over {variants}, {name} errs least: {mean:.1%} on average, and {worst:.1%} at worst."


def _observed_verdicts(grid: Grid, extents: Sequence[Extent]) -> list[str]:
    table, verdicts = accuracy_at(grid, extents), {extent.replicate: list[str]() for extent in extents}
    for row, extent in enumerate(extents):
        best = max(grid.classifiers, key=lambda name: table[name][row])
        outcome = "beyond the grid" if extent.beyond_grid else f"{best} is best with {table[best][row]:.1%}"
        verdicts[extent.replicate].append(f"--{extent.perturbation} {extent.level:.3g} ({outcome})")
    return [f"The variation in {name} equals {', '.join(levels)}." for name, levels in verdicts.items()]


def robustness_verdicts(grid: Grid | None, mixed: Mixed | None, extents: Sequence[Extent]) -> list[str]:
    verdicts = [_grid_verdict(grid), *_observed_verdicts(grid, extents)] if grid else []
    return [*verdicts, _mixed_verdict(mixed)] if mixed else verdicts
