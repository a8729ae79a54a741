"""Estimates of count metrics, and of their differences, from two models' joint counts."""

from collections.abc import Sequence
from math import isnan
from typing import NamedTuple

import numpy as np

from heldout.metrics.counts import CountMetric, Counts
from heldout.metrics.estimate import Estimate, design_effect, group_dof, proportion
from heldout.metrics.exact import exact_p_values
from heldout.metrics.metric import Options
from heldout.metrics.parallel import CHUNK, each
from heldout.metrics.rows import Rows
from heldout.metrics.sample import Array, Floats, Task
from heldout.metrics.tally import Tally

_STEP = 1e-30
_NUDGES = (1j * _STEP * np.eye(4, 5))[:, :, None, None, None]
"""A step in each of the four counts, and then none, for the value itself."""


Triple = tuple[Estimate, Estimate, Estimate]
"""The first model's estimate, the second's, and second minus first."""


class Gradients(NamedTuple):
    """Metrics of several confusion tables. The axes are table, part, metric and class."""

    values: Floats
    right: Floats
    """The influence of a row of each class that is labelled rightly."""
    missed: Floats
    """A wrong row's influence is `missed` of its true class plus `claimed` of its label."""
    claimed: Floats

    def influences(self, table: int, truth: Array, labels: Array) -> Floats:
        wrong: Floats = self.missed[table].take(truth, -1) + self.claimed[table].take(labels, -1)
        np.copyto(wrong, self.right[table].take(truth, -1), where=truth == labels)
        return wrong


def gradients(
    metrics: Sequence[CountMetric], tables: Floats, task: Task, options: Options
) -> Gradients:
    """Differentiate on `tables`, whose axes are the four counts, table, part and class."""
    scale = tables[:, 0, :, :1].sum(axis=0)
    nudged = Counts(*((tables / scale)[:, None] + _NUDGES))
    with np.errstate(all="ignore"):
        results = np.stack([metric.of(nudged, task, options) for metric in metrics], axis=3)
    slopes = results.imag[:4]
    tp, fn, fp, tn = np.where(np.isfinite(slopes), slopes, 0) / (_STEP * scale[:, None])
    elsewhere = tn.sum(axis=-1, keepdims=True) - tn
    return Gradients(results.real[4, ..., -1], elsewhere + tp, elsewhere + fn, fp - tn)


class _Tables(NamedTuple):
    """One part's confusion tables.

    A small sample may show no error where errors are possible. So intervals take their width from
    a table padded with four rows, half right and half wrong, after Agresti and Coull (1998).
    """

    counts: Floats
    """Each model's table, the same padded, and the one midway between the models."""
    pad_squares: Floats
    present: int
    """The number of classes that have rows."""

    @classmethod
    def of(cls, cells: Tally, task: Task) -> "_Tables":
        classes, truth, models = cells.classes, cells.truth, (cells.first, cells.second)
        seen = np.array([Counts.tally(truth, labels, cells.weights, classes) for labels in models])
        sizes = seen[0, 0] + seen[0, 1]
        present = sizes > 0
        typical = np.bincount(truth, cells.squares, classes) / np.where(present, sizes, 1)
        if task == "binary":  # Precision has false alarms to allow for even with no negative row.
            typical = np.where(present, typical, typical.max())
        pad = 2 / np.count_nonzero(typical) * typical
        padded = seen + np.array(Counts.complete(pad, pad, (pad.sum() - pad) / (classes - 1)))
        counts = np.concatenate((seen, padded, (seen[:1] + seen[1:]) / 2))
        return cls(counts, pad * typical, int(np.count_nonzero(present)))


class _Sums(NamedTuple):
    """What one metric's estimates are made from, on one part."""

    values: list[float]
    """On each of the five tables."""
    seconds: list[float]
    """For the two models and their difference."""
    group_seconds: list[float]
    padded_variances: list[float]
    swaps: float
    exact_p: float


