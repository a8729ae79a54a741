"""The `[models.NAME]` and `[compute]` tables."""

from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    JsonValue,
    Tag,
    model_validator,
)

from heldout.configs.section import AnyCase, Section

MOST_REPEATS = 50

Preprocess = Literal["auto", "encode", "scale", "pandas", "polars"]


class Aim(Section):
    """What a tuned threshold should achieve."""

    recall: float | None = Field(default=None, gt=0, le=1)
    """Find at least this share of the positives, with the fewest false alarms."""
    precision: float | None = Field(default=None, gt=0, le=1)
    """Find the most positives while at least this share of the alarms is right."""
    fpr: float | None = Field(default=None, ge=0, lt=1)
    """Find the most positives while flagging at most this share of the negatives."""
    cost_fp: float | None = Field(default=None, gt=0)
    """The cost of a false positive. With `cost_fn`, the total cost is made least."""
    cost_fn: float | None = Field(default=None, gt=0)
    """The cost of a false negative."""
    best: Annotated[Literal["f1", "youden_j"], AnyCase] | None = None
    """The metric to make greatest."""

    @model_validator(mode="after")
    def _has_one_aim(self) -> Self:
        if (self.cost_fp is None) != (self.cost_fn is None):
            raise ValueError("give both cost_fp and cost_fn")
        aims = (self.recall, self.precision, self.fpr, self.cost_fp, self.best)
        if sum(aim is not None for aim in aims) != 1:
            raise ValueError("give one of recall, precision, fpr, best, or cost_fp with cost_fn")
        return self


Threshold = Annotated[
    Annotated[float, Field(strict=True), Tag("float")] | Annotated[Aim, Tag("Aim")],
    Discriminator(lambda value: "Aim" if isinstance(value, dict | Aim) else "float"),
    BeforeValidator(
        lambda value: {"best": value} if isinstance(value, str) else value,
        json_schema_input_type=float | Literal["f1", "youden_j"] | Aim,
    ),
]


class Model(Section):
    estimator: str | None = None
    """constant, linear, forest, boosting, or the import path of a class or factory."""
    params: dict[str, JsonValue] = Field(default_factory=dict)
    """The estimator's parameters."""
    grid: dict[str, Annotated[list[JsonValue], Field(min_length=1)]] = Field(default_factory=dict)
    """Values to try for parameters. Each combination becomes a candidate."""
    threshold: Threshold | None = None
    """A number, or an aim such as `{ recall = 0.99 }`, `"f1"` or `"youden_j"`."""
    repeats: int = Field(default=1, ge=1, le=MOST_REPEATS)
    """The number of seeds to train with."""
    features: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    """The columns that this model takes, in order. By default, all the features."""
    preprocess: Annotated[Preprocess, AnyCase] = "auto"
    """What the estimator is given: numbers, scaled numbers, or the columns as a table."""
    weighted: bool = True
    """False trains without the weights of `[data]`. The metrics still use them."""
    probability: str | dict[str, str] | None = None
    """The column of stored probabilities of the positive class, or a column for each class."""
    score: str | dict[str, str] | None = None
    """The column of stored scores that only rank, or a column for each class."""
    prediction: str | None = None
    """The column of stored labels, or of values in regression."""
    file: str | None = None
    """A fitted model, saved by joblib or skops. Loading it runs its code."""

    @model_validator(mode="after")
    def _is_one_model(self) -> Self:
        sources = ("estimator", "file", "probability", "score", "prediction")
        given = [key for key in sources if getattr(self, key)]
        if len(given) != 1:
            found = f"found {' and '.join(given)}" if given else "found none"
            raise ValueError(f"give exactly one of {', '.join(sources)}; {found}")
        unset = Model.model_construct()
        for key in ("params", "grid", "repeats", "weighted", "features", "preprocess"):
            applies = self.estimator or (self.file and key in ("features", "preprocess"))
            if not applies and getattr(self, key) != getattr(unset, key):
                raise ValueError(f"{key} has no effect with {given[0]}; remove it")
        if both := self.params.keys() & self.grid.keys():
            raise ValueError(f"{min(both)} is in both params and grid; keep one")
        return self

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that hold this model's stored predictions."""
        stored = self.probability or self.score or self.prediction
        if isinstance(stored, dict):
            return tuple(stored.values())
        return (stored,) if stored else ()


class Compute(Section):
    cluster: str | None = None
    """The address of a Dask scheduler to train and score on."""
