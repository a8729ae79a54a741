from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heldout.configs.errors import InputError
from heldout.tasks.data import table as tables
from heldout.tasks.data.codes import code_series
from heldout.tasks.data.storage import FileChangedError
from support.tables import load, write

STORED = '[models.m]\nprobability = "p"'


@pytest.mark.parametrize(
    ("y", "data", "task", "classes"),
    [
        ([0, 1], "", "binary", (0, 1)),
        ([0.0, 0.0], "", "binary", (0, 1)),
        ([1, -1], "", "binary", (-1, 1)),
        ([True, False], "", "binary", (False, True)),
        ([True, False], 'positive = "False"', "binary", (True, False)),
        ([1, 2], 'positive = "1"', "binary", (2, 1)),
        (["1", "2"], "positive = 1", "binary", ("2", "1")),
        (["stay", "churn"], 'positive = "churn"', "binary", ("stay", "churn")),
        (["c", "a", "b"], "", "multiclass", ("a", "b", "c")),
        ([10, 2, 1] * 2, "", "multiclass", (1, 2, 10)),
        ([0.5, 1.0], "", "regression", ()),
        ([3, 17, 250], "", "regression", ()),
        (list(range(2000)), "", "regression", ()),
    ],
)
def test_the_task_and_classes_are_settled(tmp_path, y, data, task, classes):
    sample = load(tmp_path, data, test={"y": y}).sample
    assert (sample.task, repr(sample.classes)) == (task, repr(classes))
    assert [classes[place] if classes else place for place in sample.truth] == y


@pytest.mark.parametrize(
    ("y", "top", "data", "message"),
    [
        (["churn", "stay"], "", "", "'churn', 'stay'. Say which is positive"),
        ([1, 2], "", "", "1, 2. Say which is positive"),
        (["Yes", "No"], "", 'positive = "yes"', "Did you mean 'Yes'"),
        (["Yes", "yes ", "No"], "", 'positive = "Yes"', "both 'Yes' and 'yes '"),
        (["a", "b", "c"], 'task = "binary"', "", "has two classes, but the target 'y' has 3"),
        (["a", "b", "c"], 'task = "multiclass"', 'positive = "a"', "is for a binary task"),
        (["a"], "", 'positive = "a"', "only one class"),
        ([f"id{n}" for n in range(1001)], "", "", "more than 1,000 distinct values"),
        (list(range(1001)), 'task = "multiclass"', "", "more than 1,000 distinct values"),
        (list(range(50)) * 2, "", "", "could be classes or amounts"),
        (["1.5"], 'task = "regression"', "", "holds text .* must hold numbers"),
        ([date(2024, 1, 1)], "", "", "must hold numbers, booleans or text"),
        ([0.5, float("inf")], "", "", "infinite in 1 rows"),
        ([None, None], "", "", "No row .* has a value"),
        ([None, float("nan")], "", "", "No row .* has a value"),
    ],
)
def test_targets_that_are_refused(tmp_path, y, top, data, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, data, top=top, test={"y": y})


def test_rows_with_no_target_or_no_weight_are_set_aside_and_counted(tmp_path):
    rows = {"y": [1, None, 0, np.nan, 7], "w": [2, None, 3, -1, 0], "x": [1, 2, 3, 4, 5]}
    splits = load(tmp_path, 'weight = "w"', test=pl.DataFrame(rows, strict=False))
    assert (splits.unlabelled, splits.zero_weight, splits.sample.classes) == (2, 1, (0, 1))
    assert (splits.sample.truth.tolist(), splits.sample.weights.tolist()) == ([1, 0], [2, 3])
    assert splits.test.read(["x"])["x"].to_list() == [1, 3]


@pytest.mark.parametrize("weight", [-1.0, None, np.nan, np.inf])
def test_bad_weights_are_refused(tmp_path, weight):
    with pytest.raises(InputError, match="negative, infinite or missing in 1 rows"):
        load(tmp_path, 'weight = "w"', test={"y": [0, 1], "w": [1.0, weight]})


