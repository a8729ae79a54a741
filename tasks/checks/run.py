"""The list of checks, and running it."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from heldout.configs.errors import InputError, suggest
from heldout.configs.schema import Config
from heldout.tasks.checks import (
    calibration,
    clipped_log_loss,
    correlated_rows,
    drift,
    duplicate_rows,
    imbalance,
    missed_aim,
    no_skill,
    numbers_as_text,
    overfit,
    overlap,
    small_sample,
    target_leak,
    time_order,
    unseen_class,
    unstable_interval,
    worse_than_chance,
)
from heldout.tasks.checks.outcome import Outcome
from heldout.tasks.checks.subjects import Inputs, Run
from heldout.tasks.data.splits import Splits
from heldout.tasks.judge.compare import Compared
from heldout.tasks.judge.rules import Rules
from heldout.tasks.models.scored import Scored
from heldout.tasks.result import Check

Subject = TypeVar("Subject")

BEFORE_TRAINING: dict[str, Callable[[Inputs], list[Outcome]]] = {
    "target-leak": target_leak.check,
    "time-order": time_order.check,
    "drift": drift.check,
    "numbers-as-text": numbers_as_text.check,
    "imbalance": imbalance.check,
}
AFTER_COMPARING: dict[str, Callable[[Run], list[Outcome]]] = {
    "overlap": overlap.check,
    "duplicate-rows": duplicate_rows.check,
    "small-sample": small_sample.check,
    "correlated-rows": correlated_rows.check,
    "unseen-class": unseen_class.check,
    "unstable-interval": unstable_interval.check,
    "no-skill": no_skill.check,
    "worse-than-chance": worse_than_chance.check,
    "overfit": overfit.check,
    "missed-aim": missed_aim.check,
    "calibration": calibration.check,
    "clipped-log-loss": clipped_log_loss.check,
}
CODES = (*BEFORE_TRAINING, *AFTER_COMPARING, "reused-test-set")
"""The last is found from earlier runs, by `tasks.store.reuse`."""


def require_known_codes(config: Config) -> None:
    for code in config.gate.accept:
        if code not in CODES:
            raise InputError(f"gate.accept: there is no check {code!r}. {suggest(code, CODES)}")


def check_data(config: Config, splits: Splits) -> list[Check]:
    require_known_codes(config)
    return _run(BEFORE_TRAINING, Inputs(config, splits), config)


def check_models(
    config: Config, splits: Splits, models: Sequence[Scored], rules: Rules, compared: Compared
) -> list[Check]:
    return _run(AFTER_COMPARING, Run(config, splits, models, rules, compared), config)


def _run(
    checks: Mapping[str, Callable[[Subject], list[Outcome]]], subject: Subject, config: Config
) -> list[Check]:
    return [
        _record(code, outcome, config)
        for code, check in checks.items()
        for outcome in check(subject)
    ]


def _record(code: str, outcome: Outcome, config: Config) -> Check:
    accepted = outcome.status == "blocking" and code in config.gate.accept
    return Check(
        code=code,
        status="warning" if accepted else outcome.status,
        model=outcome.model,
        message=outcome.message,
        advice=outcome.advice,
        evidence=outcome.evidence,
        accepted=accepted,
    )
