"""Comparing models on a sample and its slices, and the tables that come of it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from math import isnan
from typing import NamedTuple

import numpy as np
import polars as pl

from heldout.metrics import intervals
from heldout.metrics.catalogue import find_metric, metrics_for
from heldout.metrics.estimate import IDENTICAL, Estimate, standard_error
from heldout.metrics.measure import Measurement
from heldout.metrics.measure_counts import add_counts
from heldout.metrics.metric import Metric, Options
from heldout.metrics.ordering import stable_order
from heldout.metrics.parallel import CHUNK, each
from heldout.metrics.rows import bin_sums
from heldout.metrics.sample import Array, Prediction, Sample, Task, label_text
from heldout.metrics.slices import MISSING, OTHER, Slicing
from heldout.metrics.twins import are_twins, label_alike


class Key(NamedTuple):
    model: str
    metric: str
    label: str | None = None
    slice_column: str | None = None
    slice_value: str | None = None


class Finding(NamedTuple):
    """One row of a table. A number that is undefined is NaN."""

    value: float
    se: float
    low: float
    high: float
    undefined: str | None
    p_value: float
    carriers: float
    design_effect: float


Place = tuple[str | None, str | None]
"""A slice's column and value; two Nones for all rows."""
ALL_ROWS: Place = (None, None)

_SIDE_BY_SIDE_ROWS = 2**23
"""Parts of this size are measured one at a time, to spare the memory."""


@dataclass(frozen=True, eq=False)
class Comparison:
    task: Task
    baseline: str
    confidence: float
    catalogue: tuple[Metric, ...]
    sizes: dict[Place, int]
    own: dict[Key, Estimate]
    paired: dict[Key, Estimate]
    """Candidate minus baseline."""
    passed_over: int = 0
    """Slices that a search looked at and left out. Corrections still count them."""
    unlabelled: int = 0
    """Rows set aside for having no target."""

    @cached_property
    def metrics(self) -> pl.DataFrame:
        """Each model's metrics, overall and by class and slice."""
        return self._table(self.own, paired=False)

    @cached_property
    def differences(self) -> pl.DataFrame:
        """Each candidate's metrics minus the baseline's, with paired tests."""
        family = ["metric", "label", pl.col("slice_column").is_null()]
        p = pl.col("p_value")
        candidates = pl.col("model").n_unique()
        tests = p.count() + pl.col("slice_column").is_not_null() * candidates * self.passed_over
        holm = ((tests + 1 - p.rank("ordinal")) * p).cum_max().clip(upper_bound=1)
        table = self._table(self.paired, paired=True)
        return table.with_columns(p_adjusted=holm.over(family, order_by="p_value"))

    def estimate(self, model: str, metric: str, label: str | None = None) -> Finding:
        return self.finding(Key(model, metric, label), paired=False)

    def difference(self, model: str, metric: str, label: str | None = None) -> Finding:
        return self.finding(Key(model, metric, label), paired=True)

    def finding(self, key: Key, *, paired: bool, confidence: float | None = None) -> Finding:
        estimate = (self.paired if paired else self.own)[key]
        low, high = np.clip(
            intervals.bounds(estimate, confidence or self.confidence),
            *self.range_of(key.metric, paired),
        ).tolist()
        p = float(intervals.p_value(estimate)) if paired else np.nan
        return Finding(
            estimate.value,
            standard_error(estimate),
            low,
            high,
            estimate.undefined,
            p,
            estimate.carriers,
            estimate.design_effect,
        )

    @cached_property
    def records(self) -> dict[str, Metric]:
        """The metric behind every estimate, by name."""
        return {metric.name: metric for metric in _with_judges(self.catalogue)}

    def range_of(self, metric: str, paired: bool) -> tuple[float, float]:
        lowest, highest = self.records[metric].range_in(self.task)
        return (lowest - highest, highest - lowest) if paired else (lowest, highest)

    def _table(self, found: dict[Key, Estimate], *, paired: bool) -> pl.DataFrame:
        ranges = {metric.name: self.range_of(metric.name, paired) for metric in self.catalogue}
        keys = [key for key in found if key.metric in ranges]
        columns = stack([found[key] for key in keys])
        lowest, highest = np.array([ranges[key.metric] for key in keys]).reshape(-1, 2).T
        low, high = intervals.bounds(columns, self.confidence)
        numbers = {
            "value": columns.value,
            "se": np.sqrt(columns.variance),
            "low": np.minimum(np.maximum(low, lowest), columns.value),
            "high": np.maximum(np.minimum(high, highest), columns.value),
        }
        tests = {"p_value": intervals.p_value(columns)} if paired else {}

        def floats(named: Mapping[str, Array | float]) -> list[pl.Series]:
            return [
                pl.Series(name, np.asarray(values), nan_to_null=True)
                for name, values in named.items()
            ]

        return pl.DataFrame(
            [
                *(
                    pl.Series(name, [key[field] for key in keys], pl.String)
                    for field, name in enumerate(Key._fields)
                ),
                pl.Series("n", [self.sizes[key[3:]] for key in keys], pl.Int64),
                *floats(numbers),
                pl.Series("undefined", [found[key].undefined for key in keys], pl.String),
                *floats(tests),
            ]
        )


