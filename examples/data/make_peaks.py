"""Makes the synthetic IS-pro examples: python examples/data/make_peaks.py. No real person is behind any row.

Profiles are arrays of log2 RFU, samples × channels × lengths.
"""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np

CHANNELS = ("Bacteroidetes", "FAFV", "Proteobacteria")
LENGTHS = 1200
DETECTION_LIMIT, SATURATION = 6.0, 15.0
SEVERITY = {"healthy": 0.0, "CD": 0.9, "UC": 1.15, "severe UC": 1.8}


@dataclass(frozen=True)
class Population:
    """The species that a cohort is drawn from, and what disease does to each."""

    channel: np.ndarray
    length: np.ndarray
    log_odds: np.ndarray  # of being carried
    height: np.ndarray
    effect: np.ndarray
    guilds: np.ndarray  # loadings on shared factors, so that species come and go together


def make_population(rng: np.random.Generator, species: int = 480, peaks: int = 80, span: int = 700) -> Population:
    """`peaks` is the usual number in a profile; a narrow `span` of lengths packs the species densely."""
    channel = rng.choice(3, species, p=[0.36, 0.46, 0.18])
    length = np.empty(species, dtype=int)
    for number, shortest in enumerate((330, 180, 400)):
        length[channel == number] = shortest + rng.choice(span, (channel == number).sum(), replace=False)
    log_odds = rng.normal(0, 1.7, species)
    levels = np.linspace(-6, 3, 200)
    expected = (1 / (1 + np.exp(-(log_odds + levels[:, None])))).sum(axis=1)
    log_odds += np.interp(peaks, expected, levels)
    commonness = (log_odds - log_odds.mean()) / log_odds.std()
    affected = rng.random(species) < np.where(commonness > 0.5, 42 / (commonness > 0.5).sum(), 0.06)
    blooms = rng.random(species) < np.where(channel == 2, 0.8, 0.25)
    effect = affected * np.where(blooms, 1, -1) * rng.uniform(0.6, 1.5, species)
    height = 8.9 + 0.7 * commonness + rng.normal(0, 1.0, species)
    return Population(channel, length, log_odds, height, effect, rng.normal(0, 0.28, (6, species)))


def draw_profiles(population: Population, diagnoses: list[str], rng: np.random.Generator) -> np.ndarray:
    size = (len(diagnoses), len(population.length))
    severity = np.array([SEVERITY[name] for name in diagnoses]) + rng.normal(0, 0.36, len(diagnoses))
    tilt = severity[:, None] * population.effect + rng.normal(size=(len(diagnoses), 6)) @ population.guilds
    carried = rng.logistic(size=size) < population.log_odds + tilt + rng.normal(0, 0.2, (len(diagnoses), 1))
    heights = population.height + 0.6 * tilt + rng.normal(0, 1.45, size) + rng.normal(0, 0.35, (len(diagnoses), 1))
    rows, species = np.nonzero(carried & (heights >= DETECTION_LIMIT))
    binning_slip = rng.choice([-1, 0, 1], len(rows), p=[0.03, 0.94, 0.03])
    profiles = np.zeros((len(diagnoses), len(CHANNELS), LENGTHS))
    place = (rows, population.channel[species], population.length[species] + binning_slip)
    np.maximum.at(profiles, place, np.minimum(heights[rows, species], SATURATION))
    return profiles


def measure_again(
    profiles: np.ndarray, rng: np.random.Generator, *, shifted: float, lost: float, noise: float, gain: float = 0.0
) -> np.ndarray:
    """The same DNA on another instrument. Sizing errors drift along each channel, and faint peaks drop out first."""
    rows, channels, lengths = np.nonzero(profiles)
    heights = profiles[rows, channels, lengths]
    drift = np.sin(lengths / 110 + rng.uniform(0, 2 * np.pi, len(CHANNELS))[channels]) + rng.normal(0, 0.7, len(rows))
    moves = np.sign(drift).astype(int) * (np.abs(drift) > np.quantile(np.abs(drift), 1 - shifted))
    strength = heights + rng.normal(0, 1.5, len(rows))
    heights = np.minimum(heights + gain + rng.normal(0, noise, len(rows)), SATURATION)
    kept = strength >= np.quantile(strength, lost)
    again = np.zeros_like(profiles)
    np.maximum.at(again, (rows[kept], channels[kept], (lengths + moves)[kept]), np.maximum(heights[kept], 5.0))
    return again


def write_peaks(path: Path, names: list[str], profiles: np.ndarray, diagnoses: list[str] | None) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(
            ["sample", "channel", "length", "rfu", *(["status", "diagnosis"] if diagnoses else []), "origin"]
        )
        for row, channel, length in zip(*np.nonzero(profiles), strict=True):
            labels = ["healthy" if diagnoses[row] == "healthy" else "IBD", diagnoses[row]] if diagnoses else []
            rfu = round(2 ** profiles[row, channel, length])
            writer.writerow([names[row], CHANNELS[channel], length, rfu, *labels, "synthetic"])


def main(folder: Path) -> None:
    rng = np.random.default_rng(1)
    population = make_population(rng)
    diagnoses = rng.permutation(["CD"] * 53 + ["UC"] * 38 + ["healthy"] * 58).tolist()
    names = [f"S{number:03}" for number in range(1, len(diagnoses) + 1)]
    profiles = draw_profiles(population, diagnoses, rng)
    write_peaks(folder / "cohort.csv", names, profiles, diagnoses)
    for file, count, instrument in (
        ("hospital2.csv", 30, {"shifted": 0.06, "lost": 0.13, "noise": 0.45}),
        ("platform2.csv", 116, {"shifted": 0.48, "lost": 0.30, "noise": 0.9, "gain": -0.4}),
    ):
        again = measure_again(profiles[:count], rng, **instrument)
        write_peaks(folder / file, names[:count], again, diagnoses[:count])
    write_peaks(folder / "sample.csv", ["synthetic-patient"], draw_profiles(population, ["severe UC"], rng), None)


if __name__ == "__main__":
    main(Path(__file__).parent)