def test_integers_in_train_and_booleans_in_test_are_the_same_classes(tmp_path):
    splits = load(tmp_path, "positive = 1", train={"y": [0, 1]}, test={"y": [True, False]})
    assert (splits.train_sample.truth.tolist(), splits.sample.truth.tolist()) == ([0, 1], [1, 0])
    for labels in ([1, 0], [1.0, 0.0], [True, False], ["1", "false"]):
        assert splits.encode(pl.Series(labels)).tolist() == [1, 0]
    with pytest.raises(InputError, match="The label 2 in 'p' is none of the target's classes"):
        splits.encode(pl.Series("p", [1, 2]))


def test_categories_are_matched_by_value(tmp_path):
    def table(*colours):
        column = pl.Series(colours, dtype=pl.Enum(colours))
        return {"y": column, "x": column}

    splits = load(tmp_path, train=table("blue", "green", "red"), test=table("red", "new"))
    assert splits.sample.classes == ("blue", "green", "new", "red")
    assert splits.sample.truth.tolist() == [3, 2]
    assert splits.test.read(["x"])["x"].to_list() == ["red", "new"]


def test_a_class_that_only_stored_probabilities_name_is_a_class(tmp_path):
    models = '[models.m]\nprobability = { 1 = "a", 2 = "b", 3 = "c" }'
    test = {"y": [1, 3], "a": [0.6, 0.2], "b": [0.3, 0.3], "c": [0.1, 0.5]}
    sample = load(tmp_path, models=models, test=test).sample
    assert (sample.task, sample.classes, sample.truth.tolist()) == ("multiclass", (1, 2, 3), [0, 2])


def test_groups_are_coded_across_batches_and_a_row_with_none_stands_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "BATCH_ROWS", 2)
    test = {"y": [0, 1, 0, 1, 0, None], "g": ["z", None, "b", "z", None, "a"]}
    assert load(tmp_path, 'group = "g"', test=test).sample.groups.tolist() == [1, 2, 0, 1, 3]


@given(
    st.one_of(
        st.lists(st.none() | values, max_size=30)
        for values in (
            st.integers(-3, 3),
            st.integers(-(2**63), 2**63 - 1),
            st.floats(allow_nan=False),
            st.text(max_size=2),
            st.booleans(),
            st.dates(),
        )
    )
)
def test_codes_give_back_the_values(values):
    coded = code_series(pl.Series(values))
    known = [*coded.values, None]
    assert known[:-1] == sorted(set(values) - {None})
    assert [known[code] for code in coded.codes] == values


def test_columns_with_a_role_are_no_features(tmp_path):
    train = {name: [0, 1] for name in ("y", "id", "w", "g", "skip", "x")}
    train |= {"t": [date(2024, 1, 1)] * 2, "tags": [[1], [2]]}
    test = train | {"p": [0.1, 0.9], "extra": [1, 2], "x": [0.5, 1.5]}
    data = 'id = "id"\nweight = "w"\ngroup = "g"\ntime = "t"\nignore = ["skip"]\nslices = ["skip"]'
    splits = load(tmp_path, data, models=STORED, train=train, test=test)
    assert (splits.features, list(splits.left_out)) == (("x",), ["tags", "extra"])
    assert splits.train.schema["x"] == splits.test.schema["x"] == pl.Float64
    assert load(tmp_path, data + '\nfeatures = ["t"]', train=train, test=test).features == ("t",)


@pytest.mark.parametrize("name", [None, "row"])
def test_a_pandas_index_is_no_feature(tmp_path, name):
    frame = pd.DataFrame({"y": [0, 0, 1], "x": [1, 2, 3]}, index=pd.Index([4, 5, 9], name=name))
    frame.to_parquet(tmp_path / "t.parquet")
    splits = load(tmp_path, test="t.parquet")
    assert (splits.features, list(splits.left_out)) == (("x",), [name or "__index_level_0__"])


