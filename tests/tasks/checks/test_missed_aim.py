import polars as pl
import pytest

from support.checking import binary_rows, checked, stored


def tuned(folder, aim, test):
    models = stored() + f"threshold = {aim}"
    return checked(folder, test, binary_rows(5000, 1), models)


@pytest.mark.parametrize(
    ("aim", "power"),
    [("{ recall = 0.9 }", 2), ("{ precision = 0.8 }", 0.4), ("{ fpr = 0.1 }", 0.5)],
)
def test_scores_that_have_moved_since_tuning(tmp_path, aim, power):
    test = binary_rows(5000)
    assert tuned(tmp_path, aim, test)("missed-aim", "new").status == "passed"
    moved = test.with_columns(pl.col("new") ** power)
    assert tuned(tmp_path, aim, moved)("missed-aim", "new").status == "warning"


def test_doing_better_than_the_aim_passes(tmp_path):
    test = binary_rows(5000).with_columns(pl.col("new") ** 0.5)
    check = tuned(tmp_path, "{ recall = 0.9 }", test)("missed-aim", "new")
    assert (check.status, check.evidence["achieved"] > 0.95) == ("passed", True)


@pytest.mark.parametrize("aim", ["0.3", '"F1"'])
def test_other_thresholds_have_no_rate_to_miss(tmp_path, aim):
    assert tuned(tmp_path, aim, binary_rows(500))("missed-aim").status == "not_applicable"
