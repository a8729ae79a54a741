"""The few facts of each run that the history and the index need from every run."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Self

from pydantic import ValidationError

from heldout.metrics.sample import Label, Task
from heldout.tasks.result import Decision, Record, Result


class Standing(Record):
    """One model's gate metric."""

    model: str
    fingerprint: str
    value: float | None
    low: float | None
    high: float | None


class Summary(Record):
    """`summary.json`. It repeats parts of `result.json`, which stands in where it is missing."""

    id: str
    started: datetime
    question: tuple[Task, str, Label | None]
    """The task, target and positive label. Runs that share them are comparable."""
    test_fingerprint: str
    overridden: bool
    note: str
    metric: str
    baseline: str
    decision: Decision | None
    model: str | None
    leader: str | None
    sentence: str
    standings: list[Standing]
    failed_models: list[str]
    alerts: list[str]

    @classmethod
    def of(cls, result: Result) -> Self:
        verdict = result.verdict
        fingerprints = {model.name: model.fingerprint for model in result.models}
        return cls(
            id=result.run.id,
            started=result.run.started,
            question=(result.task, result.target, result.positive),
            test_fingerprint=result.data["test"].fingerprint,
            overridden=bool(result.run.overrides),
            note=result.run.note,
            metric=result.gate.metric,
            baseline=result.baseline,
            decision=verdict.decision if verdict else None,
            model=verdict.model if verdict else None,
            leader=verdict.leader if verdict else None,
            sentence=verdict.summary if verdict else f"{result.baseline} was evaluated alone.",
            standings=[
                Standing(
                    model=row.model,
                    fingerprint=fingerprints[row.model],
                    value=row.value,
                    low=row.low,
                    high=row.high,
                )
                for row in result.metrics
                if row.metric == result.gate.metric and row.label is row.slice_column is None
            ],
            failed_models=[model.name for model in result.models if model.error],
            alerts=result.history.alerts if result.history else [],
        )

    def standing(self, model: str | None) -> Standing | None:
        return next((each for each in self.standings if each.model == model), None)


def read_result(folder: Path) -> Result | None:
    """The run's result, or None if the folder holds none that this version can read."""
    with suppress(OSError, ValidationError):
        return Result.model_validate_json((folder / "result.json").read_bytes())
    return None


def read_summaries(evaluation: Path) -> list[Summary]:
    """The runs in an evaluation's folder, oldest first."""
    summaries = filter(None, map(_read_summary, evaluation.glob("*")))
    return sorted(summaries, key=lambda summary: (summary.started, summary.id))


def _read_summary(folder: Path) -> Summary | None:
    try:
        summary = Summary.model_validate_json((folder / "summary.json").read_bytes())
    except (OSError, ValidationError):
        if (result := read_result(folder)) is None:
            return None
        summary = Summary.of(result)
    # People rename and copy folders, and links and retention must follow the folder.
    return summary.model_copy(update={"id": folder.name})
