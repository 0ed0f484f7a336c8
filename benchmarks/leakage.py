"""What selecting features before the split does to an AUC: python -m benchmarks.leakage

Logistic regression (C = 0.1) with the point-biserial filter, 10-fold, on the public prognosis table of Ha et al. The
leaky way exists only here, in scikit-learn: ibdtool has no such mode.
"""

from dataclasses import replace

import numpy as np
from scipy.stats import pearsonr
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from benchmarks.harness import print_table, real_data
from ibdtool import Classes, ReadOptions, Recipe, cross_validate, make_cohort, read_table

SHUFFLES = 5


def leaky(cohort):
    x = np.log1p(cohort.table.values[:, cohort.table.values.any(axis=0)])
    test = pearsonr(x, cohort.is_case[:, None].astype(float), axis=0)
    x = x[:, (np.abs(test.statistic) > 0.1) & (test.pvalue < 0.05)]
    folds, model = StratifiedKFold(10, shuffle=True, random_state=0), LogisticRegression(C=0.1, max_iter=2000)
    return roc_auc_score(
        cohort.is_case, cross_val_predict(model, x, cohort.is_case, cv=folds, method="decision_function")
    )


def honest(cohort):
    pooled = replace(cohort, studies=np.full(len(cohort), "all"))
    result = cross_validate(pooled, Recipe("logistic", select="point-biserial"), repeats=1)
    return result.results["logistic"].performance.headline.auc


def main():
    folder, rng = real_data() / "prognosis", np.random.default_rng(0)
    table = read_table(folder / "asv.tsv.gz", ReadOptions(metadata=folder / "samples.tsv"))
    cohort = make_cohort(table, Classes("response", ("Responder",)))
    shuffles = [replace(cohort, is_case=rng.permutation(cohort.is_case)) for _ in range(SHUFFLES)]
    rows = []
    for name, area in (("on all samples, before the split", leaky), ("inside each fold (ibdtool)", honest)):
        null = [area(shuffled) for shuffled in shuffles]
        rows.append(
            {
                "features selected": name,
                "real labels": area(cohort),
                "shuffled labels": f"{min(null):.2f} to {max(null):.2f}",
            }
        )
    print_table(rows, 2)


if __name__ == "__main__":
    main()
