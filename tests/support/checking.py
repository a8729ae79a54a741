"""Small evaluations from real files, taken as far as their checks and verdict."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import polars as pl

from heldout.configs.reading import read_config
from heldout.tasks.checks.run import check_data, check_models
from heldout.tasks.data.load import load_splits
from heldout.tasks.judge.compare import compare_models
from heldout.tasks.judge.rules import plan_rules
from heldout.tasks.judge.verdict import reach_verdict
from heldout.tasks.models.plan import plan_models
from heldout.tasks.models.run import train_and_score
from heldout.tasks.result import Check, Verdict
from heldout.tasks.steps import Steps

LINEAR = '[models.linear]\nestimator = "linear"\n'


def stored(kind="probability", names=("old", "new")):
    return "".join(f'[models.{name}]\n{kind} = "{name}"\n' for name in names)


def sigmoid(values):
    return 1 / (1 + np.exp(-values))


def binary_rows(count, seed=0, shift=0.0):
    """Features x and z, the target y, and two calibrated models, of which `new` is better."""
    random = np.random.default_rng(seed)
    x, z = random.normal(size=(2, count))
    chance = sigmoid(x + z + shift)
    y = (random.random(count) < chance).astype(int)
    return pl.DataFrame({"x": x, "z": z, "y": y, "old": sigmoid(0.85 * (x + shift)), "new": chance})


@dataclass
class Checked:
    checks: list[Check]
    verdict: Verdict | None = None

    def __call__(self, code, model=None):
        [check] = [c for c in self.checks if (c.code, c.model) == (code, model)]
        return check

    def having(self, status):
        return {check.code for check in self.checks if check.status == status}


def prepare(folder, test, train, models, task, settings):
    for name, rows in (("train", train), ("test", test)):
        if rows is not None:
            pl.DataFrame(rows).write_parquet(folder / f"{name}.parquet")
            settings = {name: f"{name}.parquet", **settings}
    data = {"target": "y", "slices": [], **settings}
    lines = [f'task = "{task}"' if task else "", "[data]"]
    lines += [f"{key} = {json.dumps(value)}" for key, value in data.items()]
    (folder / "config.toml").write_text("\n".join([*lines, models]))
    return load(folder / "config.toml")


def load(path):
    config = read_config(path)
    return config, load_splits(config, datetime.now(UTC))


def before_training(folder, test, train=None, models=LINEAR, task=None, **data):
    return Checked(check_data(*prepare(folder, test, train, models, task, data)))


def checked(folder, test, train=None, models=None, task=None, **data):
    return run_through(folder, *prepare(folder, test, train, models or stored(), task, data))


def run_through(folder, config, splits):
    rules, checks = plan_rules(config, splits), check_data(config, splits)
    models = train_and_score(plan_models(config, splits), config, splits, folder, folder, Steps())
    compared = compare_models(splits, models, rules)
    checks += check_models(config, splits, models, rules, compared)
    json.dumps([check.model_dump() for check in checks], allow_nan=False)
    return Checked(checks, reach_verdict(compared, models, rules, checks))
