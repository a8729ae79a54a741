"""skore's comparison of two stored models, from Parquet to HTML, as a whole process."""

import io
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from skore import ComparisonReport, EstimatorReport


class Stored(ClassifierMixin, BaseEstimator):
    """skore takes estimators, so this one reads its answer off a column."""

    def __init__(self, column):
        self.column = column

    def fit(self, X, y):
        self.classes_ = np.array([0, 1])
        return self

    def predict_proba(self, X):
        chance = X[self.column].to_numpy()
        return np.column_stack((1 - chance, chance))

    def predict(self, X):
        return (X[self.column].to_numpy() >= 0.5).astype(int)


if __name__ == "__main__":
    matplotlib.use("agg")
    table = pd.read_parquet(sys.argv[1])
    test = {"X_test": table[["old", "new"]], "y_test": table["y"], "pos_label": 1}
    reports = {n: EstimatorReport(Stored(n).fit(None, None), **test) for n in ("old", "new")}
    shown = ComparisonReport(reports).metrics
    page = io.StringIO()
    page.write(shown.summarize().frame().to_html())
    for display in (shown.roc(), shown.precision_recall(), shown.confusion_matrix()):
        display.plot().savefig(page, format="svg")
    Path(sys.argv[2]).write_text(page.getvalue())
