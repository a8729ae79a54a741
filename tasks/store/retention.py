"""Deleting old runs, for a config that asks for it."""

from datetime import datetime
from pathlib import Path

from heldout.tasks.store.failures import read_failures
from heldout.tasks.store.folder import discard
from heldout.tasks.store.summary import read_summaries


def delete_older(out: Path, name: str, cutoff: datetime) -> None:
    """Delete the evaluation's runs and failures from before `cutoff`.

    The newest run stays, and the newest without overrides, which the next run compares with. So
    does each model's newest `promote`, whose saved model may be the one in production.
    """
    runs = read_summaries(out / name)
    newest = {run.overridden: run.id for run in runs}
    promoted = {(run.model, run.overridden): run.id for run in runs if run.decision == "promote"}
    kept = {*newest.values(), *promoted.values()}
    for run in runs:
        if run.started < cutoff and run.id not in kept:
            discard(out, out / name / run.id)
    for failure in read_failures(out):
        if failure.name == name and failure.started < cutoff:
            failure.path(out).unlink(missing_ok=True)
