"""`time-order`: the models are tested on times that they were trained on, or on earlier ones."""

from heldout.tasks.checks.outcome import Outcome, percent
from heldout.tasks.checks.subjects import Inputs
from heldout.tasks.data.sampling import draw_rows
from heldout.tasks.data.types import moments

LATE_ARRIVALS = 0.05
"""The share of test rows that may date from before the cut."""
SAMPLE_ROWS = 100_000
LATEST = 0.995
"""Training is taken to end at this quantile, since 9999-12-31 may stand for a missing time."""
ADVICE = (
    "A model in use knows only the past. Test on the latest rows, with data.test_last or with "
    "tables that are cut by time."
)


def check(inputs: Inputs) -> list[Outcome]:
    train, test, time = inputs.splits.train, inputs.splits.test, inputs.config.data.time
    if time is None or train is None:
        return [Outcome("not_applicable", "There are no training rows with a time.")]
    trained, tested = (
        moments(table.take([time], draw_rows(table.rows, SAMPLE_ROWS))) for table in (train, test)
    )
    end = trained.quantile(LATEST, "higher")
    share = 0.0 if end is None else float((tested < end).sum()) / len(tested)
    message = f"{percent(share)} of the test rows have a {time!r} before the end of training"
    if share <= LATE_ARRIVALS:
        return [Outcome("passed", f"{message}.", "", {"earlier_share": share})]
    message += ", so the models may profit from knowing what came later."
    return [Outcome("warning", message, ADVICE, {"earlier_share": share})]
