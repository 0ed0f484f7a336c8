"""What the peers of the peak commands share: reading, and the perturbations in vectorised numpy."""

import numpy as np
import pandas as pd

LEVELS = {
    "cutoff": (12, 12.5, 13, 14, 15),
    "shift": (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4),
    "noise": (1, 5, 10, 15, 20, 22, 25),
    "delete": (25, 50, 75, 100, 200, 300, 400),
    "drop-dominant": (0.995, 0.99, 0.985, 0.98),
}


def read(path):
    """The peaks and the annotations of a wide table, each indexed by sample."""
    frame = pd.read_parquet(path).set_index("sample")
    is_peak = frame.columns.str.contains(":")
    return frame.loc[:, is_peak], frame.loc[:, ~is_peak]


def moved(name, step):
    channel, length = name.rsplit(":", 1)
    return f"{channel}:{int(length) + step}"


def neighbours(columns):
    return np.array([columns.get_indexer([moved(name, step) for name in columns]) for step in (-1, 1)])


def shift(x, share, sides, rng):
    rows, columns = np.nonzero(x)
    chosen = rng.random(len(rows)) < share
    rows, columns = rows[chosen], columns[chosen]
    targets = sides[rng.integers(2, size=len(rows)), columns]
    shifted, lands = x.copy(), targets >= 0
    shifted[rows, columns] = 0
    np.maximum.at(shifted, (rows[lands], targets[lands]), x[rows[lands], columns[lands]])
    return shifted


def delete(x, rfu, rng):
    rows, columns = np.nonzero(x)
    lost = rng.random(len(rows)) < rfu / np.exp2(x[rows, columns])
    kept = x.copy()
    kept[rows[lost], columns[lost]] = 0
    return kept


def perturbed(x, name, level, sides, rng):
    if name == "cutoff":
        return np.minimum(x, level)
    if name == "shift":
        return shift(x, level, sides, rng)
    if name == "noise":
        return np.maximum(x + rng.uniform(-1, 1, x.shape) * (level * np.ptp(x, axis=0) / 50), 0)
    if name == "delete":
        return delete(x, level, rng)
    return np.where(x > np.quantile(x, level), 0, x)
