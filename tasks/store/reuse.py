"""The `reused-test-set` check: how many different candidates have met these test rows."""

from heldout.tasks.result import Check
from heldout.tasks.store.summary import Summary

CODE = "reused-test-set"
# At 95% confidence, one of five equal candidates tried apart is promoted 12% of the time.
WARN_FROM = 5


def reused_test_set(this: Summary, earlier: list[Summary]) -> Check:
    """Warn when the verdict's allowance for its own candidates leaves out many earlier tries."""
    own = _candidates(this)
    if not own:
        return Check(code=CODE, status="not_applicable", message="No candidate was scored.")
    runs = [run for run in (*earlier, this) if run.test_fingerprint == this.test_fingerprint]
    tried = len(set().union(*map(_candidates, runs)))
    overused = tried >= WARN_FROM and tried > len(own)
    return Check(
        code=CODE,
        status="warning" if overused else "passed",
        message=(
            f"{tried} {'candidate has' if tried == 1 else 'different candidates have'} been tried "
            f"on these test rows, in {len(runs)} {'run' if len(runs) == 1 else 'runs'}."
            + (f" The verdict allows only for this run's {len(own)}." if overused else "")
        ),
        advice=(
            "The best of many tries looks better than it is. Confirm the winner on fresh rows."
            if overused
            else ""
        ),
        evidence={"candidates": tried, "runs": len(runs)},
    )


def _candidates(run: Summary) -> set[str]:
    return {each.fingerprint or each.model for each in run.standings if each.model != run.baseline}
