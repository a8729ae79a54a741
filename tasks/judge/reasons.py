"""A verdict's reasons, in plain sentences."""

from collections.abc import Iterator, Sequence
from math import isnan
from typing import NamedTuple

import numpy as np

from heldout.metrics.comparison import Comparison, Key
from heldout.metrics.estimate import IDENTICAL
from heldout.tasks.judge.compare import Compared
from heldout.tasks.judge.gains import ends, gain, outcomes, seeded_gain
from heldout.tasks.judge.guardrails import Held, slice_name
from heldout.tasks.judge.rules import Rules
from heldout.tasks.judge.standing import Standing
from heldout.tasks.report.numbers import interval_text, number, value_text

_MOST_NAMED = 4
_GOOD_WAY = {"higher": "", "lower": " (lower is better)", "zero": " (nearer 0 is better)"}
_MISTAKES = {"recall": ("fnr", "false negatives"), "fpr": ("fpr", "false positives")}


class _Range(NamedTuple):
    value: float | None
    low: float | None
    high: float | None


def _range(value: float, low: float, high: float) -> _Range:
    return _Range(*(None if isnan(end) else end for end in (value, low, high)))


def listing(names: Sequence[str]) -> str:
    shown = list(names[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        shown.append(f"{len(names) - _MOST_NAMED:,} more")
    return " and ".join(filter(None, (", ".join(shown[:-1]), shown[-1])))


def in_sentence(label: str) -> str:
    """A metric's label without its capital, unless that belongs to a name or an acronym."""
    word = label.split()[0].rstrip(",")
    ordinary = word[1:].replace("-", "").isalpha() and word[1:].islower()
    return label.lower() if ordinary and word not in ("Brier", "Matthews", "F-beta") else label


def _against_baseline(comparison: Comparison, key: Key) -> str:
    """Both models' values, with the digits that their difference has."""
    gap = comparison.finding(key, paired=True)
    margin = None if isnan(gap.low) else (gap.high - gap.low) / 2
    own, base = (
        number(comparison.own[row].value, margin)
        for row in (key, key._replace(model=comparison.baseline))
    )
    return f"{own} against {base}"


def about_gain(compared: Compared, standing: Standing, rules: Rules) -> str:
    model, base, found = standing.model, compared.baseline, standing.gain
    label = in_sentence(rules.find(rules.metric).label)
    if isnan(found.value):
        return f"{model} cannot be judged: {label} is undefined, because {found.undefined}."
    if found is IDENTICAL:
        return f"{model} gains exactly 0 in {label}: for this metric it is the same as {base}."
    values = (
        f"{model} has {label} {_against_baseline(compared.comparison, standing.key)} for {base}"
    )
    if isnan(standing.low):
        return f"{values}, but there are too few rows to put an interval on the difference."
    measured = _range(found.value, standing.low, standing.high)
    allowing = _allowing(compared, standing.key, standing.level)
    way = _GOOD_WAY[rules.find(rules.metric).direction]
    needed = f"the {rules.min_gain:g} required" if rules.min_gain else "0"
    if standing.exceeds:
        finding = f"That is shown to exceed {needed}."
    elif standing.high < 0:
        finding = "It is shown to be worse."
    elif standing.falls_short:
        finding = f"On its own interval, that is shown not to exceed {needed}."
        finding = finding if standing.high > rules.min_gain else f"That does not exceed {needed}."
    elif standing.low > rules.min_gain:
        finding = "So few rows disagree that an exact test cannot rule out chance."
    else:
        finding = f"The true gain could be above or below {needed}."
    return (
        f"{values}{way}: a gain of {value_text(measured, signed=True)} "
        f"({rules.confidence * 100:g}% interval {interval_text(measured, signed=True)}{allowing}). "
        f"{finding}"
    )


def about_guardrail(compared: Compared, held: Held) -> Iterator[str]:
    comparison, paired = compared.comparison, held.side == "tolerance"
    model, rule = held.key.model, f"the guardrail “{held.rule}”"

    def figures(key: Key) -> str:
        if why := (comparison.paired if paired else comparison.own)[key].undefined:
            return f"undefined: {why}"
        if paired:
            return _against_baseline(comparison, key)
        own = comparison.finding(key, paired=False)
        return value_text(_range(own.value, own.low, own.high))

    if isnan(held.estimate.value):
        yield f"{model} cannot pass {rule}: it is undefined, because {held.estimate.undefined}."
    elif held.lacks_slices and held.status != "broken":
        yield f"{model} cannot pass {rule}: it is to hold on slices, and no feature gave any."
    elif held.status != "holds":
        decided = np.clip(
            ends(held.estimate, held.confidence), *comparison.range_of(held.key.metric, paired)
        )
        span = interval_text(_range(held.estimate.value, *decided.tolist()), signed=paired)
        allowing = _allowing(compared, held.key, held.confidence, seeds=paired)
        span = f"{'gain' if paired else 'interval'} {span}{allowing}" if span else "no interval"
        verb = "breaks" if held.status == "broken" else "is not yet shown to keep"
        yield f"{model} {verb} {rule}: {figures(held.key)} ({span})."

    def places(keys: list[Key]) -> str:
        sizes = comparison.sizes
        return listing([f"{slice_name(k)} ({figures(k)}; {sizes[k[3:]]:,} rows)" for k in keys])

    if held.broken:
        yield f"{model} breaks {rule} where {places(held.broken)}."
    elif held.status == "holds" and held.unsettled:
        yield (
            f"{model} keeps {rule}, and no slice is shown to break it. "
            f"Still unsettled, the worst first: {places(held.unsettled)}."
        )
    elif held.status == "holds":
        yield f"{model} keeps {rule}."


def _allowing(compared: Compared, key: Key, confidence: float, *, seeds: bool = True) -> str:
    """Why an interval that decides is wider than the one in the tables."""
    comparison, allowances = compared.comparison, []
    if len(compared.candidates) > 1 and confidence > comparison.confidence:
        allowances.append(f"{len(compared.candidates)} candidates")
    if seeds and seeded_gain(compared, key).spread > gain(comparison, key).spread:
        allowances.append("the spread between seeds")
    return f", allowing for {listing(allowances)}" if allowances else ""


def about_losses(compared: Compared, standing: Standing, rules: Rules) -> Iterator[str]:
    """Where a candidate that gains on the gate's metric is shown worse, guardrail or not."""
    comparison, model = compared.comparison, standing.model
    if not standing.gain.value > 0:
        return
    headlines = [m for m in comparison.catalogue if comparison.task in m.headline]
    keys = [Key(model, metric.name) for metric in headlines if metric.name != rules.metric]
    losses = []
    for key in _worse(compared, keys):
        figures = _against_baseline(comparison, key)
        if comparison.task == "binary" and key.metric in _MISTAKES:
            rate, mistakes = _MISTAKES[key.metric]
            own, base = (
                comparison.own[Key(name, rate)].value for name in (model, compared.baseline)
            )
            figures += f", with {own / base:.2f} times the {mistakes}" if base else ""
        name = in_sentence(comparison.records[key.metric].label)
        losses.append(f"{name} ({figures})")
    if losses:
        yield f"But {model} is shown worse on {'; '.join(losses)}."

    on_slices = [Key(model, rules.metric, None, *place) for place in comparison.sizes if place[0]]
    if flagged := _worse(compared, on_slices):
        places = [f"{slice_name(key)} ({_against_baseline(comparison, key)})" for key in flagged]
        label = in_sentence(rules.find(rules.metric).label)
        yield f"{model} is shown worse on {label} where {listing(places)}."


def _worse(compared: Compared, keys: list[Key]) -> list[Key]:
    found = zip(keys, outcomes(compared, keys), strict=True)
    return [key for key, outcome in found if outcome == "worse"]


def about_settling(standing: Standing, rows: int, needed: int | None) -> str:
    if needed is not None:
        return (
            f"About {needed:,} test rows, against {rows:,} now, would probably settle it for "
            f"{standing.model}, if its results stay as measured."
        )
    if isnan(standing.gain.value) or any(isnan(h.estimate.value) for h in standing.guardrails):
        return "To settle it, gate on metrics that are defined for both models on these test rows."
    if any(held.lacks_slices for held in standing.guardrails):
        return "To settle it, name columns in data.slices, or take slices off the guardrail."
    if isnan(standing.low):
        return "To settle it, add test rows, above all of the rarest class."
    if standing.seed_variance > 0:
        return (
            "More test rows alone would not settle it, because results vary so much between "
            "seeds. Make training steadier, or add repeats."
        )
    return (
        f"{standing.model} is so near the limit that no likely number of test rows would settle "
        "it. Set min_gain or the guardrail to the smallest change that matters to you."
    )
