"""The rows of the page's tables: a candidate's number beside the baseline's, and their gap."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from heldout.metrics.sample import label_text
from heldout.tasks.report.numbers import margin_of
from heldout.tasks.result import Change, Difference, Estimate, MetricRecord, Result, SliceRecord
from heldout.tasks.store.trend import Move

_CLASS_METRICS = ("recall", "precision", "f1", "roc_auc")

Key = tuple[str, str, str | None, str | None, str | None]


@dataclass(frozen=True)
class Row:
    metric: MetricRecord
    model: str
    estimate: Estimate | None
    baseline: Estimate | None
    difference: Difference | None

    @property
    def defined(self) -> bool:
        return any(it and it.value is not None for it in (self.estimate, self.baseline))

    @property
    def margin(self) -> float | None:
        return margin_of(self.estimate) if self.estimate else None

    @property
    def gains(self) -> tuple[float, ...]:
        """The difference and the ends of its interval, turned so that more is better.

        Empty for a metric that is best at 0, where neither way is better.
        """
        gap = self.difference
        if gap is None or gap.value is None or self.metric.direction == "zero":
            return ()
        sign = 1 if self.metric.direction == "higher" else -1
        ends = (gap.value if end is None else end for end in (gap.low, gap.high))
        return (sign * gap.value, *sorted(sign * end for end in ends))


@dataclass(frozen=True)
class Scale:
    """Places gains along an interval plot, in percent, with no difference in the middle."""

    reach: float

    @classmethod
    def of(cls, rows: Iterable[Row], least: float = 0.0) -> "Scale":
        return cls(max([abs(least), *(abs(gain) for row in rows for gain in row.gains)]) or 1.0)

    def place(self, gain: float) -> str:
        """A gain beyond the reach goes to the very edge."""
        return f"{min(max(50 + 46 * (gain / self.reach), 0), 100):.1f}%"


class Comparisons:
    def __init__(self, result: Result) -> None:
        self._result = result
        self._estimates = {_key(row): row for row in result.metrics}
        self._differences = {_key(row): row for row in result.differences}
        self.catalogue = {metric.name: metric for metric in result.catalogue}
        self.gate = self.catalogue[result.gate.metric]

    def row(
        self,
        model: str,
        metric: str,
        label: str | None = None,
        column: str | None = None,
        value: str | None = None,
    ) -> Row:
        where = (metric, label, column, value)
        return Row(
            self.catalogue[metric],
            model,
            self._estimates.get((model, *where)),
            self._estimates.get((self._result.baseline, *where)),
            self._differences.get((model, *where)),
        )

    def overall(self, model: str) -> tuple[list[Row], list[Row]]:
        """The gate's metric and the headline ones that either model has; and the rest."""
        others = [name for name in self.catalogue if name != self.gate.name]
        rows = [row for name in others if (row := self.row(model, name)).estimate]
        headline = [row for row in rows if row.metric.headline and row.defined]
        rest = [row for row in rows if not (row.metric.headline and row.defined)]
        return [self.row(model, self.gate.name), *headline], rest

    def ranking(self, models: Iterable[str]) -> list[Row]:
        """On the gate metric, the best first."""
        rows = (self.row(model, self.gate.name) for model in models)
        return sorted(rows, key=lambda row: -_merit(self.gate, row.estimate, -math.inf))

    def slices(self, model: str) -> list[tuple[SliceRecord, Row]]:
        """Worst first: against the baseline, or for the baseline itself by its own value."""
        if model == self._result.baseline:
            records = self._own_slices(model)
        else:
            records = [record for record in self._result.slices.ranked if record.model == model]
        return [
            (it, self.row(model, self.gate.name, None, it.slice_column, it.slice_value))
            for it in records
        ]

    def _own_slices(self, model: str) -> list[SliceRecord]:
        wanted = (model, self.gate.name, None)
        rows = [row for key, row in self._estimates.items() if key[:3] == wanted]
        return [
            SliceRecord(
                model=model,
                slice_column=row.slice_column,
                slice_value=row.slice_value,
                n=row.n,
                flagged=False,
            )
            for row in sorted(rows, key=lambda row: _merit(self.gate, row))
            if row.slice_column is not None and row.slice_value is not None
        ]

    def moves(self) -> list[Move]:
        """Since the last run: clear falls, then clear rises, each with the gate's metric first."""
        moves = self._result.history.moves if self._result.history else []
        return sorted(
            moves,
            key=lambda it: (
                not it.beyond_noise,
                not (it.beyond_noise and it.worse),
                it.metric != self.gate.name,
            ),
        )

    def changes(self, models: Iterable[str]) -> list[Change]:
        """Of all rows."""
        overall = {it.model: it for it in self._result.changes if it.slice_column is None}
        return [overall[model] for model in models if model in overall]

    def changes_by_slice(self, model: str) -> list[Change]:
        """The greatest net loss first."""
        found = [it for it in self._result.changes if it.model == model and it.slice_column]
        moved = [change for change in found if change.fixed or change.broken]
        return sorted(moved, key=lambda change: (change.fixed - change.broken, -change.broken))

    def classes(self, model: str) -> list[tuple[int, Sequence[Row]]]:
        """Each class's position and rows, the lowest recall first."""
        names = [name for name in _CLASS_METRICS if name in self.catalogue]
        table = [
            (position, [self.row(model, name, label_text(label)) for name in names])
            for position, label in enumerate(self._result.classes)
        ]
        return sorted(table, key=lambda entry: _merit(entry[1][0].metric, entry[1][0].estimate))


def _key(row: Estimate) -> Key:
    return row.model, row.metric, row.label, row.slice_column, row.slice_value


def _merit(metric: MetricRecord, row: Estimate | None, undefined: float = math.inf) -> float:
    """A number that is higher for better values."""
    if row is None or row.value is None:
        return undefined
    return {"higher": row.value, "lower": -row.value, "zero": -abs(row.value)}[metric.direction]
