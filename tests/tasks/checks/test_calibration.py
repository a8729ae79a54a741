import polars as pl
import pytest

from support.checking import binary_rows, checked, stored


def test_the_same_ranking_with_wrong_chances_warns(tmp_path):
    found = checked(tmp_path, binary_rows(2000).with_columns(old=pl.col("new") ** 3))
    assert [found("calibration", name).status for name in ("old", "new")] == ["warning", "passed"]


def test_a_rare_event_is_held_to_a_tighter_limit(tmp_path):
    rows = binary_rows(30_000, shift=-5.5).with_columns(old=(3 * pl.col("new")).clip(0, 1))
    found = checked(tmp_path, rows)
    assert found("calibration", "old").evidence["ece"] < 0.05
    assert [found("calibration", name).status for name in ("old", "new")] == ["warning", "passed"]


@pytest.mark.parametrize("seed", range(3))
def test_the_noise_of_few_rows_is_not_miscalibration(tmp_path, seed):
    assert checked(tmp_path, binary_rows(80, seed))("calibration", "new").status == "passed"


def test_scores_are_not_chances(tmp_path):
    found = checked(tmp_path, binary_rows(100), None, stored("score"))
    assert found("calibration").status == "not_applicable"
