"""Folders with a `run.toml` and its Parquet files, in the shapes that whole runs are timed on."""

import json
import multiprocessing
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks import inputs

STORED = '[models.old]\nprobability = "old"\n[models.new]\nprobability = "new"\n'
TRAINED = '[models.old]\nestimator = "linear"\n[models.new]\nestimator = "boosting"\n'


@contextmanager
def written(write, *sizes):
    """Written by another process, so that this one stays small beside those it measures."""
    with TemporaryDirectory() as folder:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(write, (Path(folder), *sizes))
        yield Path(folder)


def _config(folder, models=STORED, test="test.parquet", train=None, **data):
    """With whole paths, so that a copy of it can be served from another folder."""
    tables = {"train": train, "test": test}
    data |= {key: str(folder / name) for key, name in tables.items() if name} | {"target": "y"}
    lines = [f"{key} = {json.dumps(value)}" for key, value in data.items()]
    (folder / "run.toml").write_text("\n".join(["[data]", *lines, models]))


def _write(folder, table, *config, **data):
    table.write_parquet(folder / "test.parquet")
    _config(folder, *config, **data)


def _binary(rows, **options):
    return pl.DataFrame(list(inputs.binary(rows, **options)), ["y", "old", "new"])


def _text(prefix, numbers):
    return f"{prefix}-" + pl.Series(numbers).cast(pl.String)


def _attributes(rows):
    random = np.random.default_rng(2)
    return {
        "shop": random.integers(50, size=rows),
        "region": _text("region", random.integers(12, size=rows)),
        "city": _text("city", random.zipf(1.5, rows) % 5000),
        "amount": random.lognormal(3, 1, rows),
        "day": pl.Series(random.integers(19_000, 19_365, rows)).cast(pl.Date),
    }


def _features(columns, *sizes):
    """A table of each size, from one population."""
    random = np.random.default_rng(0)
    slopes = random.normal(size=columns) / columns**0.5
    for rows in sizes:
        x = random.normal(size=(rows, columns))
        y = x @ slopes + x[:, 0] * x[:, 1] + random.logistic(size=rows) > 0
        yield pl.DataFrame(x).with_columns(y=y.astype(np.int64))


def in_parts(folder, rows, parts=None):
    parts = parts or rows // 500
    (folder / "test").mkdir()
    for part in range(parts):
        _binary(rows // parts, seed=part).write_parquet(folder / f"test/part-{part:04}.parquet")
    _config(folder, test="test")


def to_train(folder, rows, columns):
    train, test = _features(columns, rows, rows // 4)
    train.write_parquet(folder / "train.parquet")
    _write(folder, test, TRAINED, train="train.parquet")


def plain(folder, rows):
    _write(folder, _binary(rows))


def ties(folder, rows):
    _write(folder, _binary(rows).with_columns(pl.col("old", "new").round(2)))


def in_order(folder, rows):
    _write(folder, _binary(rows).sort("old"))


def rare(folder, rows):
    _write(folder, _binary(rows, prevalence=0.001))


def groups(folder, rows):
    customers = _text("customer", np.random.default_rng(3).integers(rows // 5, size=rows))
    _write(folder, _binary(rows).with_columns(customer=customers), group="customer")


def slices(folder, rows):
    columns = _attributes(rows)
    _write(folder, _binary(rows).with_columns(**columns), slices=list(columns))


def search(folder, rows):
    """`new` is worse in one region, so that the search has something to find."""
    table = _binary(rows).with_columns(**_attributes(rows))
    worse = pl.when(pl.col("region") == "region-3").then(pl.col("new").reverse()).otherwise("new")
    _write(folder, table.with_columns(new=worse))


def classes(folder, rows):
    truth, *found = inputs.multiclass(rows, 100)
    columns, models = {"y": truth}, ""
    for name, values in zip(("old", "new"), found, strict=True):
        columns |= {f"{name}{label}": column for label, column in enumerate(values.T)}
        models += f"[models.{name}.probability]\n"
        models += "".join(f'{label} = "{name}{label}"\n' for label in range(100))
    _write(folder, pl.DataFrame(columns), models)


def models(folder, rows):
    names = [f"m{number}" for number in range(30)]
    tables = "".join(f'[models.{name}]\nprobability = "{name}"\n' for name in names)
    _write(folder, pl.DataFrame(list(inputs.binary(rows, 30)), ["y", *names]), tables)


def regression(folder, rows):
    table = pl.DataFrame(list(inputs.regression(rows)), ["y", "old", "new"])
    _write(folder, table, STORED.replace("probability", "prediction"))


def overlap(folder, rows):
    """As many training rows, with ids. One test row in a hundred repeats a training row."""
    train, test = _features(4, rows, rows)
    test = pl.concat([train.head(rows // 100), test.slice(rows // 100)])
    train.with_row_index("id", rows).write_parquet(folder / "train.parquet")
    test = test.with_row_index("id").hstack(_binary(rows).drop("y"))
    _write(folder, test, train="train.parquet", id="id")


def wide(folder, rows):
    """Two linear models learn from 2,000 rows, and score the test rows."""
    parts = -(-rows // 50_000)
    tables = _features(1000, 2000, *[rows // parts] * parts)
    next(tables).write_parquet(folder / "train.parquet")
    (folder / "test").mkdir()
    for part, table in enumerate(tables):
        table.write_parquet(folder / f"test/part-{part}.parquet", compression="snappy")
    grid = '[models.linear]\nestimator = "linear"\ngrid = { C = [1.0, 0.01] }\n'
    _config(folder, grid, train="train.parquet", test="test")
