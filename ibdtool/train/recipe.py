"""What a user asks of training."""

from dataclasses import dataclass
from typing import Literal

from ibdtool.defaults import SEED
from ibdtool.tables.bins import Bin


@dataclass(frozen=True)
class Recipe:
    classifier: str | None = None  # None: `rf` for peaks, `transfer` for taxa
    covariates: tuple[str, ...] = ()
    bins: tuple[Bin, ...] = ()  # the model remembers those of its covariates
    tolerance: int = 1  # nt, for peaks; 0 is the model of Eck et al.
    tune: bool = False
    select: Literal["point-biserial"] | None = None
    adjust_batch: bool = False
    seed: int = SEED
