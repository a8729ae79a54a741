"""Where each candidate stands against the gate."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, isnan, log10

import numpy as np

from heldout.metrics.comparison import Key
from heldout.metrics.estimate import Estimate
from heldout.metrics.regression import normal_quantile
from heldout.tasks.judge.compare import Compared
from heldout.tasks.judge.gains import ends, gain, seeded_gain, sharper, shown_above
from heldout.tasks.judge.guardrails import Held, hold_guardrails
from heldout.tasks.judge.rules import Rules
from heldout.tasks.result import Check

_POWER = normal_quantile(0.6)
"""The rows asked for settle the matter four times in five, if the truth is as measured."""


@dataclass(frozen=True)
class Standing:
    key: Key
    gain: Estimate
    seed_variance: float
    level: float
    """The confidence that the gain needs, given the number of candidates."""
    low: float
    high: float
    exceeds: bool
    falls_short: bool
    guardrails: list[Held]
    blocks: list[Check]

    @property
    def model(self) -> str:
        return self.key.model

    @property
    def passes(self) -> bool:
        kept = all(held.status == "holds" and not held.broken for held in self.guardrails)
        return self.exceeds and kept and not self.blocks

    @property
    def ruled_out(self) -> bool:
        return self.falls_short or any(held.is_broken for held in self.guardrails)

    @property
    def rank(self) -> tuple[bool, bool, float]:
        """Passing candidates first, then open ones, each by the lower bound of their gain."""
        return not self.passes, self.ruled_out, float("inf") if isnan(self.low) else -self.low


def standing_of(compared: Compared, model: str, rules: Rules, checks: Sequence[Check]) -> Standing:
    key = Key(model, rules.metric)
    found, level = seeded_gain(compared, key), sharper(rules.confidence, len(compared.candidates))
    low, high = np.clip(
        ends(found, level), *compared.comparison.range_of(key.metric, True)
    ).tolist()
    return Standing(
        key,
        found,
        float(found.spread - gain(compared.comparison, key).spread),
        level,
        low,
        high,
        exceeds=shown_above(found, rules.min_gain, level),
        # Keeping needs every candidate to fall short, so their number cannot flatter that.
        falls_short=ends(found, rules.confidence)[1] <= rules.min_gain,
        guardrails=hold_guardrails(compared, model, rules),
        blocks=[check for check in checks if check.status == "blocking" and check.model == model],
    )


def rows_needed(standing: Standing, rules: Rules, rows: int) -> int | None:
    """About how many test rows would settle an open candidate. None if no number would."""
    if any(held.lacks_slices for held in standing.guardrails):
        return None
    questions = []
    if not standing.exceeds:
        questions.append((standing.gain, rules.min_gain, standing.seed_variance))
    for held in standing.guardrails:
        if held.status == "unsettled":
            questions.append(
                (held.estimate, -held.limit if held.side == "tolerance" else held.limit, 0)
            )
    factors = []
    for estimate, margin, lasting in questions:
        reach = normal_quantile(standing.level) + _POWER
        room = ((estimate.value - margin) / reach) ** 2 - lasting
        if not room > 0 or isnan(estimate.spread):
            return None
        factors.append(max((estimate.spread - lasting) / room, 1.2))
    if not factors or max(factors) > 1e6:
        return None
    needed = rows * max(factors)
    unit: int = 10 ** max(floor(log10(needed)) - 1, 0)
    return ceil(needed / unit) * unit
