"""Splits that keep each subject's samples on one side."""

import numpy as np

from ibdtool.arrays import Bools, Ints, Texts


def subject_folds(is_case: Bools, subjects: Texts | Ints, folds: int, rng: np.random.Generator) -> Ints:
    """Each sample's fold number. Subjects are dealt out class by class, so that folds are balanced.

    There are fewer folds than asked where the smaller class has fewer subjects, so that every fold holds both.
    """
    _, subject = np.unique(subjects, return_inverse=True)
    mostly_case = np.bincount(subject, is_case) * 2 > np.bincount(subject)
    order = np.lexsort((rng.random(len(mostly_case)), mostly_case))
    smaller_class = min(len(np.unique(subject[is_case])), len(np.unique(subject[~is_case])))
    fold_of_subject = np.empty(len(order), dtype=np.intp)
    fold_of_subject[order] = np.arange(len(order)) % max(2, min(folds, smaller_class))
    return fold_of_subject[subject]
