"""The record that describes a metric. Tables, gates, docs and shared tests are driven from it."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

from heldout.metrics.sample import Kind, Prediction, Task

Direction = Literal["higher", "lower", "zero"]

CLASSIFICATION: tuple[Task, ...] = ("binary", "multiclass")


class Options(NamedTuple):
    confidence: float = 0.95
    beta: float = 2.0
    k: int = 2
    value_only: bool = False
    """No interval will be asked for, so work that only one needs can be skipped."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Metric:
    name: str
    label: str
    explanation: str
    """One line for a reader who is no specialist."""
    direction: Direction
    needs: Kind
    range: tuple[float, float] = (0.0, 1.0)
    multiclass_range: tuple[float, float] | None = None
    tasks: tuple[Task, ...] = CLASSIFICATION
    headline: tuple[Task, ...] = ()
    """The tasks in which it is among the first metrics shown."""
    average: Literal["macro", "weighted"] | None = None
    """For a metric of one class against the rest, how a multiclass task averages it."""
    judged_by: "Metric | None" = None
    """The metric that decides better and worse, where this one's own sign does not."""

    def range_in(self, task: Task) -> tuple[float, float]:
        return self.multiclass_range or self.range if task == "multiclass" else self.range

    def weighted(self) -> Self:
        """This metric averaged over classes in proportion to their sizes."""
        return replace(
            self,
            name=f"{self.name}_weighted",
            label=f"{self.label}, weighted",
            explanation=f"{self.label} averaged over the classes in proportion to their sizes.",
            tasks=("multiclass",),
            headline=(),
            average="weighted",
        )

    def lacking(self, prediction: Prediction) -> str | None:
        """Why this prediction cannot give the metric, if it cannot."""
        if self.needs == "label" and prediction.labels is None:
            return "the model gives scores and has no threshold"
        if self.needs == "score" and prediction.kind == "label":
            return "the model gives labels, not scores"
        if self.needs == "probability" and prediction.kind != "probability":
            return f"the model gives {prediction.kind}s, not probabilities"
        return None
