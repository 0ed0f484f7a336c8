"""REFERENCE REPLICATE [cross-site]: agreement of each pair with pandas, and cross-validation with scikit-learn."""

import sys

import numpy as np
import pandas as pd
from eck_common import neighbours, read

(first, annotations), (second, _) = read(sys.argv[1]), read(sys.argv[2])
first, second = first.align(second.loc[first.index], axis=1, fill_value=0)
x, y = first.to_numpy(), second.to_numpy()
shorter, longer = neighbours(first.columns)
seen = np.pad(y > 0, ((0, 0), (0, 1)))
peaks, missing, both = (x > 0).sum(axis=1), (x > 0) & (y == 0), (x > 0) & (y > 0)
shifted = (missing & (seen[:, shorter] | seen[:, longer])).sum(axis=1) / peaks
xy, xx, yy = (np.einsum("ij,ij->i", one, other) for one, other in ((x, y), (x, x), (y, y)))
width, sum_x, sum_y = x.shape[1], x.sum(axis=1), y.sum(axis=1)
results = {
    "peaks": peaks,
    "missing": missing.sum(axis=1) / peaks,
    "shifted": shifted,
    "deleted": missing.sum(axis=1) / peaks - shifted,
    "intensity_difference": np.abs(x - y).sum(axis=1, where=both) / both.sum(axis=1),
    "r2": (width * xy - sum_x * sum_y) ** 2 / (width * xx - sum_x**2) / (width * yy - sum_y**2),
    "cosine_distance": 1 - xy / np.sqrt(xx * yy),
}
pd.DataFrame(results, first.index).to_csv(sys.stdout, sep="\t")

if sys.argv[3:]:
    from eck_classifiers import fit
    from joblib import Parallel, delayed
    from scipy.stats import binomtest
    from sklearn.model_selection import StratifiedKFold

    is_case = (annotations["status"] == "IBD").to_numpy()

    def correct(train, test):
        score = fit(x[train], is_case[train], 1)
        return [(score(table[test]) >= 0) == is_case[test] for table in (x, y)]

    folds = StratifiedKFold(10, shuffle=True, random_state=1).split(x, is_case)
    for within, across in zip(
        *np.concatenate(Parallel(-1)(delayed(correct)(*fold) for fold in folds), axis=2), strict=True
    ):
        print(
            within.mean(), across.mean(), binomtest((within & ~across).sum(), max((within != across).sum(), 1)).pvalue
        )
