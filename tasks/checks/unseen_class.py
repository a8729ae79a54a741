"""`unseen-class`: the test rows hold a class that a model could not have learned."""

from collections.abc import Collection

import numpy as np

from heldout.metrics.rows import bin_sums
from heldout.metrics.sample import Sample, label_text
from heldout.tasks.checks.outcome import Outcome, listed
from heldout.tasks.checks.subjects import Run, class_totals

ADVICE = "Train on rows of every class, or check whether the label was renamed."


def check(run: Run) -> list[Outcome]:
    sample, train = run.splits.sample, run.splits.train_sample
    if sample.task == "regression":
        return [Outcome("not_applicable", "A regression has no classes.")]
    tested = set(np.flatnonzero(run.totals).tolist())
    untrained = set() if train is None else tested - set(np.flatnonzero(class_totals(train)))
    outcomes = [_warn(sample, untrained, "The training rows lack", None)] if untrained else []
    known = {m.record.name: m.classes_seen for m in run.models if m.classes_seen is not None}
    for model, seen in known.items():
        if unknown := tested - untrained - set(seen):
            outcomes.append(_warn(sample, unknown, f"{model} cannot predict", model))
    if outcomes:
        return outcomes
    if train is None and not known:
        return [Outcome("not_applicable", "There are no training rows to compare classes with.")]
    return [Outcome("passed", f"All {len(tested):,} classes of the test rows were seen before.")]


def _warn(sample: Sample, places: Collection[int], subject: str, model: str | None) -> Outcome:
    counts = bin_sums(sample.truth, None, len(sample.classes))
    rows = {label_text(sample.classes[place]): int(counts[place]) for place in sorted(places)}
    message = (
        f"{subject} the {'class' if len(rows) == 1 else 'classes'} {listed([*map(repr, rows)])}, "
        f"found in {sum(rows.values()):,} of {len(sample):,} test rows. Those rows count as errors."
    )
    return Outcome("warning", message, ADVICE, {"test_rows": {**rows}}, model)
