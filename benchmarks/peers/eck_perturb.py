"""TABLE OUTPUT: --shift 0.2 --delete 100, with pandas and numpy."""

import sys

import numpy as np
import pandas as pd
from eck_common import delete, moved, neighbours, read, shift

peaks, annotations = read(sys.argv[1])
columns = peaks.columns.union([moved(name, step) for name in peaks.columns for step in (-1, 1)]).unique()
x, rng = np.zeros((len(peaks), len(columns))), np.random.default_rng(1)
x[:, columns.get_indexer(peaks.columns)] = peaks
x = delete(shift(x, 0.2, neighbours(columns), rng), 100, rng)
pd.concat([annotations, pd.DataFrame(x, peaks.index, columns)], axis=1).to_parquet(sys.argv[2])
