"""The inner cross-validation by which a learner sets its own penalty."""

import numpy as np

from ibdtool.arrays import Bools
from ibdtool.parallel import stream
from ibdtool.train.folds import subject_folds
from ibdtool.train.learners.data import TrainingData

_FOLDS = 10
_ENOUGH_HELD_OUT = 2_000


def held_out_masks(data: TrainingData) -> list[Bools]:
    """The held-out rows of each of ten folds by subject, leaving out a fold that would train on one class.

    A large table uses only as many folds as hold out 2,000 rows, which are enough to choose one number.
    """
    folds = subject_folds(data.is_case, data.subjects, _FOLDS, stream(data.seed, "inner folds"))
    masks = [folds == fold for fold in np.unique(folds)]
    usable = [held for held in masks if len(np.unique(data.is_case[~held])) == 2]
    held_so_far = np.cumsum([held.sum() for held in usable])
    return usable[: np.searchsorted(held_so_far, _ENOUGH_HELD_OUT) + 1]
