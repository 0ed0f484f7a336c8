"""Diversity by hand, with numpy and scikit-bio: ha_diversity.py TABLE.parquet aitchison|bray, grouped by `status`."""

import sys

import numpy as np
import pandas as pd
from scipy import stats
from skbio import DistanceMatrix
from skbio.stats.distance import permanova
from skbio.stats.ordination import pcoa
from sklearn.metrics import pairwise_distances

table = pd.read_parquet(sys.argv[1]).set_index("sample")
counts, status = table.select_dtypes("number").to_numpy(np.int64), table["status"].to_numpy()
rng, depth, rows = np.random.default_rng(1), 1000, []
for row in counts:
    present, chao1 = row[row > 0], np.nan
    if present.sum() >= depth:
        draws = rng.multivariate_hypergeometric(present, depth, 100, method="count")
        ones, twos = (draws == 1).sum(axis=1), (draws == 2).sum(axis=1)
        chao1 = np.median((draws > 0).sum(axis=1) + ones * (ones - 1) / (2 * (twos + 1)))
    shares = present / present.sum()
    rows.append((chao1, -shares @ np.log(shares)))
alpha = pd.DataFrame(rows, table.index, ["chao1", "shannon"])
print(stats.mannwhitneyu(alpha[status == "IBD"], alpha[status != "IBD"], nan_policy="omit"))

if sys.argv[2] == "aitchison":
    logs = np.log1p(counts)
    distances = pairwise_distances(logs - logs.mean(axis=1, keepdims=True))
else:
    from scipy.sparse import csr_array

    distances = pairwise_distances(csr_array(counts / counts.sum(axis=1, keepdims=True)), metric="manhattan") / 2
matrix = DistanceMatrix((distances + distances.T) / 2, validate=False)
print(pcoa(matrix, method="fsvd", dimensions=3, seed=1).proportion_explained, permanova(matrix, status, seed=1))
alpha.to_csv(sys.stdout, sep="\t")
