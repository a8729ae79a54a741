"""`calibration`: a model's probabilities do not match how often things happen."""

from pydantic import JsonValue

from heldout.metrics.comparison import Finding
from heldout.tasks.checks.outcome import Outcome, with_interval
from heldout.tasks.checks.subjects import Run

LIMIT = 0.05
ADVICE = (
    "Its ranking is not affected. Before reading its output as chances, recalibrate it on "
    "training rows, for instance with scikit-learn's CalibratedClassifierCV."
)


def check(run: Run) -> list[Outcome]:
    judged = [
        _judge(run, model, found)
        for model, prediction in run.compared.predictions.items()
        if prediction.kind == "probability" and (found := run.defined(model, "ece"))
    ]
    return judged or [Outcome("not_applicable", "No model gives probabilities.")]


def _judge(run: Run, model: str, ece: Finding) -> Outcome:
    # Predicting 3% for an event of 1% is far off, though the difference is small.
    rest = float(1 - run.totals.max() / run.totals.sum())
    limit = min(LIMIT, rest / 2) or LIMIT
    evidence: dict[str, JsonValue] = {"ece": ece.value, "limit": limit}
    figures = f"its calibration error (ECE) is {with_interval(ece)}"
    if ece.value > limit and ece.low > limit / 2:
        message = f"{model} is poorly calibrated: {figures}, above the limit of {limit:.2g}."
        return Outcome("warning", message, ADVICE, evidence, model)
    message = f"{model} is not shown to be poorly calibrated: {figures}."
    return Outcome("passed", message, "", evidence, model)
