"""`missed-aim`: a tuned threshold does not do on the test rows what it was tuned to do."""

from pydantic import JsonValue

from heldout.tasks.checks.outcome import Outcome, with_interval
from heldout.tasks.checks.subjects import Run

LEEWAY = 0.02
"""A threshold is itself an estimate, so some miss is to be expected."""
ADVICE = (
    "The rows that it was tuned on are few, or unlike the test rows. Look for drift and for "
    "resampled classes, and tune a stored column only on rows that its model was not fitted on."
)


def check(run: Run) -> list[Outcome]:
    outcomes = []
    for record in (model.record for model in run.models if model.prediction):
        name, metric, aim = record.name, record.threshold_metric, record.threshold_target
        if metric is None or aim is None or (found := run.defined(name, metric)) is None:
            continue
        evidence: dict[str, JsonValue] = {"metric": metric, "aim": aim, "achieved": found.value}
        message = (
            f"The threshold of {name} was tuned for {metric} {aim:g}, and gives "
            f"{with_interval(found)} on the test rows."
        )
        miss = found.low - aim if run.rules.find(metric).direction == "lower" else aim - found.high
        # Near an end, what is left counts: recall 0.97 misses three times as many cases as 0.99.
        if miss > min(LEEWAY, aim / 2, (1 - aim) / 2):
            outcomes.append(Outcome("warning", message, ADVICE, evidence, name))
        else:
            outcomes.append(Outcome("passed", message, "", evidence, name))
    return outcomes or [Outcome("not_applicable", "No threshold was tuned for a stated rate.")]
