"""Turning the arguments of the public functions into a `Sample` and its `Prediction`s."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from heldout.metrics.classes import (
    Coded,
    as_series,
    code_labels,
    listed,
    negative_then_positive,
    union,
)
from heldout.metrics.inputs import (
    Column,
    MissingError,
    check_finite,
    check_length,
    check_probabilities,
    check_scores,
    numbers,
    plain_array,
    row_weights,
)
from heldout.metrics.sample import Array, Floats, Kind, Label, Prediction, Sample, Task


class Given(NamedTuple):
    """A model's output as the caller gave it."""

    kind: Kind
    values: Column
    threshold: float | None = None
    heading: tuple[str, ...] = ()
    """The names that a table's columns had, if `values` has lost them."""

    def column_names(self) -> tuple[str, ...]:
        names = getattr(self.values, "column_names", getattr(self.values, "columns", self.heading))
        return tuple(map(str, names))


class Prepared(NamedTuple):
    sample: Sample
    predictions: dict[str, Prediction]
    kept: Array | None = None
    """Whether each row remains, if some had no target or a weight of 0."""
    unlabelled: int = 0

    def alone(self) -> tuple[Sample, Prediction]:
        """For a function of one model, which has only a warning to count rows set aside in."""
        if self.unlabelled:
            message = f"{self.unlabelled:,} rows with no value in y_true were set aside."
            warnings.warn(message, stacklevel=4)
        (prediction,) = self.predictions.values()
        return self.sample, prediction


def prepare(
    y_true: Column,
    given: Mapping[str, Given],
    task: Task | None,
    *,
    pos_label: Label | None = None,
    labels: Column = None,
    sample_weight: Column = None,
    sided: bool = True,
) -> Prepared:
    """Validate everything once. With no `task`, two classes make a binary one.

    Unless `sided`, the result does not depend on which of two classes is positive.
    """

    def validate(y_true: Column, given: Mapping[str, Given], weights: Floats | None) -> Prepared:
        if task == "regression":
            sample, models = _measure(y_true, given)
        else:
            sample, models = _classify(y_true, given, task, pos_label, labels, sided)
        if weights is None:
            return Prepared(sample, models)
        check_length("sample_weight", len(weights), len(sample))
        return Prepared(replace(sample, weights=weights), models)

    weights, kept = row_weights(sample_weight)
    if kept is None:
        try:
            return validate(y_true, given, weights)
        except MissingError as error:  # Found this way, complete targets cost no extra pass.
            if error.name != "y_true":
                raise
    truth = as_series("y_true", y_true)
    if weights is not None:
        check_length("sample_weight", len(weights), len(truth))
    kept = truth.is_not_null().to_numpy() & (True if kept is None else kept)
    if not kept.any():
        raise ValueError("y_true has no value in any row that counts.")
    remaining = {name: _keep(name, model, kept) for name, model in given.items()}
    prepared = validate(truth.filter(kept), remaining, None if weights is None else weights[kept])
    return prepared._replace(kept=kept, unlabelled=truth.null_count())


def _keep(name: str, model: Given, kept: Array) -> Given:
    values = plain_array(model.values)
    check_length(name, len(values), len(kept))
    return model._replace(values=values[kept], heading=model.column_names())


def _measure(y_true: Column, given: Mapping[str, Given]) -> tuple[Sample, dict[str, Prediction]]:
    truth = numbers("y_true", y_true)
    check_finite("y_true", truth)
    models = {}
    for name, model in given.items():
        models[name] = Prediction("value", numbers(name, model.values, len(truth)))
        check_finite(name, models[name].values)
    return Sample("regression", truth), models


def _classify(
    y_true: Column,
    given: Mapping[str, Given],
    task: Task | None,
    pos_label: Label | None,
    labels: Column,
    sided: bool,
) -> tuple[Sample, dict[str, Prediction]]:
    truth = code_labels("y_true", y_true)
    rows = len(truth.codes)
    hard: dict[str, Coded] = {}
    soft: dict[str, Array] = {}
    for name, model in given.items():
        if model.kind == "label":
            hard[name] = _hard_labels(name, model.values, truth)
            continue
        soft[name] = numbers(name, model.values, rows, table=True)
        if model.kind == "probability":
            check_probabilities(name, soft[name], " Other scores go in metrics.Scores(...).")
        else:
            check_scores(name, soft[name], model.values)

    named = [] if labels is None else listed(labels)
    found = union(named, truth.values, *(coded.values for coded in hard.values()))
    if labels is None and hard:
        found.sort()
    wide = any(values.ndim == 2 and values.shape[1] > 2 for values in soft.values())
    tables = any(values.ndim == 2 for values in soft.values())
    if task is None:
        task = "multiclass" if wide or (len(found) > 2 and (hard or tables)) else "binary"
    if task == "multiclass":
        classes = tuple(found)
        if len(classes) < 2:
            raise ValueError(f"y_true has only the class {classes[0]!r}. Name all with labels.")
    else:
        either = not sided and (tables or not soft)
        classes = negative_then_positive(found, pos_label, either=either)

    models = {name: Prediction("label", coded.positions(classes)) for name, coded in hard.items()}
    for name, values in soft.items():
        if values.ndim == 2:
            heading, texts = given[name].column_names(), list(map(str, found))
            if not named and list(heading) != texts and sorted(heading) == sorted(texts):
                values = values.take(list(map(heading.index, texts)), axis=1)
            values = _aligned(name, values, named or found, classes, truth, task, given[name].kind)
        elif task == "multiclass":
            raise ValueError(f"{name} needs one column for each of the {len(classes)} classes.")
        models[name] = Prediction(given[name].kind, values, given[name].threshold)
    return Sample(task, truth.positions(classes), classes), {name: models[name] for name in given}


def _hard_labels(name: str, values: Column, truth: Coded) -> Coded:
    coded = code_labels(name, values, len(truth.codes))
    strays = (v for v in coded.values if isinstance(v, float) and v % 1 and v not in truth.values)
    if (stray := next(strays, None)) is not None:
        raise ValueError(f"{name} must hold labels, but {stray:g} is a score. Set a threshold.")
    return coded


def _aligned(
    name: str,
    table: Array,
    columns: list[Label],
    classes: tuple[Label, ...],
    truth: Coded,
    task: Task,
    kind: Kind,
) -> Array:
    """The positive class's column, or one column for every class."""
    if len(columns) == 1 and table.shape[1] == 2 and columns[0] in (0, 1):
        columns = [0, 1]
    if table.shape[1] != len(columns):
        raise ValueError(
            f"{name} has {table.shape[1]} columns for {len(columns)} classes. "
            "Name the columns, in order, with labels."
        )
    unknown = [label for label in truth.values if label not in columns]
    if len(unknown) == len(truth.values):
        raise ValueError(f"labels names none of the classes in y_true, such as {unknown[0]!r}.")
    if task == "binary":
        return np.ascontiguousarray(table[:, columns.index(classes[1])])
    if len(columns) == len(classes):
        return table
    if unknown:
        message = f"{name} has no column for class {', '.join(map(repr, unknown))} of y_true."
        warnings.warn(f"{message} It counts as never predicted.", stacklevel=5)
    never = 0 if kind == "probability" else np.nextafter(table.min(), -np.inf)
    return np.pad(table, ((0, 0), (0, len(classes) - len(columns))), constant_values=never)
