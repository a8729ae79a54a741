"""The models of a run, with everything checked that can be before training."""

import itertools
import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import JsonValue

from heldout.configs.errors import InputError, suggest
from heldout.configs.models import Aim, Model
from heldout.configs.schema import Config
from heldout.tasks.data.splits import Splits
from heldout.tasks.models.cluster import check_cluster_support
from heldout.tasks.models.failure import BaselineError, ModelError
from heldout.tasks.models.fitted import locate, open_fitted
from heldout.tasks.models.imports import own_sources
from heldout.tasks.models.learner import Learner, plan_learner
from heldout.tasks.models.libraries import shorten_spinning
from heldout.tasks.models.reuse import digest, file_digest
from heldout.tasks.models.saved import SavedModel
from heldout.tasks.models.stored import Stored, plan_stored
from heldout.tasks.models.tuning import describe, tuning_rows
from heldout.tasks.result import ModelRecord
from heldout.tasks.secrets import mask, mask_text

MOST_MODELS = 200


@dataclass(frozen=True)
class Plan:
    record: ModelRecord
    """All that is known before training."""
    model: Learner | SavedModel | Stored | ModelError
    """An error if a candidate's own code raised while it was being built."""

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def columns(self) -> tuple[str, ...]:
        """What an estimator or a fitted file is given."""
        if isinstance(self.model, SavedModel):
            return self.model.encoder.recipe.columns
        return self.model.recipe.columns if isinstance(self.model, Learner) else ()

    @property
    def may_use_own_code(self) -> bool:
        model = self.model
        return model.is_own_code if isinstance(model, Learner) else isinstance(model, SavedModel)


def plan_models(config: Config, splits: Splits) -> list[Plan]:
    """One plan for each model and each combination of a grid, the baseline first."""
    count = sum(math.prod(map(len, spec.grid.values())) for spec in config.models.values())
    if count > MOST_MODELS:
        raise InputError(
            f"{config.source}: the models and their grids make {count:,} models, and the limit is "
            f"{MOST_MODELS}. Use smaller grids."
        )
    shorten_spinning()
    if config.compute.cluster:
        check_cluster_support()
    models: dict[str, tuple[str, Model]] = {}
    for key, given in config.models.items():
        for name, spec in _expand(key, given):
            taken = name in models or (name != key and name in config.models)
            models[f"{name} #{len(models) + 1}" if taken else name] = key, spec
    named = (name for name, (key, _) in models.items() if config.baseline in (name, key))
    if (baseline := next(named, None)) is None:
        raise InputError(
            f"{config.source}: baseline: there is no model {config.baseline!r}. "
            + suggest(config.baseline, models)
        )
    plans: list[Plan] = []
    for name in sorted(models, key=lambda name: name != baseline):
        key, spec = models[name]
        with naming(config, key):
            plans.append(_plan(name, spec, len(plans), config, splits))
    if isinstance(plans[0].model, ModelError):
        raise BaselineError(plans[0].name, plans[0].model)
    return plans


@contextmanager
def naming(config: Config, model: str) -> Iterator[None]:
    """Say which file and model an `InputError` is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{config.source}: [models.{model}]: {error}") from None


def _expand(name: str, spec: Model) -> Iterator[tuple[str, Model]]:
    for values in itertools.product(*spec.grid.values()):
        chosen = dict(zip(spec.grid, values, strict=True))
        words = ", ".join(f"{key}={_word(key, value)}" for key, value in chosen.items())
        expanded = spec.model_copy(update={"params": spec.params | chosen, "grid": {}})
        yield f"{name}[{words}]" if chosen else name, expanded


def _word(key: str, value: JsonValue) -> str:
    shown = _masked({key: value})[key]
    return shown if isinstance(shown, str) else json.dumps(shown, ensure_ascii=False)


def _masked(params: dict[str, JsonValue]) -> dict[str, JsonValue]:
    masked = mask(params)
    assert isinstance(masked, dict)
    return masked


def _plan(name: str, spec: Model, position: int, config: Config, splits: Splits) -> Plan:
    if spec.threshold is not None and splits.sample.task != "binary":
        raise InputError(f"threshold is for binary tasks, and this is {splits.sample.task}.")
    # What defines the model apart from its data. Secrets stay out: a short one could be guessed.
    identity = [mask(spec.model_dump(mode="json"))]
    model: Learner | SavedModel | Stored | ModelError
    tuned_on = "the train table’s stored predictions"
    if spec.columns:
        if config.data.target in spec.columns:
            raise InputError(f"{config.data.target!r} is the target, not a prediction of it.")
        model = plan_stored(spec, splits)
        record = ModelRecord(name=name, origin="stored", source=", ".join(spec.columns))
    elif spec.file:
        file = locate(spec, config)
        model = open_fitted(file, spec, config, splits)
        record = ModelRecord(name=name, origin="file", source=mask_text(spec.file))
        identity.append(file_digest(file))
    else:
        model = _plan_training(spec, config, splits)
        tuned_on = "a fifth of the training rows, which the model was not fitted on"
        record = ModelRecord(
            name=name,
            origin="trained",
            source=str(spec.estimator),
            params=_masked(spec.params),
            repeats=spec.repeats,
        )
        module = re.split("[.:]", record.source)[0]
        code = sorted(it for at, it in own_sources().items() if Path(at.parts[0]).stem == module)
        identity += [config.seed, list(splits.features), repr(code)]

    has_probabilities = not isinstance(model, ModelError) and model.kind == "probability"
    if has_probabilities and isinstance(spec.threshold, float) and not 0 <= spec.threshold <= 1:
        raise InputError(f"threshold is {spec.threshold:g}, but probabilities lie from 0 to 1.")
    slug = re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-")[:80]
    known = {
        "file": None if spec.columns else f"models/{position + 1}-{slug or 'model'}.joblib",
        "fingerprint": digest(identity)[:16],
    }
    rule = describe(spec.threshold, tuned_on) if isinstance(spec.threshold, Aim) else {}
    return Plan(record.model_copy(update=known | rule), model)


def _plan_training(spec: Model, config: Config, splits: Splits) -> Learner | ModelError:
    if splits.train_sample is None:
        raise InputError("an estimator needs rows to train on. Add train to [data].")
    for column in spec.features or ():
        if column not in splits.features:
            raise InputError(
                f"{column!r} is not one of the features of [data]. "
                + suggest(column, splits.features)
            )
    if isinstance(spec.threshold, Aim):
        tuning_rows(splits.train_sample, config.seed)
    try:
        columns = tuple(dict.fromkeys(spec.features or splits.features))
        return plan_learner(spec, columns, config, splits)
    except ModelError as error:
        return error
