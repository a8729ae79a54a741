import numpy as np
import polars as pl
import pytest
from scipy.stats import ks_2samp

from support.checking import before_training


def rows(count, seed):
    random = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            **{name: random.normal(size=count) for name in ("far", "near", "still", "gappy")},
            "kind": random.choice(list("abc"), count),
            "token": [f"secret{n}" for n in random.integers(10**9, size=count)],
            "y": random.integers(2, size=count),
        }
    )


def test_ranks_shifts_of_every_kind_by_size(tmp_path):
    train = rows(3000, 1)
    test = rows(3000, 0).with_columns(
        pl.col("far") + 3,
        pl.col("near") + 0.6,
        pl.col("kind").replace("a", "secret"),
        gappy=pl.when(pl.col("gappy") > 0).then("still"),
    )
    check = before_training(tmp_path, test, train)("drift")
    effects = check.evidence["effect_size"]
    assert check.status == "warning"
    assert list(effects) == ["far", "gappy", "kind", "near"]
    assert effects["far"] == pytest.approx(ks_2samp(train["far"], test["far"]).statistic)
    assert effects["kind"] == pytest.approx(1 / 3, abs=0.03)
    assert "secret" not in check.model_dump_json()


def test_the_target_can_drift(tmp_path):
    test = rows(3000, 0).with_columns(y=(pl.col("far") > 1).cast(int))
    assert list(
        before_training(tmp_path, test, rows(3000, 1))("drift").evidence["effect_size"]
    ) == ["y"]


@pytest.mark.parametrize("count", [15, 100, 20_000])
def test_noise_and_sorting_are_not_drift(tmp_path, count):
    found = before_training(tmp_path, rows(count, 0).sort("far"), rows(count, 1).sort("y"))
    assert found("drift").status == "passed"


def test_rows_added_to_show_a_rare_class_are_not_counted(tmp_path):
    test, train = (rows(30_000, s).with_columns(y=pl.col("far") > 2.4) for s in (0, 1))
    [effect] = (
        before_training(tmp_path, test.head(4000), train)("drift").evidence["effect_size"].values()
    )
    assert effect < 0.035


@pytest.mark.parametrize("shift", [-1, 1])
def test_the_distance_is_exact_under_ties(tmp_path, shift):
    train = rows(500, 1).with_columns(pl.col("far").round())
    test = rows(300, 0).with_columns(pl.col("far").round() + shift)
    effect = before_training(tmp_path, test, train)("drift").evidence["effect_size"]["far"]
    assert effect == pytest.approx(ks_2samp(train["far"], test["far"]).statistic)


def rare_things(seed):
    random = np.random.default_rng(seed)
    return rows(5000, seed).with_columns(
        sku=pl.Series(random.integers(1000, size=5000)).cast(pl.String),
        bonus=(pl.col("far") - 1.4).clip(0),
        y=pl.col("near") > 1.2,
    )


@pytest.mark.parametrize(
    "broken",
    [
        pl.format("x{}", "sku").alias("sku"),
        pl.col("bonus") * 0,
        pl.col("bonus") * 100,
        pl.when(pl.col("gappy") < 1.3).then("still"),
        pl.when(pl.col("gappy") < 1.3).then("kind"),
        (pl.col("near") > 2.2).alias("y"),
    ],
)
def test_a_break_in_a_small_share_of_rows_or_in_rare_values(tmp_path, broken):
    test, train = rare_things(0), rare_things(1)
    assert before_training(tmp_path, test, train)("drift").status == "passed"
    check = before_training(tmp_path, test.with_columns(broken), train)("drift")
    assert (check.status, *check.evidence["effect_size"]) == ("warning", broken.meta.output_name())
