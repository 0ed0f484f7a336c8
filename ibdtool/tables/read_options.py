"""What a user, or a model, can say about how a file is to be read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ibdtool.tables.profile import Kind


@dataclass(frozen=True)
class ReadOptions:
    metadata: Path | None = None
    taxonomy: Path | None = None
    sequences: Path | None = None
    unit: Literal["rfu", "log2-rfu", "counts", "relative"] | None = None
    samples_in: Literal["rows", "columns"] | None = None
    annotations: tuple[str, ...] = ()  # columns that are annotations even if numeric; one that is absent is no error
    channels: Mapping[str, str] = field(default_factory=dict)  # dye letter or channel → the name to give it
    # From the model that will score the table: these settle its orientation, and the kind of a table with no signal.
    known_features: tuple[str, ...] = ()
    expected_kind: Kind | None = None
    keep_unlisted: bool = False  # keep samples that the metadata lacks, with empty annotations
