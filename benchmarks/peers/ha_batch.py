"""MMUPHin's correction by hand, in dense numpy, without covariates: ha_batch.py IN.parquet OUT.parquet, by `study`."""

import sys

import numpy as np
import pandas as pd

table = pd.read_parquet(sys.argv[1])
features = table.select_dtypes("number").columns
counts, batch = table[features].to_numpy(float), pd.factorize(table["study"])[0]
members, present = np.eye(batch.max() + 1)[batch].T, counts > 0
padded = counts + counts[present].min() / 2
y = np.log2(padded / padded.sum(axis=1, keepdims=True)) * present
sizes = members @ present
means = members @ y / np.maximum(sizes, 1)
squares = members @ ((y - means[batch]) * present) ** 2
seen, total = (sizes > 0).sum(axis=0), sizes.sum(axis=0)
centre, variance = y.sum(axis=0) / np.maximum(total, 1), squares.sum(axis=0) / np.maximum(total - 1, 1)
sigma = np.sqrt(np.where(variance < 1.5e-8, 1, variance))
gamma, delta = np.zeros(sizes.shape), np.ones(sizes.shape)
for one, fitted in enumerate((sizes > 0) & (seen > 1) & (total > seen)):
    n, g, ss = sizes[one, fitted], ((means[one] - centre) / sigma)[fitted], (squares[one] / sigma**2)[fitted]
    d = np.where(ss > 0, np.sqrt(ss / np.maximum(n - 1, 1)), 1)
    a, b, t2 = 2 + d.mean() ** 2 / d.var(ddof=1), d.mean() + d.mean() ** 3 / d.var(ddof=1), g.var(ddof=1)
    for _ in range(20):
        shrunk = (n * t2 * g + d * g.mean()) / (n * t2 + d)
        d = (b + (ss + n * (g - shrunk) ** 2) / 2) / (n / 2 + a - 1)
    gamma[one, fitted], delta[one, fitted] = shrunk, d
shares = np.exp2(centre + (y - centre - (sigma * gamma)[batch]) / np.sqrt(delta)[batch]) * present
adjusted = np.rint(shares * (counts.sum(axis=1) / shares.sum(axis=1))[:, None])
pd.concat([table.drop(columns=features), pd.DataFrame(adjusted, columns=features)], axis=1).to_parquet(sys.argv[2])
