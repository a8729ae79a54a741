from datetime import date, datetime, timedelta

import numpy as np
import pytest

from heldout.configs.errors import InputError
from heldout.configs.reading import read_config
from heldout.flows.check import check
from heldout.flows.init import init
from heldout.tasks.data.load import load_splits
from support.tables import write


def orders(start, count=1000):
    row = np.arange(start, start + count)
    return {
        "order_id": row,
        "customerId": row // 3,
        "store_id": row % 5,
        "day": [date(2024, 1, 1) + timedelta(int(n) // 10) for n in row],
        'the "region"': np.array(["north", "south"])[row % 2],
        "p_fraud": row % 10 / 10,
        "y": np.where(row % 7, "fine", "fraud"),
    }


def test_the_examples_are_copied_ready_to_run(tmp_path, capsys):
    init(tmp_path)
    configs = sorted(tmp_path.glob("*.toml"))
    assert [config.stem for config in configs] == [
        "arrival-status",
        "delay-minutes",
        "late-flights",
    ]
    assert (tmp_path / "data/flights.parquet").stat().st_size < 1_500_000
    assert "CC0" in (tmp_path / "data/README.md").read_text(encoding="utf-8")
    for config in configs:
        check(config)
        printed = capsys.readouterr().out
        assert "1,864 rows with no target" in printed
        assert "8: 'weekday'" in printed


def test_nothing_is_overwritten_or_half_written(tmp_path):
    (tmp_path / "late-flights.toml").write_text("mine")
    with pytest.raises(InputError, match="overwrites nothing"):
        init(tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_roles_are_proposed_from_the_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "job/a.parquet", orders(0, 999))
    write(tmp_path / "b.parquet", orders(999))
    init(tmp_path / "job", train="job/a.parquet", test="b.parquet", target="y", positive="fraud")
    config = read_config(tmp_path / "job/heldout.toml")
    data = config.data
    assert (config.name, config.task, data.train) == ("job", "binary", "a.parquet")
    assert (data.id, data.group, data.time) == ("order_id", "customerId", "day")
    assert data.slices == ('the "region"',)
    assert load_splits(config, datetime.now()).features == ("store_id", 'the "region"')


def test_guesses_that_the_data_does_not_bear_out_are_only_comments(tmp_path):
    both = write(tmp_path / "t.parquet", orders(0))
    init(tmp_path, train=both, test=both, target="y")
    data = read_config(tmp_path / "heldout.toml").data
    assert (data.id, data.group, data.time, data.positive) == (None, None, None, None)
    assert '# positive = "fraud"' in (tmp_path / "heldout.toml").read_text()
    with pytest.raises(InputError, match="Say which is positive"):
        check(tmp_path / "heldout.toml")


def test_one_table_is_split_by_its_group(tmp_path):
    init(tmp_path, path=write(tmp_path / "t.parquet", orders(0)), target="y", positive="fraud")
    config = read_config(tmp_path / "heldout.toml")
    assert config.data.group == "customerId"
    assert load_splits(config, datetime.now()).random_split


def test_bad_options_write_nothing(tmp_path):
    table = write(tmp_path / "t.parquet", orders(0))
    with pytest.raises(InputError, match="Give --target with --train and --test"):
        init(tmp_path / "new", train=table, target="y")
    with pytest.raises(InputError, match="Did you mean 'day'"):
        init(tmp_path / "new", path=table, target="Day")
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("old", "new", "nearest"),
    [('"roc_auc"', '"roc_aux"', "roc_auc"), ('"boosting"', '"boostin"', "boosting")],
)
def test_check_refuses_what_a_run_would(tmp_path, old, new, nearest):
    init(tmp_path)
    config = tmp_path / "late-flights.toml"
    config.write_text(config.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"Did you mean '{nearest}'"):
        check(config)


@pytest.mark.parametrize(
    ("name", "target", "positive", "task", "ignore"),
    [
        ("adult", "income", ">50K", "binary", ()),
        ("credit_data", "Status", "bad", "binary", ()),
        ("optdigits", "digit", None, "multiclass", ()),
        ("ames", "Sale_Price", None, "regression", ()),
        ("flights", "arr_delay", None, "regression", ("arr_time", "air_time")),
    ],
)
def test_real_data_needs_no_edit(tmp_path, reference_data, name, target, positive, task, ignore):
    paths = {it: str(reference_data / f"splits/{name}/{it}.parquet") for it in ("train", "test")}
    init(tmp_path, **paths, target=target, positive=positive)
    config = read_config(tmp_path / "heldout.toml")
    assert (config.task, config.data.ignore) == (task, ignore)
    unlabelled = 7747 + 1683 if name == "flights" else 0
    assert load_splits(config, datetime.now()).unlabelled == unlabelled
