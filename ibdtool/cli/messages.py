"""Notes and progress bars, on standard error. The library logs; only this file shows it."""

import logging
import re
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_log = logging.getLogger("ibdtool")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """A file's text must not steer the terminal."""
    return _CONTROL.sub("?", text)


def to_standard_error(message: str) -> None:
    """A terminal gets lines broken between words; a log gets each message on one line."""
    lines = printable(message).split("\n")
    if sys.stderr.isatty():
        width = shutil.get_terminal_size().columns
        lines = [textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False) for line in lines]
    print(*lines, sep="\n", file=sys.stderr)


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        to_standard_error(record.getMessage())


def say(message: str) -> None:
    """Tell the user something, unless --quiet."""
    _log.info(message)


@contextmanager
def _progress_bar(label: str, steps: int) -> Iterator[Callable[[], None]]:
    from rich import progress
    from rich.console import Console

    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn())
    title = progress.TextColumn("{task.description}", markup=False)
    with progress.Progress(title, *columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(printable(label), total=steps)
        yield lambda: bar.advance(task)


@contextmanager
def show_messages(*, quiet: bool) -> Iterator[None]:
    from ibdtool.parallel import progress_display

    handler = logging.NullHandler() if quiet else _StandardError()
    _log.setLevel(logging.INFO)
    _log.addHandler(handler)
    token = progress_display.set(_progress_bar if sys.stderr.isatty() and not quiet else None)
    try:
        yield
    finally:
        progress_display.reset(token)
        _log.removeHandler(handler)
