"""What a run stores about the runs before it."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict


class TrendPoint(BaseModel):
    """One model's gate metric in one run."""

    model_config = ConfigDict(frozen=True)
    run: str
    started: datetime
    model: str
    value: float | None
    low: float | None
    high: float | None


class Move(BaseModel):
    """How one model's metric moved since the last comparable run."""

    model_config = ConfigDict(frozen=True)
    model: str
    metric: str
    before: float
    now: float
    beyond_noise: bool
    worse: bool


class History(BaseModel):
    model_config = ConfigDict(frozen=True)
    previous: str | None
    """The last comparable run's folder, a sibling of this run's."""
    previous_started: datetime | None
    moves: list[Move]
    differed: list[str]
    """Sentences on what differed: data, config or library versions."""
    alerts: list[str]
    """Sentences to call out, such as a baseline that got worse."""
    recent: int
    """How many recent runs were looked at, this one left out."""
    agreeing: int
    """How many of them reached this run's verdict."""
    trend: list[TrendPoint]
    """Oldest first, this run included unless it has overrides."""
    drops: list[str] = []
    """Sentences on falls in the gate metric that stand after allowing for 30 nightly looks."""
    newly_promoted: bool = False
    """Whether this run promotes a model that the last comparable run did not."""
