"""`overfit`: a model does much better on rows it was fitted on than on the test rows."""

from math import isnan

from pydantic import JsonValue

from heldout.metrics.comparison import compare_predictions
from heldout.tasks.checks.outcome import Outcome
from heldout.tasks.checks.subjects import Run
from heldout.tasks.models.scored import Scored

GAP = 0.1
ADVICE = (
    "The test figures stand. A simpler or more regularised model may do better, "
    "unless the gap comes from drift or from a feature that leaks in training alone."
)


def check(run: Run) -> list[Outcome]:
    judged = [outcome for model in run.models if (outcome := _judge(run, model))]
    return judged or [Outcome("not_applicable", "No model has a training score to compare.")]


def _judge(run: Run, model: Scored) -> Outcome | None:
    name, train = model.record.name, run.splits.train_sample
    if train is None or model.train_rows is None or model.train_prediction is None:
        return None
    measures = run.against_chance(name)
    if not measures:
        return None
    metric, (on_test, _) = next(iter(measures.items()))
    on_train = compare_predictions(
        train.take(model.train_rows), {name: model.train_prediction}, name, only=[metric]
    ).estimate(name, metric)
    if isnan(on_train.value):
        return None
    gap = on_train.value - on_test.value
    evidence: dict[str, JsonValue] = {
        "metric": metric,
        "train": on_train.value,
        "test": on_test.value,
        "gap": gap,
    }
    message = (
        f"{name} has {metric} {on_train.value:.3f} on rows it was fitted on, "
        f"and {on_test.value:.3f} on the test rows."
    )
    if gap >= GAP and on_train.low > on_test.high:
        return Outcome("warning", message, ADVICE, evidence, name)
    return Outcome("passed", message, "", evidence, name)
