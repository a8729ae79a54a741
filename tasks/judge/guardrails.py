"""Whether a candidate keeps each limit, on all test rows and on slices."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from math import inf, isnan
from typing import Literal

from heldout.metrics.comparison import Key
from heldout.metrics.estimate import Estimate
from heldout.tasks.judge.compare import Compared
from heldout.tasks.judge.gains import ends, gain, seeded_gain, sharper, shown_below
from heldout.tasks.judge.rules import Guardrail, Rules
from heldout.tasks.result import GuardrailRecord

Standing = Literal["holds", "broken", "unsettled"]
Side = Literal["tolerance", "min", "max"]


@dataclass(frozen=True)
class Held:
    """One limit of a guardrail, for one candidate."""

    key: Key
    side: Side
    limit: float
    rule: str
    status: Standing
    estimate: Estimate
    """The gain for a tolerance, and otherwise the candidate's own value."""
    confidence: float
    """That of the interval which decided the status."""
    broken: list[Key] = field(default_factory=list)
    unsettled: list[Key] = field(default_factory=list)
    lacks_slices: bool = False

    @property
    def is_broken(self) -> bool:
        return self.status == "broken" or bool(self.broken)

    def record(self) -> GuardrailRecord:
        return GuardrailRecord(
            model=self.key.model,
            rule=self.rule,
            status=self.status,
            broken_slices=list(map(slice_name, self.broken)),
            unsettled_slices=list(map(slice_name, self.unsettled)),
        )


def slice_name(key: Key) -> str:
    return f"{key.slice_column} = {key.slice_value}"


def _limits(rules: Rules) -> Iterator[tuple[Guardrail, Side, float]]:
    sides: tuple[Side, ...] = ("tolerance", "min", "max")
    for guardrail in rules.guardrails:
        for side in sides:
            if (limit := getattr(guardrail, side)) is not None:
                yield guardrail, side, limit


def guardrails_in_words(rules: Rules) -> list[str]:
    return [_in_words(rules, *limit) for limit in _limits(rules)]


def hold_guardrails(compared: Compared, model: str, rules: Rules) -> list[Held]:
    comparison = compared.comparison
    # A candidate needs every limit to hold, so only the number of candidates can flatter one.
    to_hold = sharper(rules.confidence, len(compared.candidates))
    held = []
    for guardrail, side, limit in _limits(rules):
        key = Key(model, guardrail.metric, guardrail.label)
        places = [place for place in comparison.sizes if place[0] and guardrail.covers(place[0])]
        looks = len(places) + comparison.passed_over * (guardrail.slices is True)
        to_break = sharper(rules.confidence, looks)
        slices = {
            row: _standing(compared, row, side, limit, to_hold, to_break)
            for row in (Key(*key[:3], *place) for place in places)
        }
        worst_first = sorted(slices, key=partial(_room, compared, side))
        status = _standing(compared, key, side, limit, to_hold, rules.confidence)
        lacks_slices = bool(guardrail.slices) and not places
        if lacks_slices and status == "holds":
            status = "unsettled"
        held.append(
            Held(
                key,
                side,
                limit,
                _in_words(rules, guardrail, side, limit),
                status,
                seeded_gain(compared, key) if side == "tolerance" else comparison.own[key],
                rules.confidence if status == "broken" else to_hold,
                [row for row in worst_first if slices[row] == "broken"],
                [row for row in worst_first if slices[row] == "unsettled"],
                lacks_slices,
            )
        )
    return held


def _room(compared: Compared, side: Side, key: Key) -> float:
    """The lower, the nearer to breaking. Lowest is a metric that only the candidate has lost."""
    comparison = compared.comparison
    own = comparison.own[key].value
    room = {"tolerance": gain(comparison, key).value, "min": own, "max": -own}[side]
    lost = isnan(own) and not isnan(comparison.own[key._replace(model=compared.baseline)].value)
    return -inf if lost else inf if isnan(room) else room


def _standing(
    compared: Compared, key: Key, side: Side, limit: float, to_hold: float, to_break: float
) -> Standing:
    if side == "tolerance":
        found = seeded_gain(compared, key)
        if shown_below(found, -limit, to_break):
            return "broken"
        return "holds" if ends(found, to_hold)[0] >= -limit else "unsettled"
    sure, wary = (
        compared.comparison.finding(key, paired=False, confidence=confidence)
        for confidence in (to_hold, to_break)
    )
    if wary.high < limit if side == "min" else wary.low > limit:
        return "broken"
    return "holds" if (sure.low >= limit if side == "min" else sure.high <= limit) else "unsettled"


def _in_words(rules: Rules, guardrail: Guardrail, side: Side, limit: float) -> str:
    subject = rules.find(guardrail.metric).label
    if guardrail.label is not None:
        subject += f" of class {guardrail.label}"
    if side != "tolerance":
        return f"{subject} at {'least' if side == 'min' else 'most'} {limit:g}"
    return f"{subject} no {f'more than {limit:g} ' if limit else ''}worse than the baseline’s"
