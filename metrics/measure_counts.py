"""Count metrics for many slices or classes at once, since numpy takes as long over one."""

from collections.abc import Sequence
from functools import partial

from heldout.metrics.count_errors import count_estimates
from heldout.metrics.counts import CountMetric
from heldout.metrics.measure import Measurement
from heldout.metrics.parallel import CHUNK, each
from heldout.metrics.sample import Task
from heldout.metrics.tally import Tally, tally

Pair = tuple[str, str]

_CLASSES_AT_ONCE = 16
"""With groups, each class's tally is as long as the groups are many."""


def add_counts(parts: Sequence[Measurement]) -> None:
    """Complete measurements of the same models and metrics."""
    first = parts[0]
    able, task = first.able(first.counted), first.rows.sample.task
    pairs = [(name, name) for name in able]
    if first.baseline in able and len(able) > 1:
        pairs = [(first.baseline, name) for name in able[1:]]
    large = sum(part.rows.count for part in parts) > len(parts) * CHUNK
    for pair in pairs:
        if task == "binary":
            tallies = each(partial(_tally, pair), parts, threads=large)
            batch = [(part, cells, None) for part, cells in zip(parts, tallies, strict=True)]
            _record(pair, first.counted, task, batch)
        else:
            each(partial(_of_classes, pair), parts, threads=large)


def _tally(pair: Pair, part: Measurement) -> Tally:
    first, second = (part.predictions[name].labels for name in pair)
    assert first is not None
    assert second is not None
    return tally(part.rows, first, second)


def _of_classes(pair: Pair, part: Measurement) -> None:
    cells = _tally(pair, part)
    _record(pair, part.counted, "multiclass", [(part, cells, None)])
    by_class = [metric for metric in part.counted if metric.average == "macro" and part.per_class]
    labels = range(cells.classes if by_class else 0)
    for start in labels[::_CLASSES_AT_ONCE]:
        batch = labels[start : start + _CLASSES_AT_ONCE]
        _record(pair, by_class, "binary", [(part, cells.one_against_rest(n), n) for n in batch])


def _record(
    pair: Pair,
    metrics: Sequence[CountMetric],
    task: Task,
    batch: Sequence[tuple[Measurement, Tally, int | None]],
) -> None:
    (first, second), options = pair, batch[0][0].options
    found = count_estimates(metrics, [(cells, p.rows) for p, cells, _ in batch], task, options)
    for (part, _, label), estimates in zip(batch, found, strict=True):
        for metric, (base, own, gap) in zip(metrics, estimates, strict=True):
            part.own.setdefault((first, metric.name, label), base)
            if first != second:
                part.record((second, metric.name, label), own, gap)
