"""A careful scikit-learn script: model_train.py JOB TABLE LABEL CASE [METADATA].

It fits a 500-tree forest (leaves of 5 on log shares for taxa) in each split, on all cores. It does less than ibdtool:
no calibration inside the folds, no quality control and no perturbed copies.
"""

import sys

import joblib
import numpy as np
from model_table import read
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneGroupOut, StratifiedGroupKFold, cross_val_predict


def main(job, path, label, case, metadata=None):
    features, sheet = read(path, metadata)
    x, y, subjects = features.to_numpy(np.float32), sheet[label] == case, sheet.get("subject", sheet.index)
    forest = RandomForestClassifier(500, min_samples_leaf=1 if ":" in features.columns[0] else 5, random_state=0)
    if job == "evaluate":
        rounds = [(StratifiedGroupKFold(10, shuffle=True, random_state=seed), subjects) for seed in range(3)]
    else:
        rounds = [(LeaveOneGroupOut(), sheet["study"]) if "study" in sheet else (StratifiedGroupKFold(5), subjects)]
    for splits, groups in rounds if job != "fit" else []:
        scores = cross_val_predict(forest, x, y, groups=groups, cv=splits, method="predict_proba", n_jobs=-1)
        print(roc_auc_score(y, scores[:, 1]))
    if job in ("train", "fit"):
        joblib.dump(forest.set_params(n_jobs=-1).fit(features, y), "peer.joblib")


if __name__ == "__main__":
    main(*sys.argv[1:])
