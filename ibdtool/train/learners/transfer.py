"""The default learner for taxa: the one that carried over best to unseen studies."""

from dataclasses import replace

import numpy as np

from ibdtool.model.linear import Linear
from ibdtool.model.scorers import Blend
from ibdtool.train.learners.data import TrainingData
from ibdtool.train.learners.forest import MOST_DRAWS, fit_forest
from ibdtool.train.learners.penalised import fit_glmnet
from ibdtool.train.learners.scaling import Scaling

_SD_OFFSET = 0.1  # of the upper quartile of SDs, so that scaling does not blow up taxa seen once or twice
_LOG_ODDS_PER_VOTE = 8  # shallow trees vote close to one half; this gives the forest about as much say as the ridge


def _fit_ridge(data: TrainingData, spread: float) -> Linear:
    """Ridge regression whose prior gives the log odds an SD of `spread`, whatever the number of features."""
    sd = Scaling.fit(data).sd
    offset = _SD_OFFSET * float(np.quantile(sd, 0.75))
    subject_weights = np.bincount(data.subjects, data.weights)
    effective_subjects = subject_weights.sum() ** 2 / (subject_weights**2).sum()
    penalty = ((sd / (sd + offset)) ** 2).sum() / (spread**2 * effective_subjects)
    return fit_glmnet(data, alpha=0, penalty=penalty, sd_offset=offset)


def fit_transfer(data: TrainingData, spread: float = 1.0, leaf: int | None = None, trees: int = 500) -> Blend:
    """Ridge log odds plus a forest's vote. The ridge adds up many weak effects; the forest finds the few sharp ones."""
    forest = fit_forest(data, trees, leaf or max(1, round(min(len(data.x), MOST_DRAWS) ** 0.5 / 2)))
    votes = replace(forest, value=forest.value * _LOG_ODDS_PER_VOTE, offset=-_LOG_ODDS_PER_VOTE / 2, boosted=True)
    return Blend(_fit_ridge(data, spread), votes)
