"""A first look at a table, to propose the roles of its columns."""

import re
from dataclasses import dataclass, field
from heapq import nlargest

import numpy as np
import polars as pl

from heldout.tasks.data.table import Table

SAMPLE_CELLS = 2_000_000
SAMPLE_ROWS = 50_000
MOST_SLICES = 3

_ID_NAME = re.compile(r"(?i:(?:^|[\W_])(?:id|uuid|guid|key)$|^id[\W_]|^index$)|[a-z](?:Id|ID)$")
_PREDICTION_NAME = re.compile(r"(?i)(?:^|[\W_])(?:pred|predicted|prediction|proba?)(?:$|[\W_])")


@dataclass
class Survey:
    ids: list[str] = field(default_factory=list)
    """Columns that name each row."""
    groups: list[str] = field(default_factory=list)
    """Ids that repeat, such as a customer's."""
    times: list[str] = field(default_factory=list)
    apart: set[str] = field(default_factory=set)
    """The ids, groups and times that keep the test rows apart from the training rows."""
    ignore: dict[str, str] = field(default_factory=dict)
    """Columns that should not be features, each with the reason."""
    slices: list[str] = field(default_factory=list)


def survey(train: Table, test: Table, target: str) -> Survey:
    """Judge the columns by name and by a sample of rows. For one table, `train` is `test`."""
    found = Survey()
    columns = [name for name in train.schema if name != target and name not in train.left_out]
    sample = _spread(train, [target, *columns])
    unanswered = sample.get_column(target).alias("").is_null()
    evenness = {}
    for name in columns:
        column = sample.get_column(name).alias("")
        distinct = column.drop_nulls().n_unique()
        if name not in test.schema:
            found.ignore[name] = "not in the test table"
        elif test.schema[name] != column.dtype:
            found.ignore[name] = "has another kind of values in the test table"
        elif _is_prediction(name, column):
            found.ignore[name] = "looks like a stored prediction; to judge it, add it as a model"
        elif _missing_with_target(column, unanswered):
            found.ignore[name] = "missing where the target is, so probably known only afterwards"
        elif column.dtype in (pl.Date, pl.Datetime):
            found.times.append(name)
        elif _is_id(name, column, distinct):
            found.ignore[name] = "looks like an id"
            if _ID_NAME.search(name):
                (found.ids if distinct == len(column) else found.groups).append(name)
        elif column.dtype in (pl.String, pl.Boolean) and 2 <= distinct <= 20:
            evenness[name] = 1 - column.unique_counts().to_numpy().max() / len(column)
    found.slices = nlargest(MOST_SLICES, evenness, key=evenness.__getitem__)
    if train is test:
        found.apart = {*found.ids, *found.groups}
        return found
    for held in _spread(test, [*found.ids, *found.groups, *found.times]):
        if _are_apart(sample.get_column(held.name).alias(""), held.alias("")):
            found.apart.add(held.name)
    return found


def _spread(table: Table, columns: list[str]) -> pl.DataFrame:
    size = min(table.rows, SAMPLE_ROWS, max(2_000, SAMPLE_CELLS // max(1, len(columns))))
    return table.take(columns, np.linspace(0, table.rows - 1, size).astype(np.int64))


def _are_apart(trained: pl.Series, held: pl.Series) -> bool:
    """Times must be later in the test rows. Ids must differ, which row numbers do not."""
    if trained.dtype.is_temporal():
        return bool(held.count() and (held >= trained.sort().tail(1)).all())
    return not held.is_in(trained.implode()).any()


def _is_prediction(name: str, column: pl.Series) -> bool:
    if name.lower().startswith("p_") and column.dtype.is_float():
        return bool(column.is_between(0, 1).all())
    return bool(_PREDICTION_NAME.search(name))


def _is_id(name: str, column: pl.Series, distinct: int) -> bool:
    if not (column.dtype == pl.String or column.dtype.is_integer()):
        return False
    if _ID_NAME.search(name):
        # With few values, as in `store_id`, it is a category worth learning from.
        return distinct > min(200, len(column) / 2)
    if distinct < len(column) or distinct < 50:
        return False
    return column.dtype == pl.String or column.is_sorted()


def _missing_with_target(column: pl.Series, unanswered: pl.Series) -> bool:
    """Like a flight's arrival time: there when the answer is, and hardly ever when it is not."""
    if unanswered.sum() < 20 or unanswered.all():
        return False
    missing = column.is_null().to_numpy()
    without = unanswered.to_numpy()
    return bool(missing[without].mean() > 0.9 and missing[~without].mean() < 0.01)
