"""Small Parquet tables and configs, written where a test can read them."""

from datetime import datetime

import polars as pl

from heldout.configs.reading import read_config
from heldout.tasks.data.load import load_splits

TRAINED = '[models.m]\nestimator = "linear"'


def write(path, columns, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pl.DataFrame(columns).write_parquet(path, **options)
    return str(path)


def load(folder, data="", *, top="", models=TRAINED, day=datetime(2024, 3, 1), **tables):
    """The splits of a config whose target is `y`. A table is its columns, or its location."""
    lines = [top, "[data]", 'target = "y"', data]
    for key, table in tables.items():
        location = table if isinstance(table, str) else write(folder / f"{key}.parquet", table)
        lines.append(f"{key} = '{location}'")
    (folder / "c.toml").write_text("\n".join([*lines, models]), encoding="utf-8")
    return load_splits(read_config(folder / "c.toml"), day)
