from support.checking import checked


def test_counts_only_rows_that_are_sure_and_wrong(tmp_path):
    rows = {"y": [0, 1, 1, 0, 1], "old": [1, 0, 1, 0, 0.5], "new": [0, 1, 1, 0, 1e-9]}
    found = checked(tmp_path, {**rows, **{m: [*map(float, rows[m])] for m in ("old", "new")}})
    check = found("clipped-log-loss", "old")
    assert (check.status, check.evidence) == ("warning", {"clipped_rows": 2})
    assert "2 of 5 test rows" in check.message
    assert found("clipped-log-loss", "new").status == "passed"


def test_multiclass(tmp_path):
    rows = {"y": list("abc"), "a": [1.0, 1.0, 0.0], "b": [0.0, 0.0, 0.5], "c": [0.0, 0.0, 0.5]}
    models = '[models.m]\nprobability = { a = "a", b = "b", c = "c" }'
    assert checked(tmp_path, rows, None, models)("clipped-log-loss", "m").evidence == {
        "clipped_rows": 1
    }
