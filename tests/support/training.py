"""Small tables, and the steps of a run up to scoring."""

from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl

from heldout.configs.reading import read_config
from heldout.configs.schema import Config
from heldout.tasks.data.load import load_splits
from heldout.tasks.data.splits import Splits
from heldout.tasks.models.plan import plan_models
from heldout.tasks.models.run import train_and_score
from heldout.tasks.steps import Steps

_run_numbers = count()


def customers(rows, seed, task="binary"):
    """Two numbers and a category, which all say something of the target `y`."""
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, rows))
    colour = random.choice(["blue", "green", "red"], rows)
    value = 1.5 * a - b + 1.5 * (colour == "red") + random.normal(size=rows)
    targets = {
        "binary": (value > 0.5).astype(int),
        "multiclass": np.array(["low", "mid", "high"])[np.digitize(value, [-0.5, 1.5])],
        "regression": value,
    }
    return pl.DataFrame({"a": a, "b": b, "colour": colour, "y": targets[task]})


def write_config(folder, models, *, train=None, test=None, task="binary", top="", data=""):
    """A config and its tables. `train=False` leaves that table out."""
    folder.mkdir(parents=True, exist_ok=True)
    tables = {
        "train": customers(400, 1, task) if train is None else train,
        "test": customers(200, 2, task) if test is None else test,
    }
    lines = [top, "[data]", data, "" if "target" in data else 'target = "y"']
    for split, table in tables.items():
        if isinstance(table, Path):
            lines.append(f'{split} = "{table}"')
        elif table is not False:
            table.write_parquet(folder / f"{split}.parquet")
            lines.append(f'{split} = "{split}.parquet"')
    (folder / "job.toml").write_text("\n".join([*lines, models]), encoding="utf-8")
    return folder / "job.toml"


@dataclass
class Run:
    config: Config
    splits: Splits
    models: dict
    folder: Path
    steps: Steps

    def values(self, name):
        assert self.models[name].record.error is None
        return self.models[name].prediction.values

    def accuracy(self, name):
        assert self.models[name].record.error is None
        return np.mean(self.models[name].prediction.labels == self.splits.sample.truth)

    def r2(self, name):
        truth = self.splits.sample.truth
        return 1 - np.mean((self.values(name) - truth) ** 2) / truth.var()


def load(path):
    config = read_config(path)
    return config, load_splits(config, datetime(2026, 1, 1, tzinfo=UTC))


def run_config(path, steps=None):
    config, splits = load(path)
    plans = plan_models(config, splits)
    out = path.parent / "reports"
    folder = out / config.name / f"{next(_run_numbers):06}"
    folder.mkdir(parents=True)
    steps = steps or Steps()
    models = train_and_score(plans, config, splits, folder, out, steps)
    return Run(config, splits, {model.record.name: model for model in models}, folder, steps)


def run_models(folder, models, **options):
    return run_config(write_config(folder, models, **options))


def estimators(**paths):
    return "".join(f'[models.{name}]\nestimator = "{path}"\n' for name, path in paths.items())


BUILT_INS = estimators(constant="constant", linear="linear", forest="forest", boosting="boosting")


def add_own_models(folder, shift=0.0):
    """Put a module called `mine` beside the config."""
    folder.mkdir(parents=True, exist_ok=True)
    source = Path(__file__).with_name("own_models.py").read_text()
    (folder / "mine.py").write_text(source.replace("SHIFT = 0.0", f"SHIFT = {shift}"))
