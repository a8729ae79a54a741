"""A whole config file."""

from pathlib import Path
from typing import Annotated, Literal

from heldout.configs.data import Data
from heldout.configs.gate import Gate, Metrics
from heldout.configs.models import Compute, Model
from heldout.configs.schedule import Schedule
from heldout.configs.section import AnyCase, Section


class Config(Section):
    source: Path
    """The absolute path of the file. Set by the reader, not written in the file."""
    name: str
    task: Annotated[Literal["binary", "multiclass", "regression"], AnyCase] | None = None
    baseline: str
    seed: int = 0
    data: Data
    models: dict[str, Model]
    gate: Gate = Gate()
    metrics: Metrics = Metrics()
    schedule: Schedule = Schedule()
    compute: Compute = Compute()
