import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import pointbiserialr
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from ibdtool.model.calibration import at_prevalence
from ibdtool.train.calibrate import calibrate, platt
from ibdtool.train.inputs import prepare
from ibdtool.train.labelled import Labelled, balancing_weights
from ibdtool.train.recipe import Recipe
from ibdtool.train.scores import Predictions, auc_interval, auc_variance, roc_curve, summarise


def names(size):
    return np.arange(size).astype(str)


def test_delongs_variance_on_a_case_worked_by_hand():
    # The cases' placements are 1/2, 1, 1 (variance 1/12), and the controls' are 1, 2/3 (variance 1/18).
    is_case, scores = np.array([True, True, True, False, False]), np.array([2.0, 4, 5, 1, 3])
    assert auc_variance(is_case, scores, names(5)) == pytest.approx(1 / 12 / 3 + 1 / 18 / 2)


def test_copies_of_a_subject_do_not_narrow_the_interval():
    rng = np.random.default_rng(0)
    is_case = rng.random(60) < 0.5
    scores = is_case + rng.normal(size=60)
    copied = auc_interval(np.repeat(is_case, 4), np.repeat(scores, 4), np.repeat(names(60), 4))
    assert copied == pytest.approx(auc_interval(is_case, scores, names(60)))


def test_the_interval_covers_the_true_auc_95_times_in_100():
    rng, is_case = np.random.default_rng(1), np.arange(70) < 30
    intervals = [auc_interval(is_case, is_case + rng.normal(size=70), names(70)) for _ in range(600)]
    assert 0.93 < np.mean([low < 0.76025 < high for low, high in intervals]) < 0.975


def test_a_perfect_auc_on_few_samples_is_not_certain():
    is_case = np.arange(10) < 5
    assert auc_interval(is_case, is_case * 1.0, names(10)) == pytest.approx((0.478, 1), abs=1e-3)


def test_scores_equal_scikit_learns():
    rng = np.random.default_rng(2)
    is_case, studies = rng.random(200) < 0.6, rng.choice(["a", "b"], 200)
    probability = np.round(np.clip(0.4 + 0.2 * is_case + rng.normal(0, 0.2, 200), 0, 1), 1)
    held = Predictions(names(200), studies, names(200), is_case, probability, np.full(200, "indeterminate"))
    a, b, mean, pooled = summarise([held], "", across_studies=True).rows
    assert a.auc == pytest.approx(metrics.roc_auc_score(is_case[studies == "a"], probability[studies == "a"]))
    assert mean.auc == pytest.approx((a.auc + b.auc) / 2)
    assert pooled.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(is_case, probability >= 0.5))
    assert pooled.accuracy == pytest.approx(metrics.accuracy_score(is_case, probability >= 0.5))
    assert_allclose(
        roc_curve(is_case, probability), metrics.roc_curve(is_case, probability, drop_intermediate=False)[:2]
    )


def test_calls_and_calibration_error_on_a_case_worked_by_hand():
    is_case, probability = np.array([True] * 4 + [False] * 2), np.array([0.85, 0.85, 0.25, 0.55, 0.25, 0.85])
    calls = np.array(["positive", "positive", "negative", "indeterminate", "negative", "invalid"])
    held = Predictions(names(6), np.full(6, "all"), names(6), is_case, probability, calls)
    row = summarise([held], "", across_studies=False).rows[-1]
    assert (row.invalid_cases, row.invalid_controls, row.indeterminate) == (0, 0.5, 0.2)
    assert (row.call_sensitivity, row.call_specificity) == (2 / 3, 1)
    assert row.calibration_error == pytest.approx(0.5 * 0.35 + 0.375 * (1 / 3 - 0.25) + 0.125 * 0.45)


def test_platt_scaling_is_a_weighted_logistic_regression():
    rng = np.random.default_rng(3)
    z, weights = rng.normal(size=300), rng.uniform(0.2, 2, 300)
    is_case = rng.logistic(size=300) < 1.5 * z + 0.4
    expected = LogisticRegression(C=np.inf, tol=1e-10).fit(z[:, None], is_case, sample_weight=weights)
    assert platt(z, is_case * 1.0, weights) == pytest.approx((expected.coef_[0, 0], expected.intercept_[0]), abs=1e-5)


def test_calibration_recovers_the_true_odds_at_even_prevalence_and_both_cut_offs():
    # Scores N(1, 1) against N(0, 1) have log odds x − 1/2, however many more cases there are.
    rng, is_case = np.random.default_rng(4), np.arange(20_000) < 16_000
    output = is_case + rng.normal(size=20_000)
    calibration = calibrate(output, is_case, np.full(20_000, "all"), names(20_000))
    assert (calibration.slope, calibration.intercept) == pytest.approx((1, -0.5), abs=0.05)
    calls = calibration.calls(calibration.probability(output))
    assert np.mean(calls[is_case] == "negative") == pytest.approx(0.1, abs=0.002)
    assert np.mean(calls[~is_case] == "positive") == pytest.approx(0.1, abs=0.002)


def test_a_model_whose_cut_offs_cross_has_one():
    is_case = np.arange(200) < 100
    output = 6 * is_case + np.random.default_rng(5).normal(size=200)
    calibration = calibrate(output, is_case, np.full(200, "all"), names(200))
    assert calibration.negative_below == calibration.positive_from == 0.5


def test_prevalence_follows_bayes_rule():
    assert at_prevalence(np.array([0.9]), 0.1) == pytest.approx([0.5])


@given(st.integers(0, 10_000))
def test_weights_make_each_study_say_nothing_of_the_class(seed):
    rng = np.random.default_rng(seed)
    studies = rng.choice(["a", "b", "c"], 300, p=[0.7, 0.2, 0.1])
    is_case = rng.random(300) < np.where(studies == "a", 0.8, 0.4)
    weights = balancing_weights(is_case, studies, rng.integers(0, 200, 300).astype(str))
    assert weights.mean() == pytest.approx(1)
    for study in "abc":
        assert weights[(studies == study) & is_case].sum() == pytest.approx(
            weights[(studies == study) & ~is_case].sum()
        )


def test_the_filter_keeps_what_scipys_point_biserial_test_keeps(active):
    encoder = prepare(Labelled.of(active), Recipe("logistic", select="point-biserial")).encoder
    values = active.table.values
    logged = np.log1p(values / values.sum(axis=1, keepdims=True) * 10_000)
    tests = {
        name: pointbiserialr(active.is_case, column)
        for name, column in zip(active.table.features, logged.T, strict=True)
        if column.any()
    }
    assert set(encoder.names) == {
        name for name, test in tests.items() if abs(test.statistic) > 0.1 and test.pvalue < 0.05
    }
