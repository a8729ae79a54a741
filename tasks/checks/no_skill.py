"""`no-skill`: a model is not shown to beat the majority class, the diagonal or the mean."""

from pydantic import JsonValue

from heldout.metrics.comparison import Finding
from heldout.tasks.checks.outcome import Outcome, percent, with_interval
from heldout.tasks.checks.subjects import Run
from heldout.tasks.result import ModelRecord

NAMES = {
    "roc_auc": ("AUC", "the diagonal"),
    "balanced_accuracy": ("balanced accuracy", "the majority class"),
    "r2": ("R²", "the mean"),
}


def check(run: Run) -> list[Outcome]:
    return [_judge(run, model.record) for model in run.models if model.prediction]


def _judge(run: Run, record: ModelRecord) -> Outcome:
    model = record.name
    measures = run.against_chance(model)
    if not measures:
        message = f"The test target does not vary, so {model} cannot show skill."
        return Outcome("not_applicable", message, model=model)
    evidence: dict[str, JsonValue] = {name: found.value for name, (found, _) in measures.items()}
    failed = [name for name, (found, chance) in measures.items() if not _beats(found, chance)]
    shown = failed or list(measures)
    rivals = " and ".join(NAMES[name][1] for name in shown)
    figures = "; ".join(
        f"{NAMES[name][0]} is {with_interval(measures[name][0])} against {measures[name][1]:.3g}"
        for name in shown
    )
    if not failed:
        return Outcome("passed", f"{model} beats {rivals}: {figures}.", "", evidence, model)

    message = f"{model} is no better than {rivals}, as far as these rows show: {figures}."
    if "balanced_accuracy" in failed and (accuracy := run.defined(model, "accuracy")):
        majority = float(run.totals.max() / run.totals.sum())
        evidence |= {"accuracy": accuracy.value, "majority_accuracy": majority}
        message += (
            f" Its accuracy is {percent(accuracy.value)}, "
            f"and the majority class's is {percent(majority)}."
        )
    if record.origin == "trained" and record.source == "constant":
        advice = "That is by design. Beating it shows only that a model has learned something."
    elif "roc_auc" in measures and "roc_auc" not in failed:
        advice = "Its scores do rank the rows, so set a threshold, or weights, to suit the classes."
    else:
        advice = "Check that its features carry signal, and that its predictions match the rows."
    return Outcome("warning", message, advice, evidence, model)


def _beats(found: Finding, chance: float) -> bool:
    # An undefined bound leaves it to the value.
    return found.value > chance and not found.low <= chance
