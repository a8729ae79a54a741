"""A user's folder with small data and configs, and the `heldout` command run in it."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import psutil

COMMAND = str(Path(sys.executable).with_name("heldout"))
PATIENCE = 180

BETTER = '[models.old]\nprobability = "weak"\n[models.new]\nprobability = "strong"\n'
WORSE = '[models.old]\nprobability = "strong"\n[models.new]\nprobability = "weak"\n'


def own(estimator, name="own", signal=None):
    """The table of one of the models in `unruly_models`."""
    params = f"params = {{ signal = {json.dumps(str(signal))} }}\n" if signal else ""
    return f'[models.{name}]\nestimator = "unruly_models.{estimator}"\n{params}'


def rows(count, seed, strength=1.5):
    random = np.random.default_rng(seed)
    x = random.normal(size=count)
    return pl.DataFrame(
        {
            "x": x,
            "y": (random.random(count) < 1 / (1 + np.exp(-strength * x))).astype(int),
            "strong": 1 / (1 + np.exp(-1.5 * x)),
            "weak": 1 / (1 + np.exp(-0.4 * (x + random.normal(0, 1.3, count)))),
        }
    )


def until(condition, what, seconds=PATIENCE):
    """The first truthy value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return value


def waiting_processes(signal):
    """The run's process and its child, once a `Waiting` model has begun to train."""
    until(signal.exists, "the model to start training")
    return [psutil.Process(int(pid)) for pid in signal.read_text().split()]


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def until_gone(processes):
    until(lambda: all(map(is_gone, processes)), "the processes to end", 60)


class Project:
    def __init__(self, root):
        self.root, self.configs, self.out = root, root / "configs", root / "reports"
        self.configs.mkdir()
        rows(600, seed=1).write_parquet(self.configs / "train.parquet")
        rows(1000, seed=2).write_parquet(self.configs / "test.parquet")
        shutil.copy(Path(__file__).with_name("unruly_models.py"), self.configs)
        self.env = {name: value for name, value in os.environ.items() if "PREFECT" not in name}
        self.env["PREFECT_HOME"] = str(root / "prefect")

    def config(self, name, models=BETTER, *, test="test.parquet", **schedule):
        """Write a config. Unless told otherwise, its schedule is for a leap day."""
        train = 'train = "train.parquet"\n' if "estimator" in models else ""
        settings = {"cron": "0 0 29 2 *", **schedule}
        return self.write(
            name,
            f'[data]\n{train}test = "{test}"\ntarget = "y"\nfeatures = ["x"]\n{models}\n'
            + "[schedule]\n"
            + "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()),
        )

    def write(self, name, text):
        draft = self.configs / f".{name}"
        draft.write_text(text)
        return draft.replace(self.configs / f"{name}.toml")

    def start(self, *arguments, env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen(
            [COMMAND, *map(str, arguments)],
            cwd=self.root,
            env=self.env | (env or {}),
            text=True,
            start_new_session=True,
            **options,
        )

    def heldout(self, *arguments, **options):
        return finish(self.start(*arguments, **options))

    def runs(self, name):
        """The evaluation's run folders, each checked to be whole, in the order they started."""
        folders = list((self.out / name).glob("*"))
        for folder in folders:
            assert (folder / "report.html").read_text().rstrip().endswith("</html>")
            assert pl.read_parquet(folder / "predictions.parquet").height == 1000
        return sorted(folders, key=lambda folder: result_in(folder)["run"]["started"])

    def drafts(self):
        return list(self.out.glob(".heldout/drafts/*"))

    def index(self):
        return (self.out / "index.html").read_text()


def finish(process):
    try:
        stdout, stderr = process.communicate(timeout=PATIENCE)
    finally:
        process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def result_in(folder):
    return json.loads((folder / "result.json").read_text())
