"""What differed between two runs: data, config or library versions."""

import json
from collections.abc import Iterator, Mapping

from pydantic import JsonValue

from heldout.tasks.result import Result

# These settings say when and where a run happens, and change none of its numbers.
WITHOUT_EFFECT = ("source", "schedule", "compute")
MOST_LISTED = 8


def what_differed(before: Result, now: Result) -> list[str]:
    sentences = [
        _data_change(split, getattr(before.rows, split), getattr(now.rows, split))
        for split in ("train", "test")
        if _fingerprint(before, split) != _fingerprint(now, split)
    ]
    added = [f"{name} is new" for name in now.features if name not in before.features]
    gone = [f"{name} is gone" for name in before.features if name not in now.features]
    settings = list(_changes(_settings(before), _settings(now)))
    fingerprints = {model.name: model.fingerprint for model in before.models}
    altered = [m for m in now.models if fingerprints.get(m.name) not in (None, m.fingerprint)]
    # A trained model's fingerprint covers its settings, its features and its own module.
    explained = settings or before.features != now.features
    changes = {
        "The features changed": added + gone,
        "The config changed": settings,
        "Model files changed": [model.name for model in altered if model.origin == "file"],
        "Models’ own code changed": [
            model.name for model in altered if model.origin == "trained" and not explained
        ],
        "Library versions changed": list(_changes(before.versions, now.versions)),
    }
    return sentences + [f"{what}: {_listed(items)}." for what, items in changes.items() if items]


def _data_change(split: str, before: int, now: int) -> str:
    if before == now:
        return f"The {split} data changed in content; it still has {now:,} rows."
    return f"The {split} data changed: {before:,} rows then, {now:,} now."


def _fingerprint(result: Result, split: str) -> str | None:
    return result.data[split].fingerprint if split in result.data else None


def _settings(result: Result) -> dict[str, JsonValue]:
    return {key: value for key, value in result.config.items() if key not in WITHOUT_EFFECT}


def _changes(
    before: Mapping[str, JsonValue], now: Mapping[str, JsonValue], prefix: str = ""
) -> Iterator[str]:
    for key in {**before, **now}:
        old, new, name = before.get(key), now.get(key), prefix + key
        if old == new:
            continue
        if isinstance(old, dict) and isinstance(new, dict):
            yield from _changes(old, new, f"{name}.")
        elif old is None:
            yield f"{name} was added" if isinstance(new, dict) else f"{name} is now {_shown(new)}"
        elif new is None:
            yield f"{name} was removed"
        else:
            yield f"{name} from {_shown(old)} to {_shown(new)}"


def _shown(value: JsonValue) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else f"{text[:59]}…"


def _listed(items: list[str]) -> str:
    more = len(items) - MOST_LISTED
    return "; ".join(items[:MOST_LISTED]) + (f"; and {more} more" if more > 0 else "")
