"""Whether a metric moved between two runs by more than noise."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import hypot, inf, isclose
from statistics import NormalDist

from heldout.tasks.result import MetricRecord, Result
from heldout.tasks.store.trend import Move


@dataclass(frozen=True)
class Reading:
    """A value, with the standard error that each side of its interval implies.

    Unlike the plain standard error, these are not both 0 at the end of a metric's range.
    """

    value: float
    below: float
    above: float


@dataclass(frozen=True)
class Shift:
    """One metric of one model in two runs, which are taken as independent samples."""

    model: str
    metric: MetricRecord
    before: Reading
    now: Reading
    confidence: float

    @property
    def worse(self) -> bool:
        before, now = self.before.value, self.now.value
        by_direction = {
            "higher": now < before,
            "lower": now > before,
            "zero": abs(now) > abs(before),
        }
        return by_direction[self.metric.direction]

    def stands(self, looks: int) -> bool:
        """Whether the move is more than noise, allowing for this many looks.

        The noise is Newcombe's square-and-add of the two sides that face each other.
        """
        lower, upper = sorted((self.before, self.now), key=lambda reading: reading.value)
        noise = _critical(self.confidence, looks) * hypot(lower.above, upper.below)
        return upper.value - lower.value > noise and not isclose(lower.value, upper.value)

    def move(self) -> Move:
        return Move(
            model=self.model,
            metric=self.metric.name,
            before=self.before.value,
            now=self.now.value,
            beyond_noise=self.stands(1),
            worse=self.worse,
        )

    def sentence(self, subject: str) -> str:
        return (
            f"{subject} got worse since the last run: its {self.metric.label} went from "
            f"{self.before.value:.4g} to {self.now.value:.4g}, which is more than noise."
        )


def shifts_between(previous: Result, result: Result) -> Iterator[Shift]:
    """The gate and headline metrics of every model that both runs have."""
    shown = {m.name: m for m in result.catalogue if m.headline or m.name == result.gate.metric}
    earlier = _readings(previous)
    for (model, metric), now in _readings(result).items():
        if metric in shown and (before := earlier.get((model, metric))):
            yield Shift(model, shown[metric], before, now, result.gate.confidence)


def _readings(result: Result) -> dict[tuple[str, str], Reading]:
    z = _critical(result.gate.confidence, 1)
    return {
        (row.model, row.metric): Reading(
            row.value,
            below=inf if row.low is None else (row.value - row.low) / z,
            above=inf if row.high is None else (row.high - row.value) / z,
        )
        for row in result.metrics
        if row.label is row.slice_column is None and row.value is not None
    }


def _critical(confidence: float, looks: int) -> float:
    return NormalDist().inv_cdf(1 - (1 - confidence) / 2 / looks)
