"""Clinical covariates as model inputs."""

from dataclasses import dataclass

import numpy as np

from ibdtool.arrays import Floats
from ibdtool.errors import TableError
from ibdtool.tables.bins import Bin, parse_number
from ibdtool.tables.classes import level_key
from ibdtool.tables.profile import ProfileTable


@dataclass(frozen=True, eq=False)
class Covariate:
    """A number or an ordered class is one input; an unordered class is one input per level.

    A missing value takes the training mean. That it is missing is no input, because what gets measured differs between
    hospitals and with the diagnosis, and would not carry over.
    """

    column: str
    cut: Bin | None
    levels: tuple[str, ...]  # of an unordered class
    rare_levels: bool  # training had levels of one subject each, which are not kept because they could name them
    means: tuple[float, ...]
    limits: tuple[float, float]  # a number beyond these is taken for a slip or another unit

    @property
    def inputs(self) -> int:
        return len(self.means)

    def read(self, text: str, *, strictly: bool = False) -> list[float] | str:
        """One value's inputs, or what is wrong with it."""
        if not (key := level_key(text)):
            return list(self.means)
        if self.cut:
            name = self.cut.classify(text)
            return [self.cut.names.index(name)] if name else f"{self.column} {self.cut.complaint(text)}"
        if self.levels:
            if key in (keys := [level_key(level) for level in self.levels]):
                return [float(key == known) for known in keys]
            unknown = f"{self.column} {text!r} is none of the values that the model knows ({', '.join(self.levels)})"
            return list(self.means) if self.rare_levels and not strictly else unknown
        if (number := parse_number(text)) is None:
            return f"{self.column} {text!r} is not a number"
        if not self.limits[0] <= number <= self.limits[1]:
            return f"{self.column} {text} is far outside the range seen in training: check its unit"
        return [number]

    def overlooks(self, text: str) -> bool:
        """Whether this is an unknown level that counts as missing."""
        return isinstance(self.read(text, strictly=True), str) and not isinstance(self.read(text), str)

    def _texts(self, sheet: ProfileTable) -> list[str]:
        if sheet.find_annotation(self.column) is None:
            raise TableError(
                f"The model needs the covariate {self.column!r}, which {sheet.source} lacks. Add that column, or "
                f"--metadata FILE, or --set {self.column}=VALUE (an empty VALUE if it is unknown)."
            )
        texts: list[str] = sheet.annotation(self.column).tolist()
        return texts

    def encode(self, sheet: ProfileTable) -> Floats:
        """Samples × inputs. A value with a problem counts as missing."""
        rows = [self.means if isinstance(row := self.read(text), str) else row for text in self._texts(sheet)]
        return np.array(rows, dtype=np.float64).reshape(len(sheet), self.inputs)

    def problems(self, sheet: ProfileTable) -> list[str]:
        """What is wrong with each sample's value; "" where nothing is."""
        return [row if isinstance(row := self.read(text), str) else "" for text in self._texts(sheet)]
