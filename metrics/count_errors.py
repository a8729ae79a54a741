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
_NUDGES = (1j * _STEP * np.eye(4, 5))[:, None, :, None]
"""A step in each of the four counts, and then none, for the value itself."""


class Gradients(NamedTuple):
    """Metrics of several confusion tables. The axes are table, metric and class."""

    values: Floats
    right: Floats
    """The influence of a row of each class that is labelled rightly."""
    missed: Floats
    """A wrong row's influence is `missed` of its true class plus `claimed` of its label."""
    claimed: Floats

    def influences(self, table: int, truth: Array, labels: Array) -> Floats:
        wrong: Floats = self.missed[table].take(truth, axis=1) + self.claimed[table].take(
            labels, axis=1
        )
        np.copyto(wrong, self.right[table].take(truth, axis=1), where=truth == labels)
        return wrong


def gradients(
    metrics: Sequence[CountMetric], tables: Floats, task: Task, options: Options
) -> Gradients:
    """Differentiate on `tables`, whose axes are table, the four counts, and class."""
    scale = tables[0, :, 0].sum()
    nudged = Counts(*(tables.transpose(1, 0, 2)[:, :, None] / scale + _NUDGES))
    with np.errstate(all="ignore"):
        results = np.stack([metric.of(nudged, task, options) for metric in metrics], axis=2)
    slopes = results.imag[:, :4]
    slopes = np.where(np.isfinite(slopes), slopes, 0)
    tp, fn, fp, tn = slopes.transpose(1, 0, 2, 3) / (_STEP * scale)
    elsewhere = tn.sum(axis=-1, keepdims=True) - tn
    return Gradients(results.real[:, 4, :, -1], elsewhere + tp, elsewhere + fn, fp - tn)


def count_estimates(
    metrics: Sequence[CountMetric], cells: Tally, task: Task, rows: Rows, options: Options
) -> list[tuple[Estimate, Estimate, Estimate]]:
    """For each metric: the first model's estimate, the second's, and second minus first.

    A small sample may show no error where errors are possible. So intervals take their width from
    a table padded with four rows, half right and half wrong, after Agresti and Coull (1998).
    """
    if len(metrics) > 1 and len(cells.truth) > CHUNK:  # Each metric has an influence a cell.
        alone = each(lambda metric: count_estimates([metric], cells, task, rows, options), metrics)
        return [estimates for (estimates,) in alone]
    classes, truth = cells.classes, cells.truth
    models = (cells.first, cells.second)
    seen = np.array([Counts.tally(truth, labels, cells.weights, classes) for labels in models])
    sizes = seen[0, 0] + seen[0, 1]
    present = sizes > 0
    typical = np.bincount(truth, cells.squares, classes) / np.where(present, sizes, 1)
    if task == "binary":  # Precision has false alarms to allow for even with no negative row.
        typical = np.where(present, typical, typical.max())
    share = 2 / np.count_nonzero(typical)
    pad = share * typical
    padded = seen + np.array(Counts.complete(pad, pad, (pad.sum() - pad) / (classes - 1)))
    midway = seen.mean(axis=0, keepdims=True)
    slopes = gradients(metrics, np.concatenate((seen, padded, midway)), task, options)

    first, second, *at_padded = (
        slopes.influences(table, truth, models[table % 2]) for table in range(4)
    )
    influences = np.concatenate((first, second, second - first))
    seconds = (influences**2 @ cells.squares).reshape(3, -1).T.tolist()
    group_seconds = cells.group_variances(influences).reshape(3, -1).T.tolist()

    # A padding row's wrong label is any other class, with equal chances.
    claimed, claimed_squared = (
        (power.sum(axis=-1, keepdims=True) - power) / (classes - 1)
        for power in (slopes.claimed, slopes.claimed**2)
    )
    pad_squares = pad * typical
    wrong_squared = slopes.missed**2 + 2 * slopes.missed * claimed + claimed_squared
    padded_variances = np.square(at_padded) @ cells.squares
    padded_variances += (slopes.right**2 + wrong_squared)[2:4] @ pad_squares
    swaps = 2 * (slopes.right - slopes.missed - claimed)[4] ** 2 @ pad_squares
    effects = slopes.influences(4, truth, cells.second) - slopes.influences(4, truth, cells.first)
    p_values = exact_p_values(cells, effects)

    estimates = []
    for place, metric in enumerate(metrics):
        values = slopes.values[:, place].tolist()
        padding = metric.padding if task == "binary" else 4
        lowest, highest = metric.range
        own = []
        for model in (0, 1):
            if isnan(values[model]):
                own.append(Estimate(undefined=metric.undefined))
                continue
            plain = _plain(values[model], seconds[place][model], group_seconds[place][model], rows)
            room = (values[2 + model] - lowest) * (highest - values[2 + model])
            trials = room / max(float(padded_variances[model, place]), 1e-300) - padding
            if metric.average and task == "multiclass":  # Each class's rate spends one row.
                trials /= 1 + np.count_nonzero(present) / rows.effective
            own.append(proportion(plain, metric.range, trials if room > 0 else 1, rows))
        gap = _plain(values[1] - values[0], seconds[place][2], group_seconds[place][2], rows)
        if rows.units > 1:
            # Bonett and Price (2012): allow for one more disagreement each way.
            unseen = float(swaps[place]) * 2 / padding * max(gap.design_effect, 1)
            gap = gap._replace(
                spread=gap.variance + unseen, dof=group_dof(rows), exact_p=p_values[place]
            )
        estimates.append((own[0], own[1], gap))
    return estimates


def _plain(value: float, second: float, group_second: float, rows: Rows) -> Estimate:
    if rows.units < 2:
        return Estimate(value)
    second = second if second > 1e-28 else 0.0  # What rounding leaves of an exact zero.
    effect = design_effect(second, group_second, rows)
    return Estimate(value, second * effect, design_effect=effect)
