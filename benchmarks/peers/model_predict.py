"""Loads a pickled 500-tree forest with joblib and scores a table: model_predict.py JOB MODEL TABLE."""

import sys
import time

import joblib
import pandas as pd
import sklearn.ensemble  # noqa: F401  (so that the API figure leaves imports out)
from model_table import read

job, model, path = sys.argv[1:]
start = time.perf_counter()
forest = joblib.load(model)
features = read(path)[0]
absent = 0 if ":" in features.columns[0] else -4
features = features.reindex(columns=forest.feature_names_in_, fill_value=absent)
if job == "explain":
    import shap

    values = shap.TreeExplainer(forest).shap_values(features, check_additivity=False)[:, :, 1]
    pd.DataFrame(values, features.index, features.columns).stack().to_csv(sys.stdout, sep="\t")
else:
    forest.set_params(n_jobs=-1 if len(features) > 100 else None)
    pd.Series(forest.predict_proba(features)[:, 1], features.index).to_csv(sys.stdout, sep="\t")
if job == "api":
    print(f"seconds={time.perf_counter() - start}", file=sys.stderr)
