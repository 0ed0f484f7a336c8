"""What every learner is given."""

from dataclasses import dataclass, replace
from typing import Self

from ibdtool.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class TrainingData:
    x: Floats  # samples × inputs, transformed but not standardised
    is_case: Bools
    weights: Floats  # their mean is 1
    subjects: Ints  # rows that share a number stay on one side of an inner split
    seed: int

    def take(self, rows: Ints | Bools) -> Self:
        weights = self.weights[rows]
        return replace(
            self,
            x=self.x[rows],
            is_case=self.is_case[rows],
            weights=weights / weights.mean(),
            subjects=self.subjects[rows],
        )
