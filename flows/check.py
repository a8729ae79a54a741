"""`heldout check`: hold a config against its data, and train nothing."""

from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from heldout.configs.reading import read_config
from heldout.metrics.sample import Sample
from heldout.tasks.checks.run import require_known_codes
from heldout.tasks.data.labels import list_labels
from heldout.tasks.data.load import form_splits
from heldout.tasks.judge.guardrails import guardrails_in_words
from heldout.tasks.judge.rules import plan_rules
from heldout.tasks.models.plan import plan_models


def check(config_path: Path) -> None:
    """Print what a run would do, or raise the `InputError` that it would be refused with."""
    config = read_config(Path(config_path))
    require_known_codes(config)
    splits = form_splits(config, datetime.now(ZoneInfo(config.schedule.timezone)))
    rules = plan_rules(config, splits)
    baseline, *candidates = (plan.record.name for plan in plan_models(config, splits))
    tables = {"train": splits.train, "test": splits.test}
    lines = [
        ("task", _describe_task(splits.sample, config.data.target)),
        *((name, f"{it.rows:,} rows of {it.location}") for name, it in tables.items() if it),
        ("set aside", splits.unlabelled and f"{splits.unlabelled:,} rows with no target"),
        ("set aside", splits.zero_weight and f"{splits.zero_weight:,} rows of weight 0"),
        ("features", f"{len(splits.features):,}: {list_labels(splits.features) or 'none'}"),
        *(("left out", f"{name!r}: {why}") for name, why in splits.left_out.items()),
        ("baseline", baseline),
        ("candidates", ", ".join(candidates) or "none, so there will be no verdict"),
        ("gate", f"{rules.metric}, at confidence {rules.confidence:g}"),
        *(("guardrail", rule) for rule in guardrails_in_words(rules)),
    ]
    print(f"{config_path} is ready to run.")
    print("\n".join(f"  {heading:<11}{text}" for heading, text in lines if text))


def _describe_task(sample: Sample, target: str) -> str:
    if sample.task == "binary":
        return f"binary, on {target!r}, with {list_labels(sample.classes[1:])} positive"
    if sample.task == "multiclass":
        return f"multiclass, on {target!r}, with {len(sample.classes):,} classes"
    return f"regression, on {target!r}"
