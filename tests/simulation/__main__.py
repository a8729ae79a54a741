"""Print the full simulation's tables. It takes about 10 minutes on 2 cores."""

from concurrent.futures import ProcessPoolExecutor
from statistics import median

from simulation.coverage import coverage
from simulation.scenarios import BY_NAME, SCENARIOS
from simulation.verdicts import false_flags, false_promotions, power

RUNS = 4000
PROMOTIONS = (
    ("balanced, 10 per class", "roc_auc"),
    ("balanced, 100 per class", "roc_auc"),
    ("ties, 10 per class", "roc_auc"),
    ("weights, 15 per class", "roc_auc"),
    ("balanced, 100 per class", "f1"),
    ("balanced, 100 per class", "ece"),
    ("balanced, 100 per class", "average_precision"),
    ("balanced, 100 per class, AUC 0.96", "roc_auc"),
    ("rare, 40 positives, AUC 0.96", "roc_auc"),
    ("rare, 10 positives", "roc_auc"),
    ("rare, 10 positives", "average_precision"),
    ("balanced, 8 of 400 rows redrawn", "roc_auc"),
    ("balanced, 8 of 400 rows redrawn", "average_precision"),
    ("the same, and recalibrated", "roc_auc"),
    ("the same, and recalibrated", "average_precision"),
    ("ties, 200 per class", "roc_auc"),
    ("weights, 200 per class", "log_loss"),
    ("groups, 15 of 10 rows", "roc_auc"),
    ("groups, 100 of 10 rows", "accuracy"),
    ("10 classes, 10 per class", "log_loss"),
    ("10 classes, 10 per class", "average_precision"),
    ("regression, 30 rows", "rmse"),
    ("regression, heavy tails (t with 3 df)", "rmse"),
)
FLAGS = (
    ("balanced, 1,000 per class", "roc_auc"),
    ("balanced, 1,000 per class", "f1"),
    ("rare, 100 positives", "log_loss"),
    ("groups, 100 of 10 rows", "roc_auc"),
    ("regression, heavy tails (t with 3 df)", "mae"),
)
GAINS = (
    ("balanced, 10 per class", "roc_auc", 1.8),
    ("balanced, 30 per class", "roc_auc", 1.4),
    ("balanced, 30 per class, AUC 0.91", "roc_auc", 1.4),
    ("balanced, 30 per class", "average_precision", 1.4),
    ("balanced, 30 per class", "log_loss", 1.4),
    ("balanced, 100 per class", "roc_auc", 1.2),
    ("balanced, 100 per class, AUC 0.96", "roc_auc", 1.2),
    ("balanced, 100 per class", "accuracy", 1.3),
    ("weights, 200 per class", "log_loss", 1.2),
    ("rare, 40 positives, AUC 0.96", "roc_auc", 1.25),
    ("rare, 100 positives", "average_precision", 1.2),
    ("groups, 100 of 10 rows", "roc_auc", 1.12),
    ("regression, 300 rows", "rmse", 1.08),
    ("regression, 300 rows", "r2", 1.08),
    ("ties, 200 per class", "roc_auc", 1.18),
    ("10 classes, 100 per class", "log_loss", 1.03),
    ("regression, heavy tails (t with 3 df)", "mae", 1.07),
    ("rare, 10 positives", "roc_auc", 1.4),
    ("3 classes, 10 per class", "log_loss", 1.4),
    ("regression, 30 rows", "rmse", 1.3),
    ("balanced, 100 per class", "recall", 1.5),
)


def coverage_row(scenario):
    found = coverage(scenario, RUNS // 2 if len(scenario.shares) > 3 else RUNS)
    cells = [scenario.name]
    for paired in (False, True):
        shares = sorted((c.covered, name) for (name, kind), c in found.items() if kind == paired)
        (least, worst), (most, widest) = shares[0], shares[-1]
        middle = median(share for share, _ in shares)
        cells.append(f"{least:.1%} ({worst}), **{middle:.1%}**, {most:.1%} ({widest})")
        if least < 0.92:
            flags = found[worst, paired]
            cells[-1] += f"; {worst} is flagged in {flags.flagged:.0%} of runs"
            cells[-1] += f", and wrong with no flag in {1 - flags.covered_or_flagged:.1%}"
    return cells


def promotion_row(case):
    shares = (
        false_promotions(BY_NAME[case[0]], case[1], n, RUNS // d) for n, d in ((1, 1), (10, 2))
    )
    return [*case, *(f"{share:.1%}" for share in shares)]


def flag_row(case):
    return [*case, f"{false_flags(BY_NAME[case[0]], case[1], RUNS // 8):.1%}"]


def power_row(case):
    name, metric, gain = case
    ours, theirs = power(BY_NAME[name], metric, gain, RUNS // 8)
    cells = [name, metric, f"{ours:.1%}", f"{theirs:.1%}"]
    if ours < theirs - 0.05:
        ours, theirs = power(BY_NAME[name], metric, 1, RUNS // 2)
        cells[-1] += f"; with no real gain it promotes in {theirs:.1%}, and heldout in {ours:.1%}"
    return cells


TABLES = (
    (("Scenario", "Each model's value", "The difference"), coverage_row, SCENARIOS),
    (("Scenario", "Gate", "1 candidate", "10 candidates"), promotion_row, PROMOTIONS),
    (("Scenario", "Gate", "Any of 50 slices flagged"), flag_row, FLAGS),
    (("Scenario", "Gate", "heldout", "Paired bootstrap"), power_row, GAINS),
)


def main():
    with ProcessPoolExecutor() as pool:
        for heading, row, cases in TABLES:
            print(f"\n| {' | '.join(heading)} |\n{'|---' * len(heading)}|")
            for cells in pool.map(row, cases):
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
