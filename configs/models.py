"""The `[models.NAME]` and `[compute]` tables."""

from pydantic import JsonValue

from heldout.configs.section import Section


class Model(Section):
    estimator: str | None = None
    params: dict[str, JsonValue] = {}
    grid: dict[str, list[JsonValue]] = {}
    threshold: float | None = None
    repeats: int = 1
    probability: str | dict[str, str] | None = None
    score: str | None = None
    prediction: str | None = None
    file: str | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that hold this model's stored predictions."""
        if isinstance(self.probability, dict):
            return tuple(self.probability.values())
        return tuple(name for name in (self.probability, self.score, self.prediction) if name)


class Compute(Section):
    cluster: str | None = None
    """The address of a Dask scheduler to train and score on."""
