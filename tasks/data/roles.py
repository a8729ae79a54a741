"""The columns that a config names, held against the schemas of its tables."""

from collections.abc import Sequence

import polars as pl

from heldout.configs.errors import InputError, suggest
from heldout.configs.schema import Config
from heldout.tasks.data.table import Table
from heldout.tasks.data.types import common_type, kind_of


def require_columns(config: Config, tables: Sequence[Table]) -> None:
    """Refuse a column that is absent or of the wrong type. The last table has the test rows."""
    data, test = config.data, tables[-1]
    for table in tables:
        table.require(data.target, "data.target")
        if data.weight and not (dtype := table.require(data.weight, "data.weight")).is_numeric():
            raise _wrong_kind("data.weight", data.weight, dtype, table, "numbers")
        if data.time and (dtype := table.require(data.time, "data.time")) not in (
            pl.Date,
            pl.Datetime,
        ):
            raise _wrong_kind("data.time", data.time, dtype, table, "dates or timestamps")
    for key in ("id", "group", "time"):
        if column := getattr(data, key):
            types = [table.require(column, f"data.{key}") for table in tables]
            if types[0] != types[-1]:
                needed = f"{kind_of(types[0])}, as it does in {tables[0].location}"
                raise _wrong_kind(f"data.{key}", column, types[-1], test, needed)
    for column in data.slice_columns:
        test.require(column, "data.slices")
    for name, model in config.models.items():
        for column in model.columns:
            test.require(column, f"models.{name}")
    known = [column for table in tables for column in (*table.schema, *table.left_out)]
    for column in data.ignore:
        if column not in known:
            raise InputError(
                f"data.ignore: there is no column {column!r} in {test.location}. "
                f"{suggest(column, known)}"
            )


def align_types(train: Table, test: Table, target: str) -> tuple[Table, Table]:
    """Read each column as one type in both splits, where one type can hold both."""
    shared = {}
    for column, dtype in train.schema.items():
        if column != target and (other := test.schema.get(column, dtype)) != dtype:
            wider = common_type(dtype, other)
            if wider is None and column in train.keys and column in test.keys:
                # A folder's value has no type of its own: beside `z=007`, `z=7` is text too.
                wider = pl.String()
            if wider is not None:
                shared[column] = wider
    return train.retyped(shared), test.retyped(shared)


def choose_features(
    config: Config, tables: Sequence[Table]
) -> tuple[tuple[str, ...], dict[str, str]]:
    """The features, and the columns that were left out though the config did not say so."""
    data = config.data
    roles = {
        **{column: "a stored prediction" for m in config.models.values() for column in m.columns},
        **{getattr(data, key): f"the {key}" for key in ("group", "weight", "id", "target")},
    }
    if data.features is not None:
        features = tuple(name for name in dict.fromkeys(data.features) if name not in data.ignore)
        for column in features:
            if column in roles:
                raise InputError(
                    f"data.features: {column!r} is {roles[column]}, which is never a feature. "
                    "Take it off the list."
                )
            _require_alike(column, tables, "")
        return features, {}

    unwanted = {*roles, *data.ignore, data.time}
    left_out = {name: why for table in tables for name, why in table.left_out.items()}
    left_out |= {
        name: "only in the test table"
        for name in tables[-1].schema
        if name not in tables[0].schema and name not in left_out
    }
    needed = any(model.estimator or model.file for model in config.models.values())
    for column in tables[0].schema:
        if column not in unwanted and column not in left_out:
            try:
                _require_alike(column, tables, ", or add it to data.ignore")
            except InputError:
                if needed:
                    raise
                left_out[column] = "not in both splits with the same kind of values"
    features = tuple(name for name in tables[0].schema if name not in unwanted | left_out.keys())
    return features, {name: why for name, why in left_out.items() if name not in unwanted}


def _require_alike(column: str, tables: Sequence[Table], way_out: str) -> None:
    train, test = tables[0], tables[-1]
    in_train = train.require(column, "data.features")
    if column not in test.schema:
        spare = [name for name in test.schema if name not in train.schema]
        near = f" The test table alone has: {', '.join(spare[:10])}." if spare else ""
        raise InputError(
            f"The feature {column!r} is in {train.location}, but missing from {test.location}. "
            f"Add it there{way_out}.{near}"
        )
    if in_train != (in_test := test.schema[column]):
        raise InputError(
            f"The feature {column!r} holds {kind_of(in_train)} in {train.location}, but "
            f"{kind_of(in_test)} in {test.location}. Store it with one type{way_out}."
        )


def _wrong_kind(key: str, column: str, dtype: pl.DataType, table: Table, needed: str) -> InputError:
    dates = key == "data.time" and dtype == pl.String
    example = f" In polars: pl.col({column!r}).str.to_datetime()" if dates else ""
    return InputError(
        f"{key}: {column!r} holds {kind_of(dtype)} in {table.location}, but must hold {needed}. "
        f"Convert the column, or name another.{example}"
    )
