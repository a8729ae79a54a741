import re
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heldout.configs.errors import InputError
from heldout.tasks.checks.run import CODES
from support.checking import (
    LINEAR,
    before_training,
    binary_rows,
    checked,
    load,
    run_through,
    stored,
)

ROOT = Path(__file__).parents[3]
OF_ONE_RUN = set(CODES) - {"reused-test-set"}


def test_the_docs_have_an_entry_for_each_code():
    sections = re.split(r"^## `(.+)`$", (ROOT / "docs/checks.md").read_text(), flags=re.MULTILINE)
    assert sorted(sections[1::2]) == sorted(CODES)
    for text in sections[2::2]:
        assert all(f"**{part}" in text for part in ("Found", "Why it matters", "What to do"))


@pytest.mark.parametrize("code", sorted(OF_ONE_RUN))
def test_each_check_has_a_test_file(code):
    assert Path(__file__).with_name(f"test_{code.replace('-', '_')}.py").is_file()


def test_clean_data_raises_nothing(tmp_path):
    found = checked(tmp_path, binary_rows(2000), binary_rows(2000, seed=1))
    assert found.having("passed") | found.having("not_applicable") == OF_ONE_RUN
    assert found.verdict.decision == "promote"


def test_an_unknown_code_is_refused_before_training(tmp_path):
    models = LINEAR + '[gate]\naccept = ["target_leak"]'
    with pytest.raises(InputError, match=r"no check 'target_leak'\. Did you mean 'target-leak'"):
        before_training(tmp_path, binary_rows(50), binary_rows(50), models)


def test_accept_lifts_only_the_block_it_names(tmp_path):
    test, train = (binary_rows(1000, s).with_columns(leak="y").with_row_index("id") for s in (0, 1))
    models = stored() + '[gate]\naccept = ["Target-Leak", "drift"]'
    found = checked(tmp_path, test, train, models, id="id")
    assert (found("target-leak").status, found("target-leak").accepted) == ("warning", True)
    assert not found("drift").accepted
    assert found.having("blocking") == {"overlap"}
    assert checked(tmp_path, test, train, models, ignore=["id"]).verdict.decision == "promote"


def test_row_order_changes_nothing_before_training(tmp_path):
    test, train = (binary_rows(500, s).with_columns(k=pl.col("x").round()) for s in (0, 1))
    first = before_training(tmp_path, test, train, stored())
    assert first == before_training(tmp_path, test.sort("y"), train.reverse(), stored())


@settings(max_examples=30)
@given(st.data(), st.integers(1, 40), st.sampled_from(["binary", "regression"]))
def test_every_check_reports_on_any_small_table(data, count, task):
    def column(*values):
        return data.draw(st.lists(st.sampled_from(values), min_size=count, max_size=count))

    test = pl.DataFrame(
        {
            "^x.*$": pl.Series(column(None, 0.0, np.inf, -np.inf, 1e308), dtype=pl.Float64),
            "*": pl.Series(column(None, "", "1", "é"), dtype=pl.String),
            "flag": pl.Series(column(None, True, False), dtype=pl.Boolean),
            "day": pl.Series(column(None, 0, 9), dtype=pl.Int32).cast(pl.Date),
            "y": column(0, 1),
            "w": column(1e-3, 1.0, 50.0),
            "old": column(0.0, 0.5, 1.0),
            "new": column(0.0, 0.5, 1.0),
        }
    )
    train = pl.concat([test, test.with_columns(y=1 - pl.col("y"))])
    models = stored("probability" if task == "binary" else "prediction")
    with tempfile.TemporaryDirectory() as folder:
        found = checked(Path(folder), test, train, models, task, weight="w", time="day")
    assert {check.code for check in found.checks} == OF_ONE_RUN
    assert not any(re.search(r"\bnan\b", check.message) for check in found.checks)
    assert all(check.advice for check in found.checks if check.status in ("warning", "blocking"))


@pytest.mark.parametrize("name", ["late-flights", "arrival-status", "delay-minutes"])
def test_the_examples_raise_nothing(tmp_path, name):
    found = run_through(tmp_path, *load(ROOT / "configs" / f"{name}.toml"))
    assert not found.having("blocking") | found.having("warning")


@pytest.mark.parametrize(
    ("name", "task", "data"),
    [
        ("adult", "binary", {"target": "income", "positive": ">50K"}),
        ("credit_data", "binary", {"target": "Status", "positive": "bad"}),
        ("optdigits", "multiclass", {"target": "digit"}),
    ],
)
def test_reference_data_raises_nothing(tmp_path, reference_data, name, task, data):
    test, train = (
        pl.read_parquet(reference_data / "splits" / name / f"{side}.parquet")
        for side in ("test", "train")
    )
    models = '[models.guess]\nestimator = "constant"\n' + LINEAR
    found = checked(tmp_path, test, train, models, task, **data)
    assert found.having("warning") == {"no-skill"}
    assert found.verdict.decision == "promote"
