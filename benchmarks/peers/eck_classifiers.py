"""Six of Eck's seven classifiers in scikit-learn. Its elastic net is left out, being slower than all the rest."""

import warnings

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import NearestCentroid
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

warnings.simplefilter("ignore")
NAMES = ("rf", "nsc", "lasso", "ridge", "plsda", "svm")


def fit(x, y, seed, jobs=1):
    """A function from samples to classifiers × samples of scores, positive for a case. Linear ones share a product."""
    kept = x.std(axis=0) > 0
    scaler = StandardScaler().fit(x[:, kept])
    z = scaler.transform(x[:, kept])
    forest = RandomForestClassifier(500, random_state=seed, n_jobs=jobs).fit(x[:, kept], y)
    nsc = GridSearchCV(NearestCentroid(), {"shrink_threshold": [0.1, 0.5, 1, 1.5, 2]}, cv=5).fit(z, y).best_estimator_
    path = {"Cs": np.geomspace(1e-3, 10, 10), "cv": 5, "scoring": "neg_log_loss"}
    lasso = LogisticRegressionCV(l1_ratios=[1], solver="liblinear", **path).fit(z, y)
    ridge = LogisticRegressionCV(l1_ratios=[0], **path).fit(z, y)
    pls = PLSRegression(2, scale=False).fit(z, y.astype(float))
    svm = LinearSVC(penalty="l1", dual=False, C=1 / np.linalg.norm(z, axis=1).mean(), tol=0.01).fit(z, y)
    direction = (nsc.centroids_[1] - nsc.centroids_[0]) / np.maximum(nsc.within_class_std_dev_, 1e-9) ** 2
    weights = np.zeros((5, x.shape[1]))
    weights[:, kept] = np.vstack([direction, lasso.coef_, ridge.coef_, pls.coef_, svm.coef_]) / scaler.scale_
    midpoint = -direction @ nsc.centroids_.mean(axis=0)
    intercepts = np.hstack([midpoint, lasso.intercept_, ridge.intercept_, pls.intercept_ - 0.5, svm.intercept_])
    intercepts -= weights[:, kept] @ scaler.mean_
    return lambda new: np.vstack(
        [forest.predict_proba(new[:, kept])[:, 1] - 0.5, weights @ new.T + intercepts[:, None]]
    )
