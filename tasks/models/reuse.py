"""Taking a model from an earlier run when training it again would give the same one.

The earlier run folders are the cache, so it needs no upkeep and ends where their retention does.
"""

import hashlib
import json
import os
import pickle
import shutil
import sys
from dataclasses import replace
from functools import cache
from importlib import import_module, metadata
from pathlib import Path

from heldout.configs.schema import Config
from heldout.metrics import sample
from heldout.tasks.data import table
from heldout.tasks.data.splits import Splits
from heldout.tasks.models.imports import is_installed
from heldout.tasks.models.training import Fit, Job

RUNS_SEARCHED = 30

_FITS = Path("models", "fits")
_DISTRIBUTIONS = ("numpy", "scipy", "scikit-learn", "polars", "pyarrow", "cloudpickle")


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=repr).encode()).hexdigest()


def file_digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


class EarlierRuns:
    def __init__(self, config: Config, splits: Splits, out: Path, draft: Path) -> None:
        assert splits.train is not None
        self.draft = draft
        self.runs = sorted((out / config.name).glob("*/"), reverse=True)[:RUNS_SEARCHED]
        roles = config.data.target, config.data.weight, config.data.group, config.data.id
        train, test = splits.train, splits.sample
        self.data = [train.fingerprint, list(train.schema.items()), roles, test.task, test.classes]

    def find(self, job: Job) -> Fit | None:
        """Put the earlier model at the job's file, if there is one and it is undamaged."""
        if (key := self._key(job)) is None:
            return None
        for run in self.runs:
            try:
                name, content, fit = pickle.loads((run / _FITS / key).read_bytes())
                if file_digest(run / "models" / name) != content:
                    continue
                job.file.parent.mkdir(exist_ok=True)
                _link(run / "models" / name, job.file)
            except (OSError, pickle.UnpicklingError, EOFError):
                continue
            self._note(key, job, content, fit)
            reused: Fit = replace(fit, reused=True)
            return reused
        return None

    def remember(self, job: Job, fit: Fit) -> None:
        if key := self._key(job):
            self._note(key, job, file_digest(job.file), fit)

    def _note(self, key: str, job: Job, content: str, fit: Fit) -> None:
        (self.draft / _FITS).mkdir(exist_ok=True)
        (self.draft / _FITS / key).write_bytes(pickle.dumps((job.file.name, content, fit)))

    def _key(self, job: Job) -> str | None:
        """None where the code could have changed without its version changing."""
        library = job.learner.library
        if job.learner.is_own_code or not is_installed("sklearn"):
            return None
        settings = repr(replace(job.learner, folder=Path()))
        return digest([self.data, settings, job.repeat, _versions(library), _own_code()])


def _link(earlier: Path, file: Path) -> None:
    try:
        os.link(earlier, file)
    except OSError:
        shutil.copyfile(earlier, file)


@cache
def _versions(library: str) -> list[str]:
    return [sys.version, import_module(library).__version__, *map(metadata.version, _DISTRIBUTIONS)]


@cache
def _own_code() -> list[str]:
    """heldout's version says too little in a checkout."""
    folders = (Path(str(file)).parent for file in (__file__, table.__file__, sample.__file__))
    return [file_digest(file) for folder in folders for file in sorted(folder.glob("*.py"))]
