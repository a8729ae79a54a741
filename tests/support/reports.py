"""Real runs over seeded tables of stored predictions, for their reports."""

import json
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
from scipy.special import expit, softmax

from heldout.configs.reading import read_config
from heldout.flows.evaluate import evaluate
from heldout.tasks.result import RunRecord
from heldout.tasks.steps import Steps

quoted = json.dumps


def run(folder, columns, config, night=0, **record):
    """Evaluate `columns` as the test table. `config` continues the `[data]` table."""
    folder.mkdir(parents=True, exist_ok=True)
    pl.DataFrame(columns).write_parquet(folder / "test.parquet")
    path = folder / "nightly.toml"
    path.write_text(f'[data]\ntest = "test.parquet"\n{config}', encoding="utf-8")
    time = datetime(2026, 3, 1, 2, tzinfo=UTC) + timedelta(days=night)
    run = RunRecord(
        id=f"{time:%Y%m%d-%H%M%S}-0000abcd",
        started=time,
        scheduled=time,
        command="heldout run nightly.toml",
        **record,
    )
    return evaluate(read_config(path), run, folder / "reports", Steps())


def binary(names=("current", "challenger"), rows=4000, seed=0):
    """Columns and config for models that get better down the list, but worse in one region."""
    random = np.random.default_rng(seed)
    region = random.choice(["north", "south", "east", "west"], rows)
    signal = random.normal(-1.5, 2, rows)
    columns = {"y": random.random(rows) < expit(signal), "region": region}
    config = 'target = "y"\nslices = ["region"]\n'
    for index, name in enumerate(names):
        noise = np.where((region == "west") & (index > 0), 2.4, 1.6 - 1.4 * index / len(names))
        columns[f"p{index}"] = expit((signal + random.normal(0, noise)) / (1 + noise**2 / 5))
        config += f'[models.{quoted(name)}]\nprobability = "p{index}"\n'
    return columns, config


def multiclass(classes=("early", "on time", "late"), names=("current", "challenger"), rows=3000):
    random = np.random.default_rng(0)
    truth = random.integers(0, len(classes), rows)
    columns = {"y": np.array(classes)[truth], "region": random.choice(["north", "south"], rows)}
    config = 'target = "y"\nslices = ["region"]\n'
    ease = random.uniform(0.6, 1.4, len(classes))[truth] * np.log(len(classes) + 2)
    for index, name in enumerate(names):
        logits = random.normal(size=(rows, len(classes)))
        logits[np.arange(rows), truth] += ease * (0.8 + 0.3 * index / len(names))
        logits[np.arange(rows), (truth + 1) % len(classes)] += ease / 2
        columns |= {f"p{index}_{at}": p for at, p in enumerate(softmax(logits, axis=1).T)}
        stored = ", ".join(f'{quoted(label)} = "p{index}_{at}"' for at, label in enumerate(classes))
        config += f"[models.{quoted(name)}]\nprobability = {{ {stored} }}\n"
    return columns, config


def regression(names=("current", "challenger"), rows=3000):
    random = np.random.default_rng(0)
    signal = random.gamma(4, 10, rows)
    columns = {"y": signal + random.normal(0, 8, rows), "region": random.choice(["n", "s"], rows)}
    config = 'target = "y"\nslices = ["region"]\n'
    for index, name in enumerate(names):
        columns[f"p{index}"] = 0.9 * signal + random.normal(3, 10 - 8 * index / len(names), rows)
        config += f'[models.{quoted(name)}]\nprediction = "p{index}"\n'
    return columns, config
