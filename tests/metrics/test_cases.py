"""Worked examples, and cases that evaluation tools are known to get wrong."""

from itertools import permutations
from math import isnan

import numpy as np
import polars as pl
import pytest

from heldout import metrics
from heldout.metrics import Labels, Scores


def from_counts(tp, fn, fp, tn):
    return [1] * (tp + fn) + [0] * (fp + tn), [1] * tp + [0] * fn + [1] * fp + [0] * tn


def row(table, **where):
    return table.filter(**where).filter(pl.col("slice_column").is_null()).row(0, named=True)


def test_rates_from_counts():
    first, second = from_counts(175, 5, 10, 110), from_counts(64, 6, 3, 27)
    rates = [f(*first) for f in (metrics.accuracy, metrics.tpr, metrics.fpr)]
    assert rates == pytest.approx([0.95, 0.972, 0.083], abs=5e-4)
    rates = [
        f(*second) for f in (metrics.sensitivity, metrics.specificity, metrics.fpr, metrics.fnr)
    ]
    assert rates == pytest.approx([0.914, 0.9, 0.1, 0.086], abs=5e-4)


@pytest.mark.parametrize(("positives", "negatives", "accuracy"), [(299, 1, 0.997), (990, 10, 0.99)])
def test_predicting_the_majority(positives, negatives, accuracy):
    columns = from_counts(positives, 0, negatives, 0)
    assert metrics.accuracy(*columns) == pytest.approx(accuracy, abs=5e-4)
    assert metrics.balanced_accuracy(*columns) == 0.5


def test_retrieval():
    columns = from_counts(30, 70, 10, 500)
    scores = [f(*columns) for f in (metrics.precision, metrics.recall, metrics.f1)]
    assert scores == pytest.approx([0.75, 0.3, 0.428571], abs=1e-6)


def test_log_loss_tells_apart_models_with_one_order():
    y, bold = [1, 1, 1, 0, 0, 0], [0.96, 0.94, 0.92, 0.14, 0.11, 0.08]
    timid = [0.56, 0.54, 0.52, 0.48, 0.46, 0.44]
    assert metrics.precision_recall_curve(y, bold).thresholds.tolist() == bold
    assert metrics.roc_auc(y, bold) == metrics.roc_auc(y, timid) == 1
    assert metrics.accuracy(y, bold, threshold=0.5) == metrics.accuracy(y, timid, threshold=0.5)
    assert metrics.log_loss(y, timid) > metrics.log_loss(y, bold)


def test_every_prediction_wrong_is_the_lower_right_corner():
    columns = from_counts(0, 3, 3, 0)
    assert (metrics.fpr(*columns), metrics.tpr(*columns)) == (1, 0)


def test_swapping_the_positive_class():
    y, p = np.array([1, 1, 0, 0, 1, 0, 0]), np.array([0.9, 0.4, 0.6, 0.1, 0.7, 0.3, 0.2])
    assert metrics.roc_auc(y, 1 - p, pos_label=0) == pytest.approx(metrics.roc_auc(y, p))
    for swapped, plain in (("accuracy", "accuracy"), ("recall", "tnr"), ("tnr", "recall")):
        assert getattr(metrics, swapped)(y, 1 - p, pos_label=0, threshold=0.5) == pytest.approx(
            getattr(metrics, plain)(y, p, threshold=0.5)
        )


def test_r2_against_the_mean_model():
    guesses = [1, 2, 3], [1.5, 2, 2.5], [2, 2, 2], [3, 2, 1]
    assert [metrics.r2([1, 2, 3], guess) for guess in guesses] == [1, 0.75, 0, -3]


def test_text_labels_need_a_positive_one():
    y, p = ["churn", "stay", "churn", "stay", "stay"], [0.9, 0.6, 0.5, 0.2, 0.1]
    assert metrics.roc_auc(y, p, pos_label="churn") == pytest.approx(0.833333, abs=1e-6)
    for function in (metrics.roc_auc, metrics.log_loss, metrics.brier):
        with pytest.raises(ValueError, match="Say which of 'churn', 'stay' is positive"):
            function(y, p)