def count_estimates(
    metrics: Sequence[CountMetric],
    parts: Sequence[tuple[Tally, Rows]],
    task: Task,
    options: Options,
) -> list[list[Triple]]:
    """For each part, each metric's estimates.

    The parts must have the same cells, as all of two classes do. Many then cost little more in
    numpy than one.
    """
    cells = parts[0][0]
    if len(metrics) > 1 and len(cells.truth) > CHUNK:  # Each metric has an influence a cell.
        alone = each(lambda metric: count_estimates([metric], parts, task, options), metrics)
        return [[triple for (triple,) in part] for part in zip(*alone, strict=True)]
    truth, models = cells.truth, (cells.first, cells.second)
    tables = [_Tables.of(tally, task) for tally, _ in parts]
    counts = np.array([table.counts for table in tables]).transpose(2, 1, 0, 3)
    slopes = gradients(metrics, counts, task, options)
    squares = np.array([tally.squares for tally, _ in parts])
    pad_squares = np.array([table.pad_squares for table in tables])

    first, second, *at_padded = (
        slopes.influences(table, truth, models[table % 2]) for table in range(4)
    )
    influences = np.array((first, second, second - first))
    seconds = _summed(influences**2, squares)

    # A padding row's wrong label is any other class, with equal chances.
    claimed, claimed_squared = (
        (power.sum(axis=-1, keepdims=True) - power) / (cells.classes - 1)
        for power in (slopes.claimed, slopes.claimed**2)
    )
    wrong_squared = slopes.missed**2 + 2 * slopes.missed * claimed + claimed_squared
    padded_variances = _summed(np.square(at_padded), squares)
    padded_variances += _summed((slopes.right**2 + wrong_squared)[2:4], pad_squares)
    swaps = _summed(2 * (slopes.right - slopes.missed - claimed)[4] ** 2, pad_squares)
    effects = slopes.influences(4, truth, cells.second) - slopes.influences(4, truth, cells.first)

    def estimates(part: int) -> list[Triple]:
        (tally, rows), present = parts[part], tables[part].present
        by_group = tally.group_variances(influences[:, part].reshape(-1, len(truth)))
        found = map(
            _Sums,
            slopes.values[:, part].T.tolist(),
            seconds[:, part].T.tolist(),
            by_group.reshape(3, -1).T.tolist(),
            padded_variances[:, part].T.tolist(),
            swaps[part].tolist(),
            exact_p_values(tally, effects[part]),
        )
        return [
            _triple(m, sums, task, rows, present) for m, sums in zip(metrics, found, strict=True)
        ]

    return list(map(estimates, range(len(parts))))


def _summed(terms: Floats, squares: Floats) -> Floats:
    """Over the last axis, with each part's squared weights."""
    sums: Floats = np.einsum("...pmc,pc->...pm", terms, squares)
    return sums


def _triple(metric: CountMetric, sums: _Sums, task: Task, rows: Rows, present: int) -> Triple:
    values, padding = sums.values, metric.padding if task == "binary" else 4
    lowest, highest = metric.range

    def own(model: int) -> Estimate:
        if isnan(values[model]):
            return Estimate(undefined=metric.undefined)
        plain = _plain(values[model], sums.seconds[model], sums.group_seconds[model], rows)
        room = (values[2 + model] - lowest) * (highest - values[2 + model])
        trials = room / max(sums.padded_variances[model], 1e-300) - padding
        if metric.average and task == "multiclass":  # Each class's rate spends one row.
            trials /= 1 + present / rows.effective
        return proportion(plain, metric.range, trials if room > 0 else 1, rows)

    gap = _plain(values[1] - values[0], sums.seconds[2], sums.group_seconds[2], rows)
    if rows.units > 1:
        # Bonett and Price (2012): allow for one more disagreement each way.
        unseen = sums.swaps * 2 / padding * max(gap.design_effect, 1)
        gap = gap._replace(spread=gap.variance + unseen, dof=group_dof(rows), exact_p=sums.exact_p)
    return own(0), own(1), gap


def _plain(value: float, second: float, group_second: float, rows: Rows) -> Estimate:
    if rows.units < 2:
        return Estimate(value)
    second = second if second > 1e-28 else 0.0  # What rounding leaves of an exact zero.
    effect = design_effect(second, group_second, rows)
    return Estimate(value, second * effect, design_effect=effect)
