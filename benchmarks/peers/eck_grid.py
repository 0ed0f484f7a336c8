"""TABLE REPEATS: the grid, fitting each model once a repeat and drawing each level once."""

import sys

import numpy as np
from eck_classifiers import NAMES, fit
from eck_common import LEVELS, neighbours, perturbed, read
from sklearn.metrics import roc_auc_score

peaks, annotations = read(sys.argv[1])
x, y = np.ascontiguousarray(peaks, dtype=np.float32), (annotations["status"] == "IBD").to_numpy()
sides, rng, repeats = neighbours(peaks.columns), np.random.default_rng(1), []
for repeat in range(int(sys.argv[2])):
    train = np.concatenate([rng.choice(np.flatnonzero(side), 200, replace=False) for side in (y, ~y)])
    repeats.append((fit(x[train], y[train], repeat), np.setdiff1d(np.arange(len(y)), train)))
for name, level in [("none", 0), *((kind, step) for kind, steps in LEVELS.items() for step in steps)]:
    table = x if name == "none" else perturbed(x, name, level, sides, rng).astype(np.float32, copy=False)
    for repeat, (score, test) in enumerate(repeats):
        for classifier, scores in zip(NAMES, score(table)[:, test], strict=True):
            print(classifier, name, level, repeat, np.mean((scores >= 0) == y[test]), roc_auc_score(y[test], scores))
