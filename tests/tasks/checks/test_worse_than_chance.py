import numpy as np
import polars as pl
import pytest

from support.checking import binary_rows, checked, stored


def test_reversing_all_wrong_predictions_would_be_perfect(tmp_path):
    rows = {"y": [1, 1, 0, 0], "old": [0, 0, 1, 1]}
    check = checked(tmp_path, rows, None, stored("prediction", ["old"]))("worse-than-chance", "old")
    assert check.status == "warning"
    assert "reversing its predictions would be perfect" in check.message


def test_gives_the_reversed_auc(tmp_path):
    found = checked(tmp_path, binary_rows(1000).with_columns(old=1 - pl.col("new")))
    reversed_auc = found("worse-than-chance", "old").evidence["reversed_roc_auc"]
    assert reversed_auc == pytest.approx(found("no-skill", "new").evidence["roc_auc"])
    assert found.verdict.decision == "promote"


def test_the_wrong_positive_label_does_not_promote_the_weaker_model(tmp_path):
    found = checked(tmp_path, binary_rows(2000), None, stored(names=["new", "old"]), positive=0)
    assert found("worse-than-chance", "old").status == "blocking"
    assert found.verdict.decision == "inconclusive"


def test_a_wrong_sign_differs_from_a_large_bias(tmp_path):
    y = np.random.default_rng(0).normal(size=200)
    found = checked(tmp_path, {"y": y, "old": -y, "new": y + 9}, None, stored("prediction"))
    assert found("worse-than-chance", "old").evidence["reversed_r2"] == pytest.approx(1)
    assert found("worse-than-chance", "new").status == "passed"


def test_shifted_class_labels(tmp_path):
    rows = {"y": list("abc") * 50, "old": list("bca") * 50, "new": list("abc") * 50}
    found = checked(tmp_path, rows, None, stored("prediction"))
    assert [found("worse-than-chance", m).status for m in ("old", "new")] == ["warning", "passed"]
