"""`result.json`: everything that the report and the history know of a run."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, JsonValue

from heldout.metrics.diagrams.charts import Charts
from heldout.metrics.sample import Kind, Label, Task
from heldout.tasks.store.trend import History

Decision = Literal["promote", "keep", "inconclusive"]
Outcome = Literal["better", "worse", "unclear", "same"]
Status = Literal["passed", "warning", "blocking", "not_applicable"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class RunRecord(Record):
    id: str
    """The name of the run's folder."""
    started: datetime
    scheduled: datetime
    """The time that `{date}` in paths was taken from."""
    command: str
    """The command that repeats the run."""
    note: str = ""
    overrides: dict[str, JsonValue] = {}
    """What the run form changed. A run with any is kept out of trends."""


class Rows(Record):
    train: int
    test: int
    unlabelled: int
    zero_weight: int
    groups: int | None


class Source(Record):
    location: str
    fingerprint: str


class ModelRecord(Record):
    name: str
    origin: Literal["trained", "file", "stored"]
    source: str
    """The estimator, the file or the prediction columns."""
    params: dict[str, JsonValue] = {}
    """With credentials masked."""
    kind: Kind | None = None
    threshold: float | None = None
    threshold_rule: str | None = None
    """How a tuned threshold was chosen, in words."""
    threshold_metric: str | None = None
    """The metric that the rule aimed at. `metrics` has what it achieved on the test rows."""
    threshold_target: float | None = None
    repeats: int = 1
    file: str | None = None
    """The saved model, relative to the run's folder."""
    reused: bool = False
    error: str | None = None
    fingerprint: str = ""
    """A hash of what defines the model apart from its data, to count distinct candidates."""


class MetricRecord(Record):
    name: str
    label: str
    direction: Literal["higher", "lower", "zero"]
    explanation: str
    headline: bool


class Estimate(Record):
    model: str
    metric: str
    label: str | None
    slice_column: str | None
    slice_value: str | None
    n: int
    value: float | None
    se: float | None
    low: float | None
    high: float | None
    undefined: str | None


class Difference(Estimate):
    p_value: float | None
    p_adjusted: float | None
    outcome: Outcome | None
    """Allows for the number of candidates and slices. None where there is no test."""


class GateRecord(Record):
    metric: str
    min_gain: float
    confidence: float


class GuardrailRecord(Record):
    model: str
    rule: str
    """The limit in words."""
    status: Literal["holds", "broken", "unsettled"]
    """On all test rows."""
    broken_slices: list[str] = []
    unsettled_slices: list[str] = []


class Verdict(Record):
    decision: Decision
    model: str
    summary: str
    """The verdict in one sentence."""
    reasons: list[str]
    leader: str | None = None
    """The candidate that came closest, or was promoted."""
    rows_needed: int | None = None
    guardrails: list[GuardrailRecord] = []


class Check(Record):
    code: str
    status: Status
    model: str | None = None
    """None for a check on the data."""
    message: str
    """What was found, with its figures."""
    advice: str = ""
    """What to do."""
    evidence: dict[str, JsonValue] = {}
    accepted: bool = False
    """The config lifted this block; its status is then `warning`."""


class SliceRecord(Record):
    """One candidate on one slice. Its numbers are the gate metric's row in `differences`."""

    model: str
    slice_column: str
    slice_value: str
    n: int
    flagged: bool
    """Shown worse than the baseline here, allowing for every slice looked at."""


class Slices(Record):
    searched: bool
    """Whether heldout chose the columns itself."""
    looked_at: int
    ranked: list[SliceRecord]
    """Most surely worse first."""


class Change(Record):
    """Rows that a candidate got right and the baseline wrong, and the reverse.

    In regression, rows where its error is smaller, and larger.
    """

    model: str
    slice_column: str | None
    slice_value: str | None
    n: int
    fixed: int
    broken: int


class Result(Record):
    format: Literal[1] = 1
    name: str
    task: Task
    baseline: str
    report: str
    run: RunRecord
    target: str
    classes: list[Label]
    positive: Label | None
    weight: str | None
    group: str | None
    rows: Rows
    features: list[str]
    left_out: dict[str, str]
    data: dict[str, Source]
    """By split."""
    config: dict[str, JsonValue]
    """With credentials masked."""
    versions: dict[str, str]
    timings: dict[str, float]
    """Seconds, by step."""
    models: list[ModelRecord]
    """The baseline first."""
    gate: GateRecord
    verdict: Verdict | None
    checks: list[Check]
    catalogue: list[MetricRecord]
    """The metrics of this run, in the order to show them."""
    metrics: list[Estimate]
    differences: list[Difference]
    slices: Slices
    changes: list[Change]
    charts: Charts
    history: History | None = None
