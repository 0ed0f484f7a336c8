"""The failures that a user can mend. Any other exception is a bug and keeps its traceback."""

from collections.abc import Iterable


class IbdtoolError(Exception):
    """An expected failure. Its message names the file, the row or column, and what to do."""

    exit_status = 1


class UsageError(IbdtoolError):
    """The options are wrong, whatever the data."""

    exit_status = 2


class TableError(IbdtoolError):
    """A file cannot be read as the table that is needed."""


class ModelError(IbdtoolError):
    """A model file cannot be used."""


class AnalysisError(IbdtoolError):
    """The data were read, but cannot support this analysis."""


class ResourceError(IbdtoolError):
    """Something outside the data failed: an output path, a program, a worker or a scheduler."""


def name_some(names: Iterable[object], most: int = 5) -> str:
    """List the first few names for a message: `'a', 'b' and 3 more`."""
    texts = [str(name) for name in names]
    shown = ", ".join(repr(text if len(text) <= 60 else f"{text[:20]}…{text[-39:]}") for text in texts[:most])
    return f"{shown} and {len(texts) - most:,} more" if len(texts) > most else shown


def count_of(number: int, noun: str, plural: str | None = None) -> str:
    """Word a count for a message: `1 sample`, `1,200 samples`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