def test_below_chance_is_not_flipped():
    assert metrics.roc_auc([1, 1, 0, 0], [0.1, 0.5, 0.4, 0.9]) == 0.25


def test_columns_follow_labels_not_the_alphabet():
    order, p = ["low", "mid", "high"], [[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.2, 0.2, 0.6]]
    assert metrics.log_loss(order, p, labels=order) == pytest.approx(0.363548, abs=1e-6)


def test_a_class_absent_from_the_rows():
    p = [[0.6, 0.3, 0.1], [0.2, 0.3, 0.5]]
    assert metrics.log_loss(["a", "c"], p, labels=list("abc")) == pytest.approx(0.601986, abs=1e-6)
    assert metrics.f1(list("aab"), list("aab"), labels=list("abc")) == 1


def test_a_class_unknown_to_the_model_is_named():
    with pytest.warns(UserWarning, match="no column for class 'c'"):
        loss = metrics.log_loss(["a", "c"], [[0.8, 0.2], [0.3, 0.7]], labels=["a", "b"])
    assert loss == pytest.approx(18.133398, abs=1e-6)


def test_a_slice_of_one_class():
    assert metrics.confusion_matrix([0, 0, 0], [0, 0, 0]).tolist() == [[3, 0], [0, 0]]
    result = metrics.compare([0, 0, 0, 1], {"m": [0.1, 0.2, 0.3, 0.9]}, slices={"s": list("aaab")})
    found = {r["metric"]: r for r in result.metrics.filter(slice_value="a").to_dicts()}
    for name in ("roc_auc", "average_precision", "recall"):
        assert (found[name]["value"], found[name]["undefined"]) == (None, "no row is positive")
    assert found["tnr"]["value"] == 1


def test_nothing_predicted_positive():
    columns = from_counts(0, 2, 0, 2)
    assert isnan(metrics.precision(*columns))
    assert metrics.recall(*columns) == metrics.f1(*columns) == 0


def test_a_class_never_predicted_is_zero_in_the_average_only():
    table = metrics.compare(list("abc"), {"m": Labels(list("abb"))}).metrics
    assert row(table, metric="precision")["value"] == 0.5
    assert row(table, metric="precision", label="c")["undefined"] == "no row is predicted positive"


def test_tied_scores_move_together():
    assert metrics.average_precision([1, 0, 0, 0, 0], [0.3] * 5) == pytest.approx(0.2)
    assert metrics.roc_auc([1, 0, 0, 0, 0], [0.3] * 5) == 0.5
    for rows in permutations(zip([1, 0, 1, 0, 0], [0.8, 0.8, 0.4, 0.4, 0.1], strict=True)):
        columns = list(zip(*rows, strict=True))
        assert metrics.roc_auc(*columns) == pytest.approx(2 / 3)
        assert metrics.average_precision(*columns) == pytest.approx(0.5)


def test_scores_that_are_no_probabilities():
    y, scores = [0, 0, 1, 1], [40, 41, 42, 43]
    table = metrics.compare(y, {"m": Scores(scores)}).metrics
    assert row(table, metric="roc_auc")["value"] == 1
    assert row(table, metric="log_loss")["undefined"] == "the model gives scores, not probabilities"
    assert row(table, metric="f1")["undefined"] == "the model gives scores and has no threshold"
    with pytest.raises(ValueError, match="probabilities from 0 to 1, but runs from 40 to 43"):
        metrics.log_loss(y, scores)


