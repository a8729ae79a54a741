"""Predictions that are already in the table."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from heldout.configs.errors import InputError, suggest
from heldout.configs.models import Aim, Model
from heldout.metrics.sample import Array, Kind, Prediction
from heldout.tasks.data.splits import Splits
from heldout.tasks.data.table import Table
from heldout.tasks.models.saved import rows_off_one, spread_over_classes
from heldout.tasks.models.tuning import has_both_classes, tune


@dataclass(frozen=True)
class Stored:
    kind: Kind
    columns: tuple[str, ...]
    places: tuple[int, ...] | None
    """The class of each column, where there is a column a class."""
    threshold: float | Aim | None


def plan_stored(spec: Model, splits: Splits) -> Stored:
    task, classes = splits.sample.task, splits.sample.classes
    given = spec.probability or spec.score or spec.prediction
    kind: Kind = "probability" if spec.probability else "score" if spec.score else "label"
    if task == "regression":
        if kind != "label":
            raise InputError(f"{kind} is for classification. Use prediction = {spec.columns[0]!r}.")
        kind = "value"
    if kind == "label" and spec.threshold is not None:
        raise InputError("threshold needs a probability or a score, not a prediction of labels.")
    places = None
    if isinstance(given, dict):
        places = tuple(splits.encode(pl.Series(kind, list(given))).tolist())
        if len(set(places)) < len(places):
            raise InputError(f"{kind} names one class twice, among {', '.join(given)}.")
        if task == "binary" and 1 not in places:
            raise InputError(f"{kind} has no column for the positive class, {classes[1]!r}.")
    elif task == "multiclass" and kind != "label":
        raise InputError(
            f"a multiclass task needs a column for each class, as in "
            f'{kind} = {{ "{classes[0]}" = "column", … }}.'
        )
    _check_columns(splits.test, "test", spec.columns, kind)
    if isinstance(spec.threshold, Aim):
        if splits.train is None or splits.train_sample is None:
            raise InputError(
                "a threshold is tuned on the train table, never on test rows. Add train to "
                "[data], with this model's column in it, or give threshold as a number."
            )
        _check_columns(splits.train, "train", spec.columns, kind)
        if not has_both_classes(splits.train_sample.truth):
            raise InputError("the train table has one class only, so no threshold can be tuned.")
    default = 0.5 if kind == "probability" and task == "binary" else None
    return Stored(kind, spec.columns, places, default if spec.threshold is None else spec.threshold)


def read_stored(stored: Stored, splits: Splits) -> Prediction:
    """Raises `InputError` for values that cannot be predictions of this kind."""
    values = _read(stored, splits.test, splits)
    if not isinstance(stored.threshold, Aim):
        return Prediction(stored.kind, values, stored.threshold)
    assert splits.train is not None
    assert splits.train_sample is not None
    threshold = tune(stored.threshold, splits.train_sample, _read(stored, splits.train, splits))
    return Prediction(stored.kind, values, threshold)


def _check_columns(table: Table, split: str, columns: tuple[str, ...], kind: Kind) -> None:
    for name in columns:
        if name not in table.schema:
            raise InputError(
                f"the {split} table, {table.location}, has no column {name!r}. "
                + suggest(name, table.schema)
            )
        dtype = table.schema[name]
        numeric = dtype.is_numeric() or dtype in (pl.Boolean, pl.Null)
        if dtype.is_nested() or not (numeric or kind == "label"):
            raise InputError(
                f"column {name!r} of {table.location} holds {dtype}, but each row needs one "
                + ("label." if kind == "label" else "number. Labels go under prediction.")
            )


def _read(stored: Stored, table: Table, splits: Splits) -> Array:
    columns = list(dict.fromkeys(stored.columns))
    place = f"{', '.join(map(repr, columns))} of {table.location}"
    dtype = splits.sample.truth.dtype if stored.kind == "label" else np.float64
    values = np.empty((table.rows, len(stored.columns)), dtype)
    done = missing = 0
    for frame in table.stream(columns):
        rows = values[done : done + frame.height]
        done += frame.height
        if any(column.has_nulls() for column in frame):
            missing += np.any([column.is_null().to_numpy() for column in frame], axis=0).sum()
        elif stored.kind == "label":
            rows[:, 0] = splits.encode(frame.to_series())
        else:
            for at, name in enumerate(stored.columns):
                numbers = frame.get_column(name).to_numpy()
                if stored.kind == "score":
                    _check_exact(numbers, f"{name!r} of {table.location}")
                rows[:, at] = numbers
    if missing:
        raise InputError(
            f"{_rows(missing)} no prediction in {place}. Fill them in, or remove those rows."
        )
    if stored.kind != "label":
        _check_numbers(values, stored, len(splits.sample.classes), place)
    if stored.places is None:
        return values[:, 0]
    if splits.sample.task == "binary":
        return np.ascontiguousarray(values[:, stored.places.index(1)])
    return spread_over_classes(values, list(stored.places), len(splits.sample.classes), stored.kind)


def _check_exact(scores: Array, place: str) -> None:
    if scores.dtype.kind in "iu" and max(int(scores.max()), -int(scores.min())) > 2**53:
        raise InputError(
            f"the scores in {place} are whole numbers beyond 2^53, where 64-bit floats would tie "
            "scores that differ. Subtract a constant from them, or store their ranks."
        )


def _check_numbers(values: Array, stored: Stored, classes: int, place: str) -> None:
    low, high = values.min(), values.max()
    if not np.isfinite([low, high]).all():
        count = int(np.count_nonzero(~np.isfinite(values).all(axis=1)))
        raise InputError(f"{_rows(count)} an infinite prediction in {place}. Make them finite.")
    if stored.kind != "probability":
        return
    if low < 0 or high > 1:
        raise InputError(
            f"the values in {place} run from {low:.10g} to {high:.10g}, but a probability lies "
            "between 0 and 1. If they only rank, use score in place of probability."
        )
    if (values.shape[1] > 1 or classes > 2) and (count := rows_off_one(values)):
        raise InputError(
            f"{_rows(count)} probabilities that do not sum to 1 in {place}. Name a column for "
            "each of the model's classes, or use score in place of probability."
        )


def _rows(count: int) -> str:
    return "1 row has" if count == 1 else f"{count:,} rows have"
