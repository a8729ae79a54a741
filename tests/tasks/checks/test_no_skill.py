import numpy as np
import polars as pl
import pytest

from support.checking import binary_rows, checked, stored


@pytest.mark.parametrize("y", [[1] * 299 + [0], [1] * 990 + [0] * 10])
def test_predicting_the_majority_is_flagged(tmp_path, y):
    found = checked(tmp_path, {"y": y, "old": [1] * len(y)}, None, stored("prediction", ["old"]))
    check = found("no-skill", "old")
    assert check.status == "warning"
    assert "no better than the majority class" in check.message
    assert check.evidence["balanced_accuracy"] == 0.5


def test_a_baseline_of_noise_warns_and_can_be_replaced(tmp_path):
    rows = binary_rows(1000).with_columns(old=np.random.default_rng(5).random(1000))
    found = checked(tmp_path, rows)
    assert "the diagonal" in found("no-skill", "old").message
    assert [found("no-skill", name).status for name in ("old", "new")] == ["warning", "passed"]
    assert found.verdict.decision == "promote"


def test_good_scores_under_a_useless_threshold_are_told_apart(tmp_path):
    check = checked(tmp_path, binary_rows(1000).with_columns(pl.col("new") / 3))("no-skill", "new")
    assert "diagonal" not in check.message
    assert "threshold" in check.advice


def test_a_threshold_for_recall_may_cost_accuracy(tmp_path):
    found = checked(tmp_path, binary_rows(4000, shift=-3), None, stored() + "threshold = 0.03")
    assert found("no-skill", "new").status == "passed"


def test_regression_is_held_against_the_mean(tmp_path):
    y = np.random.default_rng(0).normal(size=200)
    rows = {"y": y, "old": np.full(200, y.mean()), "new": 0.8 * y}
    found = checked(tmp_path, rows, None, stored("prediction"))
    assert "no better than the mean" in found("no-skill", "old").message
    assert found("no-skill", "new").status == "passed"
