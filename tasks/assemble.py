"""Gathering what the steps of a run found into its `Result`."""

import platform
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from heldout.configs.schema import Config
from heldout.metrics.comparison import Key
from heldout.metrics.diagrams.charts import Charts
from heldout.tasks import result
from heldout.tasks.data.splits import Splits
from heldout.tasks.judge.compare import Compared
from heldout.tasks.judge.findings import count_changes, rank_slices
from heldout.tasks.judge.gains import outcomes
from heldout.tasks.judge.rules import Rules
from heldout.tasks.models.scored import Scored
from heldout.tasks.secrets import mask

_LIBRARIES = ("heldout", "numpy", "scipy", "polars", "pyarrow", "scikit-learn", "prefect")


@dataclass(frozen=True)
class Findings:
    splits: Splits
    models: Sequence[Scored]
    rules: Rules
    compared: Compared
    checks: Sequence[result.Check]
    verdict: result.Verdict | None
    charts: Charts


def assemble(
    config: Config,
    run: result.RunRecord,
    found: Findings,
    folder: Path,
    timings: Mapping[str, float],
) -> result.Result:
    splits, rules, comparison = found.splits, found.rules, found.compared.comparison
    sample = splits.sample
    tables = {"train": splits.train, "test": splits.test}
    settings = mask(config.model_dump(mode="json", exclude={"source"}))
    assert isinstance(settings, dict)
    return result.Result(
        name=config.name,
        task=sample.task,
        baseline=comparison.baseline,
        report=str(folder / "report.html"),
        run=run,
        target=config.data.target,
        classes=list(sample.classes),
        positive=sample.classes[1] if sample.task == "binary" else None,
        weight=config.data.weight,
        group=None if sample.groups is None else config.data.group or config.data.id,
        rows=result.Rows(
            train=splits.train.rows if splits.train else 0,
            test=len(sample),
            unlabelled=splits.unlabelled,
            zero_weight=splits.zero_weight,
            groups=None if sample.groups is None else int(np.max(sample.groups)) + 1,
        ),
        features=list(splits.features),
        left_out=splits.left_out,
        data={
            name: result.Source(location=table.location, fingerprint=table.fingerprint)
            for name, table in tables.items()
            if table is not None
        },
        config=settings,
        versions=_versions(config),
        timings=dict(timings),
        models=[model.record for model in found.models],
        gate=result.GateRecord(
            metric=rules.metric, min_gain=rules.min_gain, confidence=rules.confidence
        ),
        verdict=found.verdict,
        checks=list(found.checks),
        catalogue=_catalogue(found),
        metrics=TypeAdapter(list[result.Estimate]).validate_python(comparison.metrics.to_dicts()),
        differences=_differences(found.compared),
        slices=rank_slices(found.compared, rules),
        changes=count_changes(found.compared, sample),
        charts=found.charts,
    )


def _catalogue(found: Findings) -> list[result.MetricRecord]:
    rules, comparison = found.rules, found.compared.comparison
    labels = {"fbeta": f"F{rules.beta:g}", "top_k_accuracy": f"Top-{rules.k} accuracy"}
    records = [
        result.MetricRecord(
            name=metric.name,
            label=labels.get(metric.name, metric.label),
            direction=metric.direction,
            explanation=metric.explanation,
            headline=comparison.task in metric.headline or metric.name in rules.decisive,
        )
        for metric in comparison.catalogue
    ]
    return sorted(records, key=lambda record: (record.name != rules.metric, not record.headline))


def _differences(compared: Compared) -> list[result.Difference]:
    table = compared.comparison.differences
    keys = [Key(*row) for row in table.select(Key._fields).iter_rows()]
    rows = zip(table.to_dicts(), outcomes(compared, keys), strict=True)
    return [result.Difference(**row, outcome=outcome) for row, outcome in rows]


def _versions(config: Config) -> dict[str, str]:
    """Of Python, of what heldout computes with, and of the libraries that the config names."""
    versions = {"python": platform.python_version()}
    versions |= {name: metadata.version(name) for name in _LIBRARIES}
    paths = [model.estimator or "" for model in config.models.values()]
    for module in sorted({path.partition(".")[0] for path in paths} - {"sklearn", *versions}):
        if version := getattr(sys.modules.get(module), "__version__", None):
            versions[module] = str(version)
    return versions
