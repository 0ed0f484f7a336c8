"""TABLE OUTPUT: a loop over scikit-learn's GaussianMixture, which tries no more components than there are values."""

import sys
import warnings

import numpy as np
import pandas as pd
from eck_common import read
from sklearn.mixture import GaussianMixture

warnings.simplefilter("ignore")
peaks, annotations = read(sys.argv[1])
rng, parts = np.random.default_rng(1), [peaks.assign(status=annotations["status"])]
for status, members in peaks.groupby(annotations["status"]):
    drawn = np.zeros((5000 - len(members), peaks.shape[1]))
    for column, heights in enumerate(members.to_numpy().T[..., None]):
        sizes = range(1, min(10, len(np.unique(heights))) + 1)
        fits = (GaussianMixture(size, covariance_type="diag", random_state=1).fit(heights) for size in sizes)
        drawn[:, column] = rng.permutation(min(fits, key=lambda fit: fit.bic(heights)).sample(len(drawn))[0][:, 0])
    parts.append(pd.DataFrame(np.where(drawn < 6, 0, drawn), columns=peaks.columns).assign(status=status))
pd.concat(parts, ignore_index=True).to_parquet(sys.argv[2])
