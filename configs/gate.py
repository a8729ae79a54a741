"""The `[gate]` and `[metrics]` tables."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from heldout.configs.section import AnyCase, ClassLabel, Keyword, Section


class Guardrail(Section):
    metric: Keyword
    """The metric to hold."""
    label: ClassLabel | None = None
    """Hold the metric for this class alone (multiclass)."""
    tolerance: float | None = Field(default=None, ge=0)
    """How much worse than the baseline a candidate may be, in the metric's units."""
    min: float | None = None
    """The lowest value allowed."""
    max: float | None = None
    """The highest value allowed."""
    slices: bool | tuple[str, ...] = False
    """Also hold it on every slice, or on the slices of these columns."""

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.tolerance is None and self.min is None and self.max is None:
            raise ValueError("a guardrail needs tolerance, min or max")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min ({self.min}) is above max ({self.max})")
        return self


class Gate(Section):
    metric: Keyword | None = None
    """The metric that decides. By task: roc_auc, log_loss or rmse."""
    min_gain: float = 0.0
    """The gain a candidate must be shown to exceed, in the metric's good direction."""
    confidence: float = Field(default=0.95, ge=0.5, lt=1)
    """The two-sided confidence of every interval and test."""
    guardrails: tuple[Guardrail, ...] = ()
    """Limits that a candidate must keep."""
    accept: tuple[Keyword, ...] = ()
    """Codes of blocking checks that you have looked into."""


class CustomMetric(Section):
    function: str
    """The import path of `function(y_true, y_pred)`, which returns a number."""
    direction: Annotated[Literal["higher", "lower"], AnyCase]
    """Which way is better."""
    needs: Annotated[Literal["label", "score", "probability", "value"], AnyCase] | None = None
    """What the function takes as `y_pred`. By default labels, or values in regression."""


class Metrics(Section):
    beta: float = Field(default=2, gt=0)
    """How many times more recall counts than precision in `fbeta`."""
    k: int = Field(default=2, ge=1)
    """The number of guesses in `top_k_accuracy`."""
    custom: dict[Keyword, CustomMetric] = Field(default_factory=dict)
    """Your own metrics, by name."""
