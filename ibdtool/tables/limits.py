"""The largest inputs that are read. Each is checked before the memory is taken."""

from ibdtool.errors import TableError

MOST_BYTES = 2 << 30  # of a file, once unpacked
MOST_CELLS = 400_000_000
MOST_WORKBOOK_CELLS = 50_000_000  # each becomes a Python object on the way in
MOST_NAMES = 2_000_000  # samples, or features
LONGEST_PEAK = 10_000  # bases


def check_bytes(size: int, source: str) -> None:
    if size > MOST_BYTES:
        raise TableError(
            f"{source} holds more than the limit of {MOST_BYTES >> 30} GiB, unpacked. Split it, or save it as Parquet."
        )


def check_shape(samples: int, features: int, source: str) -> None:
    if samples * features > MOST_CELLS or max(samples, features) > MOST_NAMES:
        raise TableError(
            f"{source} has {samples:,} samples × {features:,} features. The limit is {MOST_CELLS:,} cells, and "
            f"{MOST_NAMES:,} samples or features. Split it, or leave out rare features."
        )
