"""`small-sample`: there are too few rows or groups for an interval to be trusted."""

from functools import cached_property

import numpy as np
from pydantic import JsonValue

from heldout.metrics.metric import Metric
from heldout.metrics.rows import bin_sums
from heldout.metrics.sample import Array, Floats, Sample, label_text
from heldout.tasks.checks.outcome import Outcome, listed
from heldout.tasks.checks.subjects import Run

CLASS_ROWS = 10
LEAST_ROWS = 30
GROUPS = 10
EFFECTIVE_GROUPS = 5
OF_ONE_CLASS = {"recall": 1, "fnr": 1, "tnr": 0, "fpr": 0}
"""Metrics that look only at the rows of the positive class (1), or only at the others (0)."""
EVEN_OVER_CLASSES = frozenset({"balanced_accuracy", "roc_auc_ovo"})
ADVICE = "Hold out more rows of what is short, or gate on a metric that does not rest on it."


def shortage(sample: Sample, metric: Metric, label: str | None = None) -> str | None:
    """What the sample has too little of for this metric's interval, if anything."""
    return _Sizes(sample).shortage(metric, label)


def check(run: Run) -> list[Outcome]:
    sizes, rules = _Sizes(run.splits.sample), run.rules
    decisive = [(rules.metric, None), *((rail.metric, rail.label) for rail in rules.guardrails)]
    short = {
        name if label is None else f"{name} of {label!r}": lack
        for name, label in decisive
        if (lack := sizes.shortage(rules.find(name), label))
    }
    evidence = sizes.evidence()
    if short:
        lacks = "; ".join(dict.fromkeys(short.values()))
        message = f"The interval of {listed([*short])} cannot be trusted: {lacks}."
        return [Outcome("warning" if _all_alike(run) else "blocking", message, ADVICE, evidence)]
    if lack := sizes.of_each_class():
        message = f"The verdict has enough rows, but figures by class are rough: {lack}."
        return [Outcome("warning", message, "Read those classes' figures with care.", evidence)]
    message = f"The {len(sizes.sample):,} test rows are enough for the intervals to be trusted."
    return [Outcome("passed", message, "", evidence)]


def _all_alike(run: Run) -> bool:
    """Whether every candidate repeats the baseline, so that `keep` rests on no interval."""
    baseline, *candidates = run.compared.predictions.values()
    return (
        bool(candidates)
        and run.rules.min_gain >= 0
        and all(
            other.threshold == baseline.threshold and np.array_equal(other.values, baseline.values)
            for other in candidates
        )
    )


def _kish(total: float, squares: float) -> float:
    """How many equal weights would be as precise. Rounded, so that ten equal ones are ten."""
    return round(float(total**2 / squares), 6) if squares else 0.0


class _Sizes:
    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        weights = self.weights = None if sample.weights is None else _scaled(sample.weights)
        self.unit = "rows" if weights is None else "effective rows"
        regression = sample.task == "regression"
        codes = np.zeros(len(sample), np.uint8) if regression else sample.truth
        bins = max(len(sample.classes), 1)
        self.totals = bin_sums(codes, weights, bins)
        self.squares = self.totals if weights is None else bin_sums(codes, weights**2, bins)

    def shortage(self, metric: Metric, label: str | None) -> str | None:
        sample = self.sample
        if self.group_lack:
            return self.group_lack
        if sample.task == "regression":
            return self._of_all_rows()
        evenly = metric.average == "macro" or metric.name in EVEN_OVER_CLASSES
        if sample.task == "multiclass" and label is None and evenly:
            return self.of_each_class() or self._of_split(self._by_size[0], None)
        if sample.task == "multiclass" and label is None:
            # Rows count alike here whatever their class, so a tail of rare ones does no harm.
            return self._of_all_rows() or self._of_classes(self._others(self._by_size[-1]))
        place = 1 if label is None else [*map(label_text, sample.classes)].index(label)
        return self._of_split(place, OF_ONE_CLASS.get(metric.name))

    def of_each_class(self) -> str | None:
        short = [
            f"{label_text(self.sample.classes[place])!r} ({rows:.3g})"
            for place in (self._by_size if self.sample.classes else ())
            if (rows := self._rows([place])) < CLASS_ROWS
        ]
        return f"there are under {CLASS_ROWS} {self.unit} of {listed(short)}" if short else None

    def evidence(self) -> dict[str, JsonValue]:
        figures: dict[str, JsonValue] = {"effective_rows": self._rows(slice(None))}
        if self.sample.classes:
            figures["in_smallest_class"] = self._rows(self._by_size[:1])
        if self.sample.groups is not None:
            figures["groups"] = self._groups[0]
        return figures

    @cached_property
    def group_lack(self) -> str | None:
        if self.sample.groups is None:
            return None
        count, effective = self._groups
        if count < GROUPS:
            return f"the test rows are of {count} groups, and {GROUPS} are needed"
        if effective < EFFECTIVE_GROUPS:
            return f"the {count:,} groups are so uneven that they count as {effective:.1f}"
        return None

    @cached_property
    def _groups(self) -> tuple[int, float]:
        return self._groups_among(slice(None))

    @cached_property
    def _by_size(self) -> list[int]:
        """The classes that are present, the smallest first."""
        return sorted(np.flatnonzero(self.totals).tolist(), key=lambda place: self._rows([place]))

    def _rows(self, places: list[int] | slice) -> float:
        return _kish(self.totals[places].sum(), self.squares[places].sum())

    def _others(self, place: int) -> list[int]:
        return [other for other in range(len(self.totals)) if other != place]

    def _of_all_rows(self) -> str | None:
        rows = self._rows(slice(None))
        if rows >= LEAST_ROWS:
            return None
        return f"there are {rows:.3g} {self.unit}, and {LEAST_ROWS} are needed"

    def _of_split(self, place: int, side: int | None) -> str | None:
        """For a metric of one class against the rest, which may look at one side only."""
        inside = None if side == 0 else self._of_classes([place])
        return inside or (None if side == 1 else self._of_classes(self._others(place)))

    def _of_classes(self, places: list[int]) -> str | None:
        names = listed([repr(label_text(self.sample.classes[place])) for place in places])
        if (rows := self._rows(places)) < CLASS_ROWS:
            return f"there are {rows:.3g} {self.unit} of {names}, and {CLASS_ROWS} are needed"
        if self.sample.groups is not None:
            count, _ = self._groups_among(np.isin(self.sample.truth, places))
            if count < EFFECTIVE_GROUPS:
                return f"the rows of {names} are all in {count} of the groups"
        return None

    def _groups_among(self, rows: Array | slice) -> tuple[int, float]:
        """The number of groups that these rows are of, and the effective number."""
        assert self.sample.groups is not None
        groups = self.sample.groups[rows]
        weights = None if self.weights is None else self.weights[rows]
        totals = bin_sums(groups, weights, int(groups.max()) + 1)
        return int(np.count_nonzero(totals)), _kish(totals.sum(), np.square(totals).sum())


def _scaled(weights: Floats) -> Floats:
    """At most 1, so that their squares stay finite."""
    scaled: Floats = weights / weights.max()
    return scaled
