"""A plain script that fits and scores the models that heldout calls `linear` and `boosting`."""

import sys

import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

if __name__ == "__main__":
    train, test = (pl.read_parquet(path) for path in sys.argv[1:])
    known, unseen = (table.drop("y").to_numpy() for table in (train, test))
    for model in (
        make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        HistGradientBoostingClassifier(l2_regularization=1.0, random_state=0),
    ):
        model.fit(known, train["y"].to_numpy())
        print(roc_auc_score(test["y"], model.predict_proba(unseen)[:, 1]))
