"""`imbalance`: one class is so common that accuracy and AUC flatter any model."""

from pydantic import JsonValue

from heldout.metrics.sample import label_text
from heldout.tasks.checks.outcome import Outcome, percent
from heldout.tasks.checks.subjects import Inputs, class_totals

RATIO = 5


def check(inputs: Inputs) -> list[Outcome]:
    sample = inputs.splits.sample
    if sample.task == "regression":
        return [Outcome("not_applicable", "A regression has no classes.")]
    totals = class_totals(sample)
    shares = {
        label_text(label): float(total / totals.sum())
        for label, total in zip(sample.classes, totals, strict=True)
        if total or sample.task == "binary"
    }
    largest, smallest = max(shares, key=shares.__getitem__), min(shares, key=shares.__getitem__)
    evidence: dict[str, JsonValue] = {
        "majority_class": largest,
        "majority_accuracy": shares[largest],
        "rarest_class": smallest,
        "rarest_share": shares[smallest],
    }
    majority = (
        f"Always predicting the majority class, {largest!r}, "
        f"has an accuracy of {percent(shares[largest])}."
    )
    if len(shares) > 1 and shares[largest] < RATIO * shares[smallest]:
        return [Outcome("passed", f"No class is rare. {majority}", evidence=evidence)]
    if sample.task == "multiclass":
        metrics = "balanced_accuracy, f1 and each class's recall"
    elif totals[1] < totals[0]:
        metrics = "average_precision, precision, recall and balanced_accuracy"
    else:
        metrics = "tnr, npv, mcc and balanced_accuracy"
    message = (
        f"The class {smallest!r} is {percent(shares[smallest])} of the test rows. {majority} "
        f"Accuracy, and AUC too, flatter such data: read {metrics}."
    )
    advice = "Gate on one of those metrics, or hold the rare class with a guardrail."
    return [Outcome("warning", message, advice, evidence)]