@pytest.mark.parametrize(
    ("data", "test", "message"),
    [
        ("", {"Age": [1, 2]}, r"'age' is in .*train\.parquet, but missing from .*has: Age"),
        ("", {"age": ["1", "2"]}, r"'age' holds numbers in .*, but text in .*test\.parquet"),
        ('slices = [["age", "agee"]]', {"age": [1, 2]}, r"data\.slices: .*Did you mean 'age'"),
        ('ignore = ["agee"]', {"age": [1, 2]}, r"data\.ignore: .*Did you mean 'age'"),
        ('group = "Age"', {"age": [1, 2]}, r"data\.group: .*Did you mean 'age'"),
        ('id = "age"', {"age": ["1", "2"]}, r"data\.id: 'age' holds text .* must hold numbers"),
        ('time = "age"', {"age": [1, 2]}, "must hold dates or timestamps"),
        ('features = ["y"]', {"age": [1, 2]}, "'y' is the target, which is never a feature"),
    ],
)
def test_columns_are_checked_before_training(tmp_path, data, test, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, data, train={"y": [0, 1], "age": [1, 2]}, test={"y": [0, 1], **test})


def test_paths_take_the_scheduled_date(tmp_path):
    write(tmp_path / "2024/02/28/t.parquet", {"y": [0, 1], "x": [1, 1]})
    write(tmp_path / "day=2024-03-01/t.parquet", {"y": [0, 1], "x": [2, 2]})
    splits = load(tmp_path, train="{date-2:%Y/%m/%d}", test="day={date}")
    assert splits.train.read(["x"])["x"][0] == 1
    assert splits.test.read(["x", "day"]).row(0) == (2, date(2024, 3, 1))
    assert splits.features == ("x",)
    with pytest.raises(InputError, match="day=2024-02-29 does not exist"):
        load(tmp_path, test="day={date-1}")


def test_a_partition_key_has_one_type_in_both_splits(tmp_path):
    for folder in ("train/z=007", "train/z=7", "test/z=7"):
        write(tmp_path / folder / "t.parquet", {"y": [0, 1]})
    splits = load(tmp_path, train="train", test="test")
    assert splits.test.read(splits.features).rows() == [("7",), ("7",)]


@pytest.mark.parametrize(
    ("truth", "model", "classes"),
    [
        ("ac", 'probability = { a = "p", b = "q" }', "abc"),
        ("abc", 'prediction = "label"', "abcd"),
        (["early", "late", "timely"], 'score = { early = "p", Late = "q" }', None),
        (["x", "y", "z"], 'prediction = "label"', None),
    ],
)
def test_a_stored_model_may_know_a_class_that_no_row_has(tmp_path, truth, model, classes):
    test = {"y": list(truth) * 2, "p": 0.5, "q": 0.5, "label": ["a", "d"] * len(truth)}
    splits = load(tmp_path, models=f"[models.m]\n{model}", test=test)
    assert splits.sample.classes == tuple(classes or truth)


def test_an_id_that_pandas_kept_only_as_a_range_says_so(tmp_path):
    table = pd.DataFrame({"y": [0, 1], "x": [1, 2]}, index=pd.RangeIndex(7, 9, name="order"))
    table.to_parquet(tmp_path / "orders.parquet")
    with pytest.raises(InputError, match=r"'order' in .* is a pandas range index.*reset_index"):
        load(tmp_path, 'id = "order"', test="orders.parquet")


def test_small_parts_are_not_opened_again_for_the_columns_that_the_config_names(tmp_path):
    columns = {"y": [0, None, 1], "*": [0.1, 0.2, 0.3], "shop": ["a", "b", "c"], "x": [1, 2, 3]}
    files = [tmp_path / f"parts/{part}.parquet" for part in range(2)]
    for file in files:
        write(file, columns)
    models = '[models.m]\nprobability = "*"'
    table = load(tmp_path, 'slices = ["shop"]', models=models, test="parts").test
    files[0].unlink()
    assert pl.concat(table.stream(["*", "shop"])).rows() == [(0.1, "a"), (0.3, "c")] * 2
    with pytest.raises(FileChangedError):
        table.read(["x"])
