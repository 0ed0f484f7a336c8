"""Volcano plots, forest plots and the markers' summed abundance."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ibdtool.differential.abundance import MarkerAbundance
from ibdtool.differential.contrast import Contrast
from ibdtool.differential.meta import DEPLETED, ENRICHED, MetaAnalysis
from ibdtool.report.groups import clip, draw_boxes, panels
from ibdtool.report.style import BLACK, CASE, CONTROL, GREY, ORANGE, new_figure

MOST_NAMED = 12
_COLOURS = {ENRICHED: CASE, DEPLETED: CONTROL, "": BLACK}
_LFC = "ln fold change in cases"


def volcano(result: MetaAnalysis, contrast: Contrast) -> Figure:
    """Markers are numbered and listed beside the plot, where names cannot collide."""
    figure = new_figure(height=3.8)
    axes = figure.add_subplot()
    x, y = contrast.pooled.estimate, -np.log10(np.maximum(contrast.q, 1e-300))
    markers = result.markers[contrast.features]
    axes.scatter(x[markers == ""], y[markers == ""], 9, GREY, alpha=0.6, linewidths=0, rasterized=len(x) > 500)
    for direction in (ENRICHED, DEPLETED):
        axes.scatter(x[markers == direction], y[markers == direction], 30, _COLOURS[direction], linewidths=0)
    named = [feature for feature in result.ranking[:MOST_NAMED].tolist() if result.markers[feature]]
    for number, feature in enumerate(named, 1):
        row = np.searchsorted(contrast.features, feature)
        corner = (7 * (-1) ** number, 6 * (-1) ** (number // 2))  # neighbours in rank are often neighbours here
        axes.annotate(
            str(number), (x[row], y[row]), corner, textcoords="offset points", fontsize=8, ha="center", va="center"
        )
        axes.plot(
            [], [], "o", color=_COLOURS[result.markers[feature]], label=f"{number}  {clip(result.label(feature))}"
        )
    for limit in (-result.settings.min_lfc, result.settings.min_lfc):
        axes.axvline(limit, color=ORANGE, linestyle="--", linewidth=0.8)
    if result.settings.max_q > 0:
        axes.axhline(-np.log10(result.settings.max_q), color=ORANGE, linestyle="--", linewidth=0.8)
    axes.set(title=clip(contrast.name, 70), xlabel=_LFC, ylabel="−log10 q")
    if named:
        figure.legend(loc="outside right upper", fontsize=8)
    return figure


def forests(result: MetaAnalysis, features: list[int]) -> Figure:
    lines = sum(len(contrast.fits) + 1.6 for contrast in result.contrasts)
    figure, all_axes = panels(len(features), height=0.75 + 0.15 * lines)
    for axes, feature in zip(all_axes, features, strict=True):
        _forest(axes, result, feature)
    figure.supxlabel(_LFC, fontsize=9)
    return figure


def _forest(axes: Axes, result: MetaAnalysis, feature: int) -> None:
    ticks, y = {}, 0.0
    for contrast in result.contrasts:
        row, pooled = int(np.searchsorted(contrast.features, feature)), contrast.pooled
        if feature not in contrast.features:
            continue
        for study, fit in enumerate(contrast.fits):
            ticks[y] = clip(fit.name, 18)
            if np.isfinite(effect := contrast.effects[row, study]):
                axes.plot(effect + 1.96 * contrast.errors[row, study] * np.array([-1, 1]), [y, y], color=GREY, lw=1)
                axes.plot(effect, y, "s", color=BLACK, markersize=2 + 5 * np.sqrt(pooled.shares[row, study]))
            y += 1
        corners = [pooled.low[row], pooled.estimate[row], pooled.high[row], pooled.estimate[row]]
        axes.fill(corners, [y, y - 0.4, y, y + 0.4], color=_COLOURS[result.markers[feature]])
        ticks[y] = "Pooled" if len(result.contrasts) == 1 else f"Pooled vs {clip(contrast.control, 12)}"
        y += 1.6
    axes.axvline(0, color=BLACK, linewidth=0.6)
    axes.set_yticks(list(ticks), list(ticks.values()), fontsize=7.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.set_ylim(y - 0.8, -0.8)
    axes.set_title(clip(result.label(feature), 34), fontsize=9)


def summed_abundance(abundance: MarkerAbundance) -> Figure:
    figure, all_axes = panels(len(abundance.shares), across=2 if len(abundance.grouping.names) <= 4 else 1)
    for axes, (direction, shares) in zip(all_axes, abundance.shares.items(), strict=True):
        draw_boxes(axes, shares, abundance.grouping, [test for test in abundance.tests if test.measure == direction])
        axes.set(title=f"{direction.capitalize()} markers", ylabel="Share of reads, %")
        axes.set_yticks([tick for tick in axes.get_yticks() if 0 <= tick <= min(axes.get_ylim()[1], 100)])
    return figure
