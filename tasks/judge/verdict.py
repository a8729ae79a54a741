"""The decision: promote a candidate, keep the baseline, or say that the test cannot tell."""

from collections.abc import Sequence
from dataclasses import replace

from heldout.metrics.sample import Array
from heldout.tasks.data.splits import Splits
from heldout.tasks.judge import reasons
from heldout.tasks.judge.compare import Compared, compare_decisive, predictions_of
from heldout.tasks.judge.rules import Rules
from heldout.tasks.judge.standing import Standing, rows_needed, standing_of
from heldout.tasks.models.scored import Scored
from heldout.tasks.result import Check, Decision, ModelRecord, Verdict

_MOST_DESCRIBED = 4


def reach_verdict(
    compared: Compared, models: Sequence[Scored], rules: Rules, checks: Sequence[Check]
) -> Verdict | None:
    """None if the config has only one model."""
    failed = [model.record for model in models if model.prediction is None]
    if not compared.candidates and not failed:
        return None
    baseline = compared.baseline
    standings = [standing_of(compared, name, rules, checks) for name in compared.candidates]
    standings.sort(key=lambda standing: standing.rank)
    leader = standings[0] if standings else None
    blocks = [c for c in checks if c.status == "blocking" and c.model in (None, baseline)]

    decision: Decision = "inconclusive"
    if not blocks and leader and leader.passes:
        decision = "promote"
    elif not blocks and not failed and all(standing.ruled_out for standing in standings):
        decision = "keep"

    sentences = [_about_block(check) for check in blocks]
    sentences += [
        f"Any gain over {baseline} says little. {check.message} {check.advice}"
        for check in checks
        if (check.code, check.model, check.status) == ("worse-than-chance", baseline, "warning")
    ]
    sentences += _about_candidates(compared, standings, rules)
    sentences += [f"{record.name} failed to run: {record.error}" for record in failed]
    needed = None
    if decision == "inconclusive" and leader and not leader.ruled_out and not _settled(leader):
        rows = compared.comparison.sizes[None, None]
        needed = rows_needed(leader, rules, rows)
        sentences.append(reasons.about_settling(leader, rows, needed))
    return Verdict(
        decision=decision,
        model=leader.model if leader and decision == "promote" else baseline,
        summary=_summary(decision, baseline, standings, blocks, failed, rules),
        reasons=sentences,
        leader=leader.model if leader else None,
        rows_needed=needed,
        guardrails=[held.record() for standing in standings for held in standing.guardrails],
    )


def decision_on(
    rows: Array | None, splits: Splits, models: Sequence[Scored], rules: Rules
) -> Verdict | None:
    """The verdict on these test rows, or on all, with no checks, slices or seeds."""
    sample, predictions = splits.sample, predictions_of(models)
    if rows is not None:
        sample = sample.take(rows)
        predictions = {name: model.take(rows) for name, model in predictions.items()}
    overall = tuple(replace(guardrail, slices=False) for guardrail in rules.guardrails)
    comparison = compare_decisive(sample, predictions, rules)
    compared = Compared(comparison, predictions, comparison.baseline)
    return reach_verdict(compared, models, replace(rules, guardrails=overall), [])


def _settled(standing: Standing) -> bool:
    return standing.exceeds and all(held.status == "holds" for held in standing.guardrails)


def _about_block(check: Check) -> str:
    what = f"the promotion of {check.model}" if check.model else "any promotion"
    return f"The {check.code} check blocks {what}: {check.message} {check.advice}".strip()


def _about_candidates(compared: Compared, standings: list[Standing], rules: Rules) -> list[str]:
    sentences = []
    for place, standing in enumerate(standings[:_MOST_DESCRIBED]):
        sentences.append(reasons.about_gain(compared, standing, rules))
        for held in standing.guardrails:
            if held.is_broken or (
                not standing.ruled_out and (place == 0 or held.status != "holds")
            ):
                sentences += reasons.about_guardrail(compared, held)
        sentences += reasons.about_losses(compared, standing, rules)
        sentences += map(_about_block, standing.blocks)
    rest = standings[_MOST_DESCRIBED:]
    for words, names in (
        ("Also passing", [s.model for s in rest if s.passes]),
        ("Also unsettled or blocked", [s.model for s in rest if not (s.passes or s.ruled_out)]),
        ("Also ruled out", [s.model for s in rest if s.ruled_out]),
    ):
        if names:
            sentences.append(f"{words}: {reasons.listing(names)}.")
    return sentences


def _summary(
    decision: Decision,
    baseline: str,
    standings: list[Standing],
    blocks: list[Check],
    failed: list[ModelRecord],
    rules: Rules,
) -> str:
    label = reasons.in_sentence(rules.find(rules.metric).label)
    by = f" by more than {rules.min_gain:g}" if rules.min_gain > 0 else ""
    beats = f"beats {baseline} on {label}{by}"
    if rules.min_gain < 0:
        beats = f"is no more than {-rules.min_gain:g} worse than {baseline} on {label}"
    leader = standings[0] if standings else None
    if leader and decision == "promote":
        return f"Promote {leader.model}: it {beats}."
    if leader and decision == "keep":
        if not leader.falls_short:
            return f"Keep {baseline}: {leader.model} breaks a guardrail."
        if len(standings) > 1:
            guarded = "" if all(s.falls_short for s in standings) else " within the guardrails"
            return f"Keep {baseline}: no candidate beats it on {label}{by}{guarded}."
        return f"Keep {baseline}: {leader.model} does not beat it on {label}{by}."
    if blocks:
        codes = list(dict.fromkeys(check.code for check in blocks))
        checks = "checks block" if len(codes) > 1 else "check blocks"
        why = f"the {reasons.listing(codes)} {checks} a verdict"
    elif leader is None or leader.ruled_out:
        why = f"{reasons.listing([record.name for record in failed])} failed to run"
    elif leader.gain.undefined:
        why = f"{label} is undefined, because {leader.gain.undefined.rstrip('.')}"
    elif not leader.exceeds:
        why = f"these test rows do not show whether {leader.model} {beats}"
    elif leader.blocks:
        why = f"{leader.model} {beats}, but the {leader.blocks[0].code} check blocks it"
    else:
        why = f"{leader.model} {beats}, but is not shown to keep its guardrails"
    return f"Inconclusive, so {baseline} stays: {why}."
