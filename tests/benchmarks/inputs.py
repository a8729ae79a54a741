"""Seeded inputs for the benchmarks."""

import numpy as np
from scipy.special import expit, softmax


def binary(rows, models=2, prevalence=0.3, seed=0):
    random = np.random.default_rng(seed)
    truth = (random.random(rows) < prevalence).astype(np.int64)
    shared = random.normal(size=rows)
    skills = np.linspace(1, 1.2, models)
    return truth, *(
        expit(s * truth - 1.2 + 0.8 * shared + 0.6 * random.normal(size=rows)) for s in skills
    )


def multiclass(rows, classes, models=2):
    random = np.random.default_rng(0)
    truth, found = random.integers(classes, size=rows), []
    for skill in np.linspace(2, 2.2, models):
        margins = random.normal(size=(rows, classes))
        margins[np.arange(rows), truth] += skill
        found.append(softmax(margins, axis=1))
    return truth, *found


def regression(rows, models=2):
    random = np.random.default_rng(0)
    truth = random.normal(50, 8, rows)
    return truth, *(truth + random.normal(0, sd, rows) for sd in np.linspace(4, 3.8, models))


def weights(rows):
    return np.random.default_rng(1).lognormal(0, 0.5, rows)
