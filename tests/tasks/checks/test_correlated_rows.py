import numpy as np
import polars as pl
import pytest

from support.checking import checked, stored

HOUR = 3_600_000_000


def rows(shock, hours=24, seed=0):
    random = np.random.default_rng(seed)
    period = np.arange(4000) // 100
    y = random.normal(0, 3, 4000)
    error = random.normal(size=4000) + shock * random.normal(size=40)[period]
    time = pl.Series(period * hours * HOUR).cast(pl.Datetime("us", "UTC"))
    return pl.DataFrame(
        {"y": y, "old": y + error, "new": y + random.normal(size=4000), "t": time, "g": period}
    )


def correlated(folder, table, **data):
    return checked(folder, table, None, stored("prediction"), **data)("correlated-rows")


@pytest.mark.parametrize(("hours", "period"), [(24, "day"), (1, "hour")])
def test_shared_shocks_warn(tmp_path, hours, period):
    check = correlated(tmp_path, rows(1, hours), time="t")
    assert (check.status, check.evidence["period"]) == ("warning", period)
    assert check.evidence["widening"] > 3


@pytest.mark.parametrize("seed", range(4))
def test_independent_rows_pass(tmp_path, seed):
    table = rows(0, seed=seed).with_columns(pl.col("t").dt.date())
    assert correlated(tmp_path, table, time="t").status == "passed"


@pytest.mark.parametrize("data", [{}, {"time": "t", "group": "g"}])
def test_applies_with_a_time_and_no_group(tmp_path, data):
    assert correlated(tmp_path, rows(1), **data).status == "not_applicable"