def stack(estimates: Sequence[Estimate]) -> Estimate:
    """One estimate whose numbers are arrays, to read many intervals at once."""
    numbers = np.array([estimate[:-1] for estimate in estimates], np.float64)
    return Estimate(*numbers.reshape(-1, len(Estimate._fields) - 1).T)


def _with_judges(metrics: Sequence[Metric]) -> list[Metric]:
    return [*metrics, *(metric.judged_by for metric in metrics if metric.judged_by)]


def compare_predictions(
    sample: Sample,
    predictions: Mapping[str, Prediction],
    baseline: str,
    *,
    only: Collection[str] | None = None,
    custom: tuple[Metric, ...] = (),
    slicings: Sequence[Slicing] = (),
    only_on_slices: Collection[str] | None = None,
    classes_on_slices: bool = True,
    confidence: float = 0.95,
    beta: float = 2,
    k: int = 2,
) -> Comparison:
    """Compare validated predictions on every metric of the task, or on those named in `only`."""
    options = Options(confidence, beta, k)
    catalogue = (*metrics_for(sample.task), *custom)
    if only is not None:
        wanted = {find_metric(name, custom) for name in only}
        catalogue = tuple(metric for metric in catalogue if metric in wanted)
    on_slices = [m for m in catalogue if only_on_slices is None or m.name in only_on_slices]
    models = {baseline: predictions[baseline], **predictions}
    if sample.groups is not None and (sample.groups[1:] < sample.groups[:-1]).any():
        order = stable_order(sample.groups)
        sample, models = _take(sample, models, order)
        slicings = [replace(slicing, codes=slicing.codes.take(order)) for slicing in slicings]
    twins = {name for name, model in models.items() if are_twins(model, models[baseline])}
    rescaled = {it for it in models.keys() - twins if label_alike(models[it], models[baseline])}
    per_group = {slicing.column for slicing in slicings if slicing.is_by(sample.groups)}
    comparison = Comparison(sample.task, baseline, confidence, catalogue, {}, {}, {})

    def collect(place: Place, measured: Measurement, metrics: Sequence[Metric]) -> None:
        comparison.sizes[place] = measured.rows.count
        classes = list(enumerate(map(label_text, sample.classes))) if measured.per_class else []
        for name, model in models.items():
            for metric in _with_judges(metrics):
                labels = classes if metric.average == "macro" else []
                for position, label in [(None, None), *labels]:
                    entry, key = (
                        (name, metric.name, position),
                        Key(name, metric.name, label, *place),
                    )
                    own = measured.own.get(entry) or Estimate(undefined=metric.lacking(model))
                    comparison.own[key] = own
                    if name == baseline:
                        continue
                    if isnan(own.value):
                        comparison.paired[key] = own
                    elif entry in measured.paired:
                        twin = name in twins or (name in rescaled and metric.needs == "label")
                        comparison.paired[key] = IDENTICAL if twin else measured.paired[entry]
                    else:
                        why = comparison.own[key._replace(model=baseline)].undefined
                        comparison.paired[key] = Estimate(undefined=f"for the baseline, {why}")

    def measure(part: tuple[Place, Array | None]) -> Measurement:
        (column, value), rows = part
        if rows is None:
            whole = Measurement(sample, models, _with_judges(catalogue), options)
            add_counts([whole])
            return whole
        # A slice that is one group asks about that group alone, and only its rows can answer.
        alone = column in per_group and value not in (MISSING, OTHER)
        taken = _take(replace(sample, groups=None) if alone else sample, models, rows)
        return Measurement(*taken, _with_judges(on_slices), options, classes_on_slices)

    for parts in _rounds(len(sample), slicings):
        sizes = [len(sample if rows is None else rows) for rows in parts.values()]
        # Small parts hold the GIL, and one that dominates does better to thread within itself.
        threads = CHUNK // 2 < max(sizes) < min(0.6 * sum(sizes), _SIDE_BY_SIDE_ROWS)
        measured = dict(zip(parts, each(measure, parts.items(), threads=threads), strict=True))
        if sliced := [part for place, part in measured.items() if place != ALL_ROWS]:
            add_counts(sliced)
        for place, part in measured.items():
            collect(place, part, catalogue if place == ALL_ROWS else on_slices)
    return comparison


def _rounds(rows: int, slicings: Sequence[Slicing]) -> Iterator[dict[Place, Array | None]]:
    """Sets of parts to measure together, each part as its rows.

    Small slices are mostly Python and all rows mostly numpy, so the two share the cores well.
    """
    parts: dict[Place, Array | None] = {ALL_ROWS: None}
    if not slicings or rows >= _SIDE_BY_SIDE_ROWS:
        yield parts
        parts = {}
    for slicing in slicings:
        order = stable_order(slicing.codes)
        sizes = bin_sums(slicing.codes, None, len(slicing.values)).astype(np.intp)
        for value, (start, stop) in zip(
            slicing.values, pairwise([0, *sizes.cumsum()]), strict=True
        ):
            if stop > start:
                parts[slicing.column, value] = order[start:stop]
        yield parts
        parts = {}


def _take(
    sample: Sample, models: Mapping[str, Prediction], rows: Array
) -> tuple[Sample, dict[str, Prediction]]:
    taken = each(lambda model: model.take(rows), models.values(), threads=len(rows) > CHUNK)
    return sample.take(rows), dict(zip(models, taken, strict=True))
