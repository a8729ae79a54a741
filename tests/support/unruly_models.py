"""A user's estimators that misbehave. Tests copy this file beside their configs."""

import ctypes
import os
import subprocess
import time
from pathlib import Path

import numpy as np


class Plain:
    """Ranks rows by their first feature."""

    def __init__(self, signal=None):
        self.signal = signal

    def fit(self, features, target):
        self.classes_ = np.unique(target)
        self.misbehave()
        return self

    def predict_proba(self, features):
        positive = 1 / (1 + np.exp(-np.asarray(features)[:, 0]))
        return np.column_stack([1 - positive, positive])

    def predict(self, features):
        return self.classes_[self.predict_proba(features).argmax(axis=1)]

    def misbehave(self):
        pass


class Noisy(Plain):
    def misbehave(self):
        print("noise from Python")
        ctypes.CDLL(None).puts(b"noise from C")


class Raising(Plain):
    def misbehave(self):
        raise ValueError("the gradient exploded")


class Waiting(Plain):
    """Starts a child process, writes both ids to the `signal` file, and waits until it is gone."""

    def misbehave(self):
        child = subprocess.Popen(["sleep", "300"])
        signal = Path(self.signal)
        signal.with_suffix(".draft").write_text(f"{os.getpid()} {child.pid}")
        signal.with_suffix(".draft").rename(signal)
        while signal.exists():
            time.sleep(0.05)
        child.kill()
        child.wait()


class Frozen(Plain):
    """Hangs in native code, holding the interpreter's lock."""

    def misbehave(self):
        ctypes.PyDLL(None).sleep(300)


class Flaky(Plain):
    """Makes the next read of a table fail, as a dropped connection would."""

    def __init__(self, signal=None):
        from heldout.tasks.data.table import Table

        self.signal = signal
        if not Path(signal).exists():
            Path(signal).touch()
            originals = {name: getattr(Table, name) for name in ("read", "batches")}

            def fail_once(*arguments, **options):
                for name, method in originals.items():
                    setattr(Table, name, method)
                raise ConnectionResetError("the connection was dropped")

            for name in originals:
                setattr(Table, name, fail_once)
