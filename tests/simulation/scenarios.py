"""Populations with known answers, and the test sets drawn from them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, softmax

from heldout.metrics.sample import Prediction, Sample

SHARED = 0.7
"""The correlation of two models' noise."""


@dataclass(frozen=True)
class Scenario:
    name: str
    rows: int
    shares: tuple[float, ...] = ()
    """Of the classes; none in regression."""
    ties: bool = False
    weighted: bool = False
    group_size: int = 1
    tails: float | None = None
    """Degrees of freedom of Student's t for the errors; None for normal errors."""
    skill: float = 1.3
    """The baseline's, where verdicts are counted: an AUC of 0.82."""
    changed: int | None = None
    """The number of rows on which the models differ, if not on all."""
    recalibrated: bool = False
    """Whether each model has a scale of its own, so that no two give a row the same score."""

    @property
    def task(self):
        return {0: "regression", 2: "binary"}.get(len(self.shares), "multiclass")

    @property
    def small(self):
        return self.rows * min(self.shares, default=1) < 100

    @property
    def skills(self):
        """The baseline's skill at each true value: AUCs from about 0.7 to 0.96."""
        return (0.75, 1.3, 1.9, 2.5)

    def population(self):
        rows = 400_000 * self.group_size**0.5 * (3 if min(self.shares, default=1) < 0.1 else 1)
        return replace(self, rows=int(rows) // self.group_size * self.group_size)

    def draw(self, random, skills):
        """A test set, and one model of each skill."""
        groups = np.arange(self.rows) // self.group_size
        weights = random.lognormal(0, 0.6, self.rows) if self.weighted else None
        width = (len(self.shares),) if self.task == "multiclass" else ()

        def noise():
            own = random.normal(size=(self.rows, *width))
            if self.group_size == 1:
                return own
            return 0.8 * own + 0.6 * random.normal(size=(groups[-1] + 1, *width))[groups]

        if self.task == "regression":
            truth = 20 + 2 * noise()
        elif self.small:  # Exactly this many rows in each class.
            counts = np.round(np.multiply(self.shares, self.rows)).astype(int)
            truth = random.permutation(np.arange(len(counts), dtype=np.uint8).repeat(counts))
        else:
            truth = random.choice(len(self.shares), self.rows, p=self.shares).astype(np.uint8)
        common, models = noise(), {}
        for place, skill in enumerate(skills):
            error = SHARED**0.5 * common + (1 - SHARED) ** 0.5 * noise()
            if self.changed:
                error = np.append(random.choice([-9, 9], self.changed), common[self.changed :])
            model = self._predict(random, truth, error, skill)
            if self.recalibrated:
                model = replace(model, values=model.values ** (1 + place / 10))
            models[f"model {place}"] = model
        classes = tuple(range(len(self.shares)))
        grouped = groups if self.group_size > 1 else None
        return Sample(self.task, truth, classes, weights, grouped), models

    def _predict(self, random, truth, error, skill):
        if self.task == "regression":
            if self.tails:
                error = error / np.sqrt(random.chisquare(self.tails, self.rows) / self.tails)
            return Prediction("value", truth + (error + 0.2) / skill)
        # The weaker the model, the more it overstates; at skill 2.5 it is calibrated.
        boldness = 1 + 0.6 * skill
        if self.task == "multiclass":
            error[np.arange(self.rows), truth] += skill
            return Prediction("probability", softmax(boldness * error + np.log(self.shares), 1))
        margin = error + skill * (truth - 0.5)
        if self.ties:
            margin = np.round(margin)
        prior = np.log(self.shares[1] / self.shares[0])
        return Prediction("probability", expit(boldness * margin + prior), self.shares[1])


EVEN, RARE = (0.5, 0.5), (0.98, 0.02)
SCENARIOS = (
    Scenario("balanced, 10 per class", 20, EVEN),
    Scenario("balanced, 30 per class", 60, EVEN),
    Scenario("balanced, 100 per class", 200, EVEN),
    Scenario("balanced, 1,000 per class", 2000, EVEN),
    Scenario("rare, 10 positives", 500, RARE),
    Scenario("rare, 100 positives", 5000, RARE),
    Scenario("ties, 10 per class", 20, EVEN, ties=True),
    Scenario("ties, 200 per class", 400, EVEN, ties=True),
    Scenario("weights, 15 per class", 30, EVEN, weighted=True),
    Scenario("weights, 200 per class", 400, EVEN, weighted=True),
    Scenario("groups, 15 of 10 rows", 150, EVEN, group_size=10),
    Scenario("groups, 100 of 10 rows", 1000, EVEN, group_size=10),
    Scenario("3 classes, 10 per class", 30, (1 / 3,) * 3),
    Scenario("10 classes, 10 per class", 100, (0.1,) * 10),
    Scenario("10 classes, 100 per class", 1000, (0.1,) * 10),
    Scenario("regression, 30 rows", 30),
    Scenario("regression, 300 rows", 300),
    Scenario("regression, weights and 100 groups", 500, weighted=True, group_size=5),
    Scenario("regression, heavy tails (t with 3 df)", 1000, tails=3),
)
HARD = (
    Scenario("balanced, 30 per class, AUC 0.91", 60, EVEN, skill=1.9),
    Scenario("balanced, 100 per class, AUC 0.96", 200, EVEN, skill=2.5),
    Scenario("rare, 40 positives, AUC 0.96", 400, (0.9, 0.1), skill=2.5),
    Scenario("balanced, 8 of 400 rows redrawn", 400, EVEN, changed=8),
    Scenario("the same, and recalibrated", 400, EVEN, changed=8, recalibrated=True),
)
"""A difference of rankings is far from normal if both are nearly perfect, or nearly the same."""
BY_NAME = {scenario.name: scenario for scenario in (*SCENARIOS, *HARD)}
