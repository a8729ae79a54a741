"""A whole config file."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from heldout.configs.dataset import Data
from heldout.configs.errors import suggest
from heldout.configs.gate import Gate, Metrics
from heldout.configs.models import Compute, Model
from heldout.configs.schedule import Schedule
from heldout.configs.section import AnyCase, Section

# A name becomes a folder beside index.html, a part of a URL and a Prefect deployment.
UNSAFE_IN_NAME = re.compile(
    r'[\x00-\x1f\x7f/\\<>:"|?*%&#]|\A[.\s]|[.\s]\Z|(?<=\Aindex)\.(?=html\Z)', re.IGNORECASE
)
LONGEST_NAME = 200


def safe_name(text: str) -> str:
    return UNSAFE_IN_NAME.sub("-", text)


class Config(Section):
    source: SkipJsonSchema[Path] = Field(exclude=True)
    """The absolute path of the file. Set by the reader, not written in the file."""
    name: str = ""
    """Names the evaluation and its folder of reports. By default the file's stem."""
    task: Annotated[Literal["binary", "multiclass", "regression"], AnyCase] | None = None
    """The kind of problem. Inferred from the target where that is plain."""
    baseline: str = ""
    """The model that the others are compared with. By default the first."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    """Seeds the models and every sample. It does not move rows between splits."""
    data: Data
    """Where the rows are, and the roles of their columns."""
    models: dict[str, Model] = Field(min_length=1)
    """The baseline and the candidates, by name."""
    gate: Gate = Gate()
    """What a candidate must show to be promoted."""
    metrics: Metrics = Metrics()
    """Settings of metrics, and your own."""
    schedule: Schedule = Schedule()
    """When `heldout serve` runs this config, and whom it tells."""
    compute: Compute = Compute()
    """Where models are trained and scored."""

    @field_validator("name")
    @classmethod
    def _names_a_folder(cls, name: str) -> str:
        if unsafe := UNSAFE_IN_NAME.search(name):
            raise ValueError(
                f"{name!r} cannot name a folder of reports, for its {unsafe[0]!r}. "
                "Use letters, digits, - and _"
            )
        if not 0 < len(name.encode()) <= LONGEST_NAME:
            raise ValueError(f"must be 1 to {LONGEST_NAME} bytes long")
        return name

    @model_validator(mode="after")
    def _fill_defaults(self) -> Self:
        # These defaults depend on other keys, and the model is frozen to everyone else.
        object.__setattr__(self, "name", self.name or safe_name(self.source.stem))
        object.__setattr__(self, "baseline", self.baseline or next(iter(self.models)))
        # One combination of a grid can be the baseline; its name is known once models are planned.
        grids = tuple(f"{name}[" for name, model in self.models.items() if model.grid)
        if self.baseline not in self.models and not self.baseline.startswith(grids):
            raise ValueError(
                f"baseline: no model is named {self.baseline!r}. "
                f"{suggest(self.baseline, self.models)}"
            )
        return self