def test_a_score_at_the_threshold_is_positive():
    y, scores = [1, 1, 0, 0], [0.5, 0.9, 0.5, 0.1]
    assert metrics.confusion_matrix(y, scores, threshold=0.5).tolist() == [[1, 1], [0, 2]]
    assert (0.5, 1, 0.5) in zip(*metrics.roc_curve(y, scores), strict=True)
    table = metrics.compare(y, {"m": scores}).metrics
    assert (row(table, metric="fpr")["value"], row(table, metric="recall")["value"]) == (0.5, 1)


def test_auc_ignores_the_threshold():
    table = metrics.compare([0, 0, 1, 1], {"m": [0.1, 0.2, 0.3, 0.4]}).metrics
    assert (row(table, metric="roc_auc")["value"], row(table, metric="recall")["value"]) == (1, 0)


def test_float32_weights_are_summed_in_float64():
    weights = np.array([2**24, 1, 1, 1, 1], np.float32)
    assert metrics.confusion_matrix([1] * 5, [1] * 5, sample_weight=weights).sum() == 16777220


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_log_loss_is_clipped_at_one_epsilon(dtype):
    assert metrics.log_loss([0, 1], np.array([1, 0.5], dtype)) == pytest.approx(18.368400, abs=1e-6)


def test_undefined_in_regression():
    assert isnan(metrics.r2([0.1] * 3, [0.2] * 3))
    assert isnan(metrics.mape([0, 1], [0, 2]))
    table = metrics.compare([0, 1, 2], {"m": [1, 1, 1]}, task="regression").metrics
    assert row(table, metric="mape")["undefined"] == "the target is 0 in 1 of 3 rows"


def test_a_negative_weight_is_refused():
    with pytest.raises(ValueError, match="sample_weight is negative in 1 of 3 rows"):
        metrics.accuracy([0, 1, 1], [0, 1, 1], sample_weight=[1, 1, -1])


def test_a_perfect_small_sample_has_a_wide_interval():
    result = metrics.compare([0, 0, 0, 1, 1, 1], {"m": Scores(range(1, 7))}, threshold=4)
    for name in ("roc_auc", "average_precision", "accuracy", "recall", "f1", "mcc"):
        found = row(result.metrics, metric=name)
        assert found["value"] == found["high"] == 1
        assert found["low"] < 0.7


def test_exact_regression_has_an_interval():
    y = [1.0, 2.0, 4.0, 7.0]
    table = metrics.compare(y, {"m": y}, task="regression").metrics
    for name in ("rmse", "mse", "mae", "mape", "r2"):
        assert row(table, metric=name)["low"] < row(table, metric=name)["high"]


def test_one_positive_row_has_no_interval():
    found = row(
        metrics.compare([0, 0, 1, 0], {"m": [0.1, 0.6, 0.5, 0.2]}).metrics, metric="roc_auc"
    )
    assert found["value"] == pytest.approx(2 / 3)
    assert found["se"] is found["low"] is found["high"] is None


def test_delong_by_hand():
    models = {"base": Scores([1, 3, 5, 7, 2, 4, 6, 8]), "new": Scores([1, 2, 3, 5, 4, 6, 7, 8])}
    result = metrics.compare([0] * 4 + [1] * 4, models, baseline="base", task="binary")
    assert result.metrics.filter(metric="roc_auc")["value"].to_list() == [0.625, 0.9375]
    found = row(result.differences, metric="roc_auc")
    assert (found["se"] ** 2, found["p_value"]) == pytest.approx((0.028646, 0.064838), abs=1e-6)


def test_identical_models_differ_by_exactly_nothing():
    p = [0.2, 0.7, 0.4, 0.9, 0.6, 0.1]
    table = metrics.compare([0, 0, 1, 1, 1, 0], {"a": p, "b": list(p)}).differences
    assert table.select("value", "low", "high", "p_value").unique().rows() == [(0, 0, 0, 1)]


def test_r2_of_a_target_whose_squares_underflow_is_undefined():
    assert isnan(metrics.r2([1e-200, 2e-200], [0.0, 1.0]))
