"""Reading a table for a saved model, and showing its answers to people."""

from dataclasses import replace
from pathlib import Path

from ibdtool.cli.messages import printable
from ibdtool.cli.options import Reading, input_path
from ibdtool.cli.output import console, show_columns, show_facts
from ibdtool.model.answers import Answers, answer_facts, headline, tally
from ibdtool.model.calibration import INDETERMINATE, INVALID, NEGATIVE, POSITIVE
from ibdtool.model.card import cutoff_words, model_line, percent
from ibdtool.model.model import Model
from ibdtool.tables.profile import ProfileTable
from ibdtool.tables.read import read_table

_STYLES = {POSITIVE: "bold red", NEGATIVE: "bold blue", INDETERMINATE: "bold yellow", INVALID: "bold magenta"}
_MOST_ROWS = 400  # a full plate


def read_for_model(model: Model, reading: Reading, path: Path | None, *named_columns: str | None) -> ProfileTable:
    options = reading.options(*model.covariates, *named_columns)
    return read_table(
        input_path(path), replace(options, known_features=model.features, expected_kind=model.kind, keep_unlisted=True)
    )


def show_answers(model: Model, answers: Answers) -> None:
    """A card for one sample, a table for several."""
    columns = answers.columns()
    calls = list(columns["call"])
    if len(calls) == 1:
        facts = [
            ("Sample", columns["sample"][0]),
            *answer_facts(model, answers, columns, 0),
            ("Model", model_line(model)),
        ]
        show_facts(headline(model, calls[0]), facts, _STYLES[calls[0]])
        return
    for name in {"probability", "probability_as_recorded"} & set(columns):
        columns[name] = [percent(share) if share >= 0 else "" for share in columns[name]]
    show_columns(
        {name: column for name, column in columns.items() if name != "reasons" or any(column)}, most=_MOST_ROWS
    )
    meaning = (
        f"The probability is of {model.provenance.classes.case_name}, at a prevalence of {answers.prevalence * 100:g}%"
    )
    console().print(
        printable(
            f"{tally(columns)}.\n{meaning}: {cutoff_words(model, answers.prevalence)}.\nModel: {model_line(model)}."
        )
    )
