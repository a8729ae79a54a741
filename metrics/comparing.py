"""`compare`: users' columns in, tables of metrics and paired differences out."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, get_args

import numpy as np

from heldout.metrics.classes import as_series
from heldout.metrics.functions import checked_options, checked_threshold
from heldout.metrics.inputs import Column, MissingError, check_length
from heldout.metrics.prepare import Given, prepare
from heldout.metrics.sample import Array, Kind, Label, Task

if TYPE_CHECKING:
    import polars as pl

    from heldout.metrics.comparison import Comparison


@dataclass(frozen=True, eq=False)
class Scores:
    """Numbers that rank rows, higher meaning more positive, but are not probabilities."""

    values: Column


@dataclass(frozen=True, eq=False)
class Labels:
    """Predicted classes, with no score behind them."""

    values: Column


def compare(
    y_true: Column,
    predictions: Mapping[str, Column],
    baseline: str | None = None,
    task: Task | None = None,
    *,
    pos_label: Label | None = None,
    labels: Column = None,
    sample_weight: Column = None,
    groups: Column = None,
    slices: Mapping[str | tuple[str, ...], Column] | None = None,
    threshold: float | Mapping[str, float] | None = None,
    confidence: float = 0.95,
    beta: float = 2,
    k: int = 2,
) -> "Comparison":
    """Every metric of every model with its interval, and each difference from the baseline.

    A bare array is probabilities, or values in regression; wrap others in `Scores` or `Labels`.
    A key of `slices` that is a tuple of names crosses the tuple of columns given for it.

    >>> old, new = [0.1, 0.6, 0.4, 0.9], [0.1, 0.4, 0.6, 0.9]
    >>> result = compare([0, 0, 1, 1], {"old": old, "new": new}, baseline="old", task="binary")
    >>> result.differences.filter(metric="roc_auc")["value"].item()
    0.25
    """
    # Imported here so that the plain functions load without polars and scipy.
    from heldout.metrics.comparison import compare_predictions
    from heldout.metrics.slices import cross, slice_column

    checked_options(confidence, beta, k)
    if task is not None and task not in get_args(Task):
        raise ValueError(f"task must be one of {', '.join(get_args(Task))}, not {task!r}.")
    if not isinstance(predictions, Mapping) or not predictions:
        raise ValueError("predictions must map each model's name to its predictions.")
    if slices is not None and not isinstance(slices, Mapping):
        raise ValueError('slices must map names to columns, as in {"region": region}.')
    if not all(isinstance(name, str) for name in predictions):
        raise ValueError(f"Models' names must be text, but they are {list(predictions)}.")
    baseline = next(iter(predictions)) if baseline is None else baseline
    for name in (baseline, *(threshold if isinstance(threshold, Mapping) else ())):
        if name not in predictions:
            raise ValueError(f"There is no model {name!r}; the models are {list(predictions)}.")

    given = {name: _given(name, model, task, threshold) for name, model in predictions.items()}
    sample, models, kept, unlabelled = prepare(
        y_true, given, task, pos_label=pos_label, labels=labels, sample_weight=sample_weight
    )
    if threshold is not None and sample.task != "binary":
        raise ValueError(f"threshold applies to a binary task, not to a {sample.task} one.")
    if sample.task == "regression":
        sample = replace(sample, truth=sample.truth.astype(np.float64, copy=False))

    def column(name: str, values: Column) -> "pl.Series":
        series = as_series(name, values)
        check_length(name, len(series), len(sample if kept is None else kept))
        return series if kept is None else series.filter(kept)

    if groups is not None:
        sample = replace(sample, groups=_group_codes(column("groups", groups)))
    slicings = []
    for key, values in (slices or {}).items():
        parts = zip(key, values, strict=True) if isinstance(key, tuple) else [(key, values)]
        slicings.append(
            cross([slice_column(str(name), column(name, part)) for name, part in parts])
        )
    comparison = compare_predictions(
        sample, models, baseline, slicings=slicings, confidence=confidence, beta=beta, k=k
    )
    return replace(comparison, unlabelled=unlabelled)


def _given(
    name: str, model: Column, task: Task | None, threshold: float | Mapping[str, float] | None
) -> Given:
    if isinstance(model, Scores | Labels) and task == "regression":
        raise ValueError(f"In regression, give {name!r} as plain values.")
    cut = checked_threshold(threshold.get(name) if isinstance(threshold, Mapping) else threshold)
    if isinstance(model, Labels):
        return Given("label", model.values)
    if isinstance(model, Scores):
        return Given("score", model.values, cut)
    kind: Kind = "value" if task == "regression" else "probability"
    return Given(kind, model, 0.5 if cut is None else cut)


def _group_codes(groups: "pl.Series") -> Array:
    if groups.has_nulls():
        raise MissingError("groups", groups.null_count(), len(groups))
    import polars as pl

    if groups.dtype == pl.String:
        groups = groups.cast(pl.Categorical(pl.Categories.random()))
    if groups.dtype.is_nested():
        groups = groups.rank("dense")
    codes = groups.to_physical().to_numpy()
    if codes.dtype.kind in "iu" and (span := int(codes.max()) - int(codes.min())) < 2**31:
        narrow: Array = (codes - codes.min()).astype(np.min_scalar_type(span))
        return narrow
    return groups.rank("dense").to_numpy()
