import joblib
import numpy as np
from sklearn.dummy import DummyClassifier

from support.checking import LINEAR, binary_rows, checked

TEST = {"x": np.arange(60.0), "y": list("abc") * 20}


def test_names_a_class_that_training_lacks(tmp_path):
    train = {"x": np.arange(60.0) + 0.5, "y": list("ab") * 30}
    check = checked(tmp_path, TEST, train, LINEAR)("unseen-class")
    assert (check.status, check.evidence) == ("warning", {"test_rows": {"c": 20}})
    assert "'c'" in check.message


def test_names_a_class_that_a_fitted_model_lacks(tmp_path):
    joblib.dump(DummyClassifier().fit([[0], [1]], ["a", "b"]), tmp_path / "m.joblib")
    check = checked(tmp_path, TEST, None, '[models.m]\nfile = "m.joblib"')("unseen-class", "m")
    assert "m cannot predict the class 'c'" in check.message


def test_a_class_only_in_training_is_no_fault(tmp_path):
    train = {"x": np.arange(60.0) + 0.5, "y": list("abcd") * 15}
    assert checked(tmp_path, TEST, train, LINEAR)("unseen-class").status == "passed"


def test_needs_training_rows_or_a_model_that_lists_its_classes(tmp_path):
    assert checked(tmp_path, binary_rows(50))("unseen-class").status == "not_applicable"
