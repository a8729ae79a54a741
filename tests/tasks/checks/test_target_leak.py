import numpy as np
import polars as pl
import pytest

from support.checking import before_training

TASKS = {"binary": 2, "multiclass": 6, "regression": 0}


def table(count, seed, task, column, rate=None):
    random = np.random.default_rng(seed)
    y = random.integers(TASKS[task], size=count) if TASKS[task] else random.lognormal(size=count)
    if rate:
        y = (random.random(count) < rate).astype(int)
    suspect = pl.Series(column(y, random), nan_to_null=True)
    return pl.DataFrame({"x": random.normal(size=count), "suspect": suspect, "y": y})


def leak(folder, task, column, count=1500, rate=None):
    test, train = table(count // 2, 0, task, column, rate), table(count, 1, task, column, rate)
    return before_training(folder, test, train, task=task)("target-leak")


def tokens(y, random):
    return [f"{n:x}" for n in random.integers(2**40, size=len(y))]


LEAKS = {
    "copy": lambda y, random: y,
    "monotone": lambda y, random: -np.log1p(y) + random.normal(0, 0.01, len(y)),
    "folded": lambda y, random: (y + 1) * random.choice([-1.0, 1.0], len(y)),
    "text": lambda y, random: [f"secret {value:.1f}" for value in y],
}
CLASS_LEAKS = {
    "prefix": lambda y, random: [f"{a}-{b}" for a, b in zip(y, tokens(y, random), strict=True)],
    "suffix": lambda y, random: [f"{b}-{a}" for a, b in zip(y, tokens(y, random), strict=True)],
    "word": lambda y, random: [f"{random.random()} {'ab'[a]} {random.random()}" for a in y],
    "missing": lambda y, random: np.where(y == 1, np.nan, random.normal(size=len(y))),
    "mostly right": lambda y, random: y ^ (random.random(len(y)) < 0.01),
    "3% flipped": lambda y, random: y ^ (random.random(len(y)) < 0.03),
    "noisy": lambda y, random: 3.7 * y + random.normal(size=len(y)),
    "case number": lambda y, random: y + 2 * random.integers(300, size=len(y)),
}


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("name", LEAKS)
def test_leaks_of_any_shape_block(tmp_path, task, name):
    check = leak(tmp_path, task, LEAKS[name])
    assert (check.status, list(check.evidence["agreement"])) == ("blocking", ["suspect"])
    assert "secret" not in check.model_dump_json()


@pytest.mark.parametrize("name", CLASS_LEAKS)
def test_leaks_in_ids_and_gaps_block(tmp_path, name):
    assert leak(tmp_path, "binary", CLASS_LEAKS[name]).status == "blocking"


def test_a_leak_in_a_column_with_more_values_than_the_sample(tmp_path):
    check = leak(tmp_path, "binary", lambda y, r: y + 2 * r.integers(10_000, size=len(y)), 100_000)
    assert check.status == "blocking"


def test_a_leak_of_a_class_too_rare_for_the_sample(tmp_path):
    assert leak(tmp_path, "binary", LEAKS["monotone"], 200_000, rate=0.0002).status == "blocking"


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "column",
    [
        tokens,
        lambda y, random: np.arange(len(y)),
        lambda y, random: random.integers(700, size=len(y)).astype(str),
        lambda y, random: y + random.normal(0, 0.4, len(y)),
    ],
)
def test_ids_and_strong_features_pass(tmp_path, task, column):
    assert leak(tmp_path, task, column).status == "passed"


@pytest.mark.parametrize("rate", [0.02, 0.004])
@pytest.mark.parametrize(
    "column",
    [
        lambda y, random: y | (random.random(len(y)) < 0.005),
        lambda y, random: random.normal(size=len(y)) - 4.2 * y,
    ],
)
def test_a_near_perfect_ranking_of_a_rare_class_blocks(tmp_path, column, rate):
    assert leak(tmp_path, "binary", column, 20_000, rate).status == "blocking"


def test_a_noisy_copy_of_many_classes_blocks(tmp_path):
    check = leak(tmp_path, "multiclass", lambda y, r: (y + (r.random(len(y)) < 0.05)) % 6)
    assert check.status == "blocking"


def test_imbalance_is_no_leak(tmp_path):
    check = leak(tmp_path, "binary", lambda y, r: y | (r.random(len(y)) < 0.03), 20_000, rate=0.005)
    assert check.status == "passed"


def test_sorted_and_oversampled_rows_are_no_leak(tmp_path):
    test, train = (table(600, s, "binary", lambda y, r: y * 0, rate=0.05) for s in (0, 1))
    train = pl.concat([train, *[train.filter(y=1)] * 20]).sort("y")
    assert before_training(tmp_path, test, train)("target-leak").status == "passed"


def test_copied_rows_are_left_to_the_overlap_check(tmp_path):
    train = table(600, 0, "binary", tokens)
    assert before_training(tmp_path, train.head(300), train)("target-leak").status == "passed"


def test_the_row_number_of_a_table_sorted_by_class_blocks(tmp_path):
    test, train = (table(n, n, "binary", tokens).sort("y").with_row_index() for n in (200, 900))
    check = before_training(tmp_path, test, train)("target-leak")
    assert (check.status, list(check.evidence["agreement"])) == ("blocking", ["index"])


def test_a_leak_in_training_alone_warns(tmp_path):
    test = table(500, 0, "binary", lambda y, random: y * 0)
    check = before_training(tmp_path, test, table(500, 1, "binary", LEAKS["copy"]))("target-leak")
    assert check.status == "warning"
    assert "but not in the test rows" in check.message


def test_the_time_of_a_smooth_series_does_not_block(tmp_path):
    rows = pl.DataFrame({"y": np.sin(np.arange(3000) / 99)}).with_row_index("step")
    found = before_training(tmp_path, rows.tail(1000), rows.head(2000))
    assert found("target-leak").status == "warning"
