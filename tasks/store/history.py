"""What moved since the runs before this one."""

from pathlib import Path

from heldout.tasks.result import Result
from heldout.tasks.store.differed import what_differed
from heldout.tasks.store.reuse import reused_test_set
from heldout.tasks.store.shifts import Shift, shifts_between
from heldout.tasks.store.summary import Summary, read_result, read_summaries
from heldout.tasks.store.trend import History, TrendPoint

RECENT_RUNS = 10
TREND_RUNS = 90
NIGHTLY_LOOKS = 30


def add_history(result: Result, out: Path) -> Result:
    """The result with its history, and with the check on how often its test rows were used."""
    this = Summary.of(result)
    earlier = read_summaries(out / result.name)
    comparable = [run for run in earlier if run.question == this.question and not run.overridden]
    # A run whose result can no longer be read gives way to the one before it.
    results = ((run, read_result(out / result.name / run.id)) for run in reversed(comparable))
    last, previous = next((pair for pair in results if pair[1]), (None, None))
    shifts = list(shifts_between(previous, result)) if previous else []
    recent = comparable[-RECENT_RUNS:]
    history = History(
        previous=last.id if last else None,
        previous_started=last.started if last else None,
        moves=[shift.move() for shift in shifts],
        differed=what_differed(previous, result) if previous else [],
        alerts=_alerts(shifts, result),
        recent=len(recent),
        agreeing=sum((run.decision, run.model) == (this.decision, this.model) for run in recent),
        trend=_trend(comparable, this),
        drops=_drops(shifts, this, last) if last and not this.overridden else [],
        newly_promoted=not this.overridden and _promoted(this) not in (None, _promoted(last)),
    )
    checks = [*result.checks, reused_test_set(this, earlier)]
    return result.model_copy(update={"history": history, "checks": checks})


def _alerts(shifts: list[Shift], result: Result) -> list[str]:
    """The baseline's fall in the gate metric, or unless that rose, its first fall in another."""
    own = [shift for shift in shifts if shift.model == result.baseline]
    own.sort(key=lambda shift: shift.metric.name != result.gate.metric)
    if any(it.metric.name == result.gate.metric and not it.worse and it.stands(1) for it in own):
        return []
    return [
        shift.sentence(f"The baseline, {result.baseline},")
        for shift in own
        if shift.worse and shift.stands(1 if shift.metric.name == result.gate.metric else len(own))
    ][:1]


def _drops(shifts: list[Shift], this: Summary, last: Summary) -> list[str]:
    """The baseline spends half of the month's error rate, and the candidates share the rest."""
    drops = []
    unchanged = {(each.model, each.fingerprint) for each in last.standings}
    watched = {each.model for each in this.standings if (each.model, each.fingerprint) in unchanged}
    for shift in shifts:
        model = shift.model
        if shift.metric.name != this.metric or not shift.worse:
            continue
        if model == this.baseline:
            if shift.stands(NIGHTLY_LOOKS):
                drops.append(shift.sentence(f"The baseline, {model},"))
        elif model in watched and shift.stands(NIGHTLY_LOOKS * (len(this.standings) - 1)):
            drops.append(shift.sentence(f"The candidate {model}"))
    return drops


def _promoted(run: Summary | None) -> tuple[str, str] | None:
    winner = run.standing(run.model) if run and run.decision == "promote" else None
    return (winner.model, winner.fingerprint) if winner else None


def _trend(comparable: list[Summary], this: Summary) -> list[TrendPoint]:
    runs = [run for run in (*comparable, this) if run.metric == this.metric and not run.overridden]
    models = {each.model for each in this.standings}
    return [
        TrendPoint(run=run.id, started=run.started, **each.model_dump(exclude={"fingerprint"}))
        for run in runs[-TREND_RUNS:]
        for each in run.standings
        if each.model in models
    ]
