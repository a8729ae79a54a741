import pytest

from support.checking import before_training, stored


def imbalance(folder, y, weights=None, task=None):
    rows = {"y": y, "old": y, "w": weights or [1] * len(y)}
    models = stored("prediction", ["old"])
    return before_training(folder, rows, None, models, task, weight="w")("imbalance")


@pytest.mark.parametrize(
    ("y", "accuracy", "metric"),
    [([0] * 990 + [1] * 10, "99.0%", "average_precision"), ([1] * 299 + [0], "99.7%", "tnr")],
)
def test_names_the_majority_accuracy_and_what_to_read(tmp_path, y, accuracy, metric):
    check = imbalance(tmp_path, y)
    assert check.status == "warning"
    assert all(words in check.message for words in (accuracy, metric, "AUC"))


def test_classes_are_weighed(tmp_path):
    y = [0, 1] * 50
    assert imbalance(tmp_path, y).status == "passed"
    assert imbalance(tmp_path, y, [9, 1] * 50).evidence["majority_accuracy"] == pytest.approx(0.9)


def test_many_even_classes_pass_and_a_rare_one_warns(tmp_path):
    even = [f"c{n}" for n in range(20)] * 10
    assert imbalance(tmp_path, even).status == "passed"
    assert imbalance(tmp_path, [*even, "rare"]).evidence["rarest_class"] == "rare"


def test_regression_has_no_classes(tmp_path):
    assert imbalance(tmp_path, [0.5, 1.5, 2.5], task="regression").status == "not_applicable"
