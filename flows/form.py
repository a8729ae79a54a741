"""The run form: what a person may change for one run. No field takes code or a path."""

from dataclasses import dataclass

from pydantic import JsonValue

from heldout.configs.errors import InputError, suggest
from heldout.configs.schema import Config

LARGEST_SEED = 2**31 - 1
LONGEST_NOTE = 500


@dataclass(frozen=True)
class Form:
    candidates: tuple[str, ...] = ()
    threshold: float | None = None
    seed: int | None = None
    note: str = ""

    def apply(self, config: Config) -> tuple[Config, dict[str, JsonValue]]:
        """The config as the form changes it, and the fields that made a difference."""
        overrides: dict[str, JsonValue] = {}
        offered = candidates_of(config)
        for name in self.candidates:
            if name not in config.models:
                raise InputError(f"No candidate is named {name!r}. {suggest(name, offered)}")
        dropped = set(offered) - set(self.candidates) if self.candidates else set()
        models = {name: model for name, model in config.models.items() if name not in dropped}
        if dropped:
            overrides["candidates"] = [name for name in offered if name in models]
        if self.threshold is not None:
            for name, model in models.items():
                if not model.prediction and model.threshold != self.threshold:
                    models[name] = model.model_copy(update={"threshold": self.threshold})
                    overrides["threshold"] = self.threshold
        seed = config.seed if self.seed is None else self.seed
        if seed != config.seed:
            overrides["seed"] = seed
        return config.model_copy(update={"models": models, "seed": seed}), overrides


def candidates_of(config: Config) -> list[str]:
    """The models that a run can do without: all but the baseline, or the grid that holds it."""
    baseline = config.baseline
    return [
        name for name in config.models if name != baseline and not baseline.startswith(f"{name}[")
    ]


def form_schema(config: Config) -> dict[str, JsonValue]:
    """The form as Prefect's UI draws it. An empty field keeps what the config says."""
    fields: dict[str, dict[str, JsonValue]] = {}
    if candidates := candidates_of(config):
        fields["candidates"] = {
            "type": "array",
            "items": {"type": "string", "enum": [*candidates]},
            "description": "The candidates to compare with the baseline. Empty means all.",
        }
    if config.task in (None, "binary"):
        fields["threshold"] = {
            "type": "number",
            "description": "For two classes: the score from which every model says positive.",
        }
    fields["seed"] = {
        "type": "integer",
        "minimum": 0,
        "maximum": LARGEST_SEED,
        "description": "Seeds the models. Empty keeps the config's seed.",
    }
    fields["note"] = {
        "type": "string",
        "maxLength": LONGEST_NOTE,
        "description": "Why you are making this run. Shown in the report and the index.",
    }
    return {
        "title": "Parameters",
        "type": "object",
        "additionalProperties": False,
        "properties": {
            name: {"title": name.capitalize(), "position": position, **field}
            for position, (name, field) in enumerate(fields.items())
        },
    }
