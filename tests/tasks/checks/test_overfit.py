from support.checking import LINEAR, binary_rows, checked


def test_a_model_that_memorises_warns_and_a_linear_one_does_not(tmp_path):
    models = LINEAR + '[models.tree]\nestimator = "sklearn.tree.DecisionTreeClassifier"'
    found = checked(tmp_path, binary_rows(600), binary_rows(600, 1), models, features=["x", "z"])
    assert found("overfit", "linear").status == "passed"
    assert found("overfit", "tree").status == "warning"
    assert found("overfit", "tree").evidence["train"] == 1


def test_regression_is_judged_by_r2(tmp_path):
    models = '[models.tree]\nestimator = "sklearn.tree.DecisionTreeRegressor"'
    test, train = binary_rows(600), binary_rows(600, 1)
    check = checked(tmp_path, test, train, models, target="new", features=["x"])("overfit", "tree")
    assert (check.status, check.evidence["metric"]) == ("warning", "r2")


def test_stored_predictions_have_no_training_score(tmp_path):
    assert checked(tmp_path, binary_rows(100))("overfit").status == "not_applicable"
