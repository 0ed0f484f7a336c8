"""Markers by hand: scikit-bio in each study, REML by Fisher scoring over all features at once, then FDR.

ha_meta.py ancombc|dirmult COUNTS SAMPLES LABEL CASE CONTROL; SAMPLES is - for a Parquet table, which has them.
"""

import sys
import time

import numpy as np
import pandas as pd
from scipy import stats
from skbio.stats.composition import ancombc, dirmult_ttest

method, counts_file, samples_file, label, case, control = sys.argv[1:7]
if samples_file == "-":
    table = pd.read_parquet(counts_file).set_index("sample")
    counts, samples = table.select_dtypes("number"), table.select_dtypes(exclude="number")
else:
    counts = pd.read_csv(counts_file, sep="\t", index_col=0, dtype={"sample": str})
    samples = pd.read_csv(samples_file, sep="\t", index_col=0, dtype={"sample": str})
start = time.perf_counter()
samples = samples[samples[label].isin([case, control])]
if "subject" in samples:
    samples = samples.drop_duplicates("subject")

effects, errors = {}, {}
for study, sheet in samples.groupby("study"):
    is_case = sheet[label] == case
    if min(is_case.sum(), (~is_case).sum()) < 5:
        continue
    own = counts.loc[sheet.index]
    present = own.to_numpy() > 0
    if method == "ancombc":
        own = own.loc[:, present.mean(axis=0) >= 0.1]
        found = ancombc(own + 1, is_case.astype(int).to_frame("case"), "case").result.xs("case", level=1)
        effects[study], errors[study] = found["Log(FC)"], found["SE"]
    else:
        found = dirmult_ttest(own.loc[:, present.any(axis=0)], sheet[label], case, control, seed=1)
        found = found[["Log2(FC)", "CI(2.5)", "CI(97.5)"]] * np.log(2)
        effects[study], errors[study] = found["Log2(FC)"], (found["CI(97.5)"] - found["CI(2.5)"]) / 3.92

effects, errors = pd.DataFrame(effects), pd.DataFrame(errors)
shared = effects.notna().sum(axis=1) > 1
y, v = effects[shared].fillna(0).to_numpy(float), errors[shared].fillna(np.inf).to_numpy(float) ** 2
tau2 = np.zeros(len(y))
for _ in range(100):
    w = 1 / (v + tau2[:, None])
    total, squares = w.sum(axis=1), (w**2).sum(axis=1)
    mean = (w * y).sum(axis=1) / total
    slope = (w**2 * (y - mean[:, None]) ** 2).sum(axis=1) - total + squares / total
    tau2 = np.maximum(tau2 + slope / (squares - 2 * (w**3).sum(axis=1) / total + (squares / total) ** 2), 0)
p = 2 * stats.norm.sf(np.abs(mean) * np.sqrt(total))
pooled = {
    "lfc": mean,
    "se": total**-0.5,
    "p": p,
    "q": stats.false_discovery_control(np.nan_to_num(p, nan=1)),
    "tau2": tau2,
}
pd.DataFrame(pooled, index=effects.index[shared]).to_csv(sys.stdout, sep="\t")
if "--timed" in sys.argv:
    print(f"seconds={time.perf_counter() - start}", file=sys.stderr)
