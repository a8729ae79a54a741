"""Reaching the verdict again, without the rows that a check doubts."""

from dataclasses import replace

from heldout.metrics.sample import Array
from heldout.tasks.checks.outcome import Outcome
from heldout.tasks.checks.subjects import Run
from heldout.tasks.judge.verdict import decision_on
from heldout.tasks.result import Verdict


def retried_on(rows: Array, run: Run, warning: Outcome, harm: str) -> Outcome:
    """The warning with its sentence ended, or a block if only `rows` give another verdict."""
    whole, part = (
        _in_words(decision_on(kept, run.splits, run.models, run.rules)) for kept in (None, rows)
    )
    if whole == part:
        same = " The verdict is the same without them." if whole else ""
        return replace(warning, message=f"{warning.message}, which {harm}.{same}")
    return replace(
        warning,
        status="blocking",
        message=f"{warning.message}. Without them the verdict changes from {whole} to {part}.",
        evidence=warning.evidence | {"with_repeats": whole, "without_repeats": part},
    )


def _in_words(verdict: Verdict | None) -> str:
    if verdict is None:
        return ""
    return f"promote {verdict.model}" if verdict.decision == "promote" else verdict.decision
