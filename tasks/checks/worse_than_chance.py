"""`worse-than-chance`: a model's predictions point the wrong way."""

from dataclasses import replace

import numpy as np
from pydantic import JsonValue

from heldout.tasks.checks.outcome import Outcome, percent, with_interval
from heldout.tasks.checks.subjects import Run
from heldout.tasks.data.sampling import draw_rows

MOST_ROWS = 200_000
LEAST_CORRELATION = 0.1
ADVICE = {
    "binary": "Check data.positive, and that a higher score means more positive.",
    "multiclass": "Check that each prediction column or label stands for the right class.",
    "regression": "Check the sign of the predictions.",
}


def check(run: Run) -> list[Outcome]:
    baseline, *candidates = (_judge(run, model) for model in run.compared.predictions)
    if baseline.status == "warning":
        # Where both point the wrong way, the one that seems better has learned less.
        candidates = [
            replace(outcome, status="blocking") if outcome.status == "warning" else outcome
            for outcome in candidates
        ]
    return [baseline, *candidates]


def _judge(run: Run, model: str) -> Outcome:
    if not run.against_chance(model):
        message = f"The test target does not vary, so {model} has no direction."
        return Outcome("not_applicable", message, model=model)
    task = run.splits.sample.task
    found, evidence = (_of_values if task == "regression" else _of_classes)(run, model)
    if not found:
        return Outcome("passed", f"{model} is not shown to be worse than chance.", model=model)
    message = f"{model} is worse than chance. {' '.join(found)}"
    return Outcome("warning", message, ADVICE[task], evidence, model)


def _of_classes(run: Run, model: str) -> tuple[list[str], dict[str, JsonValue]]:
    sentences = []
    evidence: dict[str, JsonValue] = {}
    for metric, (found, chance) in run.against_chance(model).items():
        # A few rows that are nearly all wrong show it too, however wide their interval.
        if not (found.high < chance or (chance == 0.5 and found.value <= 0.25)):
            continue
        evidence[metric] = found.value
        name = "AUC" if metric == "roc_auc" else "balanced accuracy"
        sentence = f"Its {name} is {with_interval(found)}, where guessing gives {chance:.3g}"
        if metric == "roc_auc" or run.splits.sample.task == "binary":
            evidence[f"reversed_{metric}"] = 1 - found.value
            perfect = "be perfect, at" if found.value == 0 else "give"
            sentence += f"; reversing its predictions would {perfect} {1 - found.value:.3f}"
        sentences.append(f"{sentence}.")
    return sentences, evidence


def _of_values(run: Run, model: str) -> tuple[list[str], dict[str, JsonValue]]:
    r2, _ = run.against_chance(model)["r2"]
    if r2.value >= 0:
        return [], {}
    rows = draw_rows(len(run.splits.sample), MOST_ROWS)
    sample, values = run.splits.sample.take(rows), run.compared.predictions[model].values[rows]
    if np.ptp(values) == 0 or np.ptp(sample.truth) == 0:
        return [], {}
    spread = np.cov(sample.truth, values, aweights=sample.weights, ddof=0)
    correlation = float(spread[0, 1] / np.sqrt(spread[0, 0]) / np.sqrt(spread[1, 1]))
    if not correlation < -min(max(LEAST_CORRELATION, 3 / np.sqrt(len(rows))), 0.99):
        return [], {}
    sentence = (
        f"Its predictions fall as the target rises, with a correlation of {correlation:.3f} and "
        f"an R² of {r2.value:.3f}; reversing and rescaling them would explain "
        f"{percent(round(correlation**2, 6))} of the variance."
    )
    return [sentence], {"r2": r2.value, "correlation": correlation, "reversed_r2": correlation**2}
