"""Estimators as users write them. Tests copy this file beside a config."""

import os
import signal
import time
from pathlib import Path

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

SHIFT = 0.0


class Labels:
    """A plain class, with no base class and only `predict`."""

    def fit(self, X, y):
        self.inner = LogisticRegression().fit(X, y)
        return self

    def predict(self, X):
        return self.inner.predict(X + SHIFT)


class Backwards(Labels):
    """Its classes are in descending order."""

    @property
    def classes_(self):
        return self.inner.classes_[::-1]

    def predict_proba(self, X):
        return self.inner.predict_proba(X + SHIFT)[:, ::-1]


class Noisy(Labels):
    def fit(self, X, y):
        X += np.random.normal(size=X.shape)  # noqa: NPY002
        return super().fit(X, y)


class ByName(Labels):
    def fit(self, X, y):
        return super().fit(X[["a", "b"]], y)

    def predict(self, X):
        return super().predict(X[["a", "b"]])


class Faulty(Backwards):
    def __init__(self, fault, api_key=""):
        self.fault, self.api_key = fault, api_key
        if fault == "build":
            raise RuntimeError("no licence")

    def fit(self, X, y):
        if self.fault == "fit":
            raise ValueError(f"{self.api_key} was refused by https://ann:hunter2@store.test/x")
        if self.fault == "exit":
            raise SystemExit(3)
        self.open_file = os.scandir() if self.fault == "save" else None
        return super().fit(X, y)

    def predict_proba(self, X):
        values = super().predict_proba(X)
        if self.fault == "test rows" and X.max() > 50:
            raise ZeroDivisionError("too large")
        wrong = {"nan": values * np.nan, "short": values[1:], "range": values * 3}
        return wrong.get(self.fault, values)


class Fatal(Backwards):
    """Kills the process that first fits it, and the one that first scores large values."""

    def __init__(self, marks, spare):
        self.marks, self.spare = marks, spare

    def die_once(self, stage):
        try:
            Path(self.marks, stage).touch(exist_ok=False)
        except FileExistsError:
            return
        if os.getpid() != self.spare:
            os.kill(os.getpid(), signal.SIGKILL)
            time.sleep(60)

    def fit(self, X, y):
        self.die_once("fit")
        return super().fit(X, y)

    def predict_proba(self, X):
        if X.max() > 50:
            self.die_once("score")
        return super().predict_proba(X)


def pipeline(C=1.0):
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["colour"]),
        (FunctionTransformer(lambda numbers: numbers * 2), ["a", "b"]),
    )
    return make_pipeline(columns, LogisticRegression(C=C))


def double(numbers):
    return numbers * 2


def searched():
    """Starts processes of its own, which must import this module too."""
    steps = make_pipeline(FunctionTransformer(double), LogisticRegression())
    return GridSearchCV(steps, {"logisticregression__C": [1]}, cv=2, n_jobs=2)


def scaled():
    return make_pipeline(StandardScaler(), LogisticRegression())
