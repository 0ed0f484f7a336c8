"""The report of `predict`: one printable sheet a sample."""

import math
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ibdtool.errors import count_of
from ibdtool.model.answers import ASSOCIATION, Answers, answer_facts, headline, tally
from ibdtool.model.card import performance_facts
from ibdtool.model.model import Model
from ibdtool.model.sheets import SampleSheet
from ibdtool.peaks.layout import Layout
from ibdtool.report.page import Facts, Page, Plot, Section
from ibdtool.report.style import BLACK, CASE, CONTROL, GREY, new_figure
from ibdtool.tables.features import short_name

_BAND = "#d4d4d4"
_TAXA_SHOWN = 12
_FLOOR = 0.01  # per cent: where an absent taxon is drawn


def _draw_peaks(figure: Figure, model: Model, sheet: SampleSheet) -> Axes:
    usual = Layout.of(tuple(model.features[position] for position in model.reference.features))
    own = Layout.of(tuple(sheet.signal.features[column] for column in sheet.signal.columns))

    spelling = {name.lower(): name for name in (*own.channels.tolist(), *usual.channels.tolist())}
    grid = figure.add_gridspec(len(spelling), 2, width_ratios=(5, 2))
    low, _, high = model.reference.percentiles
    lengths = np.concatenate([usual.lengths, own.lengths])
    for row, channel in enumerate(sorted(spelling)):
        axes = figure.add_subplot(grid[row, 0])
        theirs, mine = np.char.lower(usual.channels) == channel, np.char.lower(own.channels) == channel
        axes.vlines(usual.lengths[theirs], low[theirs], high[theirs], color=_BAND, linewidth=2.5)
        axes.vlines(own.lengths[mine], 0, sheet.signal.values[mine], color=BLACK, linewidth=0.7)
        top = 1.05 * max(high.max(), sheet.signal.values.max(initial=0))
        axes.set(xlim=(lengths.min() - 10, lengths.max() + 10), ylim=(0, top), ylabel="log2 RFU")
        axes.set_title(spelling[channel], fontsize=8.5, pad=2)
        axes.tick_params(labelbottom=row == len(spelling) - 1)
    axes.set_xlabel("Fragment length, nt")
    return figure.add_subplot(grid[:, 1])


def _draw_taxa(figure: Figure, model: Model, sheet: SampleSheet) -> Axes:
    axes = figure.add_subplot(1, 2, 1)
    shown = np.sort(np.argsort(-np.maximum(model.reference.percentiles[1], sheet.on_reference))[:_TAXA_SHOWN])
    low, median, high = np.maximum(model.reference.percentiles[:, shown] * 100, _FLOOR)
    places = np.arange(len(shown))
    axes.hlines(places, low, high, color=_BAND, linewidth=7)
    axes.plot(median, places, "|", color=GREY)
    axes.plot(np.maximum(sheet.on_reference[shown] * 100, _FLOOR), places, "o", color=BLACK, markersize=4)
    names = [model.features[position] for position in model.reference.features[shown]]
    axes.set(xscale="log", xlim=(_FLOOR * 0.7, 100), xlabel="Share of the sample, %", ylim=(len(shown) - 0.4, -0.6))
    axes.set_xticks([_FLOOR, 0.1, 1, 10, 100], ["≤0.01", "0.1", "1", "10", "100"])
    axes.minorticks_off()
    axes.set_yticks(places, [short_name(name, model.taxonomy.get(name)) for name in names], fontsize=7.5)
    return figure.add_subplot(1, 2, 2)


def _draw_sample(model: Model, sheet: SampleSheet) -> Figure:
    figure, classes = new_figure(height=3.5), model.provenance.classes
    drivers = (_draw_peaks if model.kind == "peaks" else _draw_taxa)(figure, model, sheet)
    if not sheet.drivers:
        drivers.set_axis_off()
        return figure
    names, pushes = zip(*sheet.drivers, strict=True)
    drivers.barh(range(len(names)), pushes, color=[CASE if push > 0 else CONTROL for push in pushes], height=0.6)
    drivers.set_yticks(range(len(names)), names, fontsize=7.5)
    drivers.axvline(0, color=GREY, linewidth=0.8)
    drivers.invert_yaxis()
    drivers.set_xlabel("Log odds")
    keys = [Line2D([], [], color=colour, linewidth=6) for colour in (_BAND, CASE, CONTROL)]
    meanings = [f"range of {classes.control_name}", f"toward {classes.case_name}", f"toward {classes.control_name}"]
    figure.legend(keys, meanings, loc="outside lower center", ncols=3)
    return figure


def _measured(model: Model, sheet: SampleSheet) -> str:
    noun = "peak" if model.kind == "peaks" else "read"
    parts = [] if math.isnan(sheet.amount) else [count_of(round(sheet.amount), noun)]
    parts.append(f"{sheet.unknown:.0%} on features unknown to the model")
    if sheet.unknown < 1 and math.isfinite(limit := model.quality.least_resemblance):
        parts.append(f"resemblance to training {sheet.resemblance:.2f} (at least {limit:.2f})")
    return "; ".join(parts)


def prediction_page(model: Model, answers: Answers, sheets: list[SampleSheet]) -> Page:
    columns, made = answers.columns(), model.provenance
    synthetic = " Trained on synthetic data: not for patients." if made.synthetic else ""
    about = Facts(
        [
            ("Model", f"{made.classifier}: {made.description}.{synthetic}"),
            *performance_facts(model),
            ("Checksum", model.checksum),
        ]
    )
    caption = "Left: the sample against the controls' 5th to 95th percentile. Right: what moved its probability most."
    sections = []
    for row, sheet in enumerate(sheets):
        call, facts = str(columns["call"][row]), answer_facts(model, answers, columns, row)
        empty = not len(sheet.signal.rows)
        parts: list[str | Plot | Facts] = [
            Facts(facts if empty else [*facts, ("Measured", _measured(model, sheet))], headline(model, call), call)
        ]
        parts += [] if empty else [Plot(f"sample-{row + 1}", caption, partial(_draw_sample, model, sheet))]
        parts += [ASSOCIATION] if answers.changes else []
        sections.append(Section(f"Sample {columns['sample'][row]}", [*parts, about], own_sheet=True))
    summary = f"{count_of(len(sheets), 'sample')}: {tally(columns)}."
    is_synthetic = made.synthetic or any(sheet.signal.sheet.is_synthetic for sheet in sheets)
    return Page(f"{made.classes.case_name} or {made.classes.control_name}: results", [summary], sections, is_synthetic)
