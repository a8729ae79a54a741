import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, ndtr, ndtri
from sklearn import metrics as reference

from heldout.metrics.diagrams.charts import chart_data
from heldout.metrics.sample import Prediction, Sample


def traced(truth, scores, *, kind="score", threshold=None, weights=None, groups=None):
    sample = Sample("binary", np.asarray(truth, np.uint8), (0, 1), weights, groups)
    prediction = Prediction(kind, np.asarray(scores), threshold)
    return chart_data(sample, {"model": prediction}, 0.95).binary.models["model"]


@st.composite
def scored_rows(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows = draw(st.sampled_from([2, 7, 60, 900, 12_000]))
    truth = random.random(rows) < draw(st.sampled_from([0.002, 0.1, 0.5, 0.98]))
    truth[:2] = True, False
    scores = random.normal(size=rows) + truth * draw(st.sampled_from([-1, 0, 1, 4, 40]))
    scores = scores.round(draw(st.sampled_from([0, 1, 3, 15])))
    spread = draw(st.sampled_from([None, 0.5, 3]))
    return truth, scores, None if spread is None else random.lognormal(0, spread, rows)


def farthest(x, y, line):
    """The greatest distance from a point (x, y) to the line."""
    points, nearest = np.c_[x, y], np.full(len(x), np.inf)
    ends = np.c_[line.x, line.y]
    for start, chord in zip(ends[:-1], np.diff(ends, axis=0), strict=True):
        near = slice(*np.searchsorted(x, [start[0] - 0.002, start[0] + chord[0] + 0.002]))
        offsets = points[near] - start
        along = (offsets @ chord / max(chord @ chord, 1e-300)).clip(0, 1)
        distances = np.hypot(*(offsets - along[:, None] * chord).T)
        nearest[near] = np.minimum(nearest[near], distances)
    return nearest.max()


@given(scored_rows())
def test_the_thinned_roc_curve_stays_within_a_thousandth(rows):
    truth, scores, weights = rows
    fpr, tpr, _ = reference.roc_curve(truth, scores, sample_weight=weights, drop_intermediate=False)
    roc = traced(truth, scores, weights=weights).roc
    assert farthest(fpr, tpr, roc) < 0.001
    assert np.trapezoid(roc.y, roc.x) == pytest.approx(np.trapezoid(tpr, fpr), abs=0.001)


@given(scored_rows())
def test_the_thinned_precision_curve_stays_within_a_thousandth_and_has_its_area(rows):
    truth, scores, weights = rows
    precision, recall, _ = reference.precision_recall_curve(truth, scores, sample_weight=weights)
    line = traced(truth, scores, weights=weights).precision_recall
    assert farthest(recall[-2::-1], precision[-2::-1], line) < 0.001
    area = reference.average_precision_score(truth, scores, sample_weight=weights)
    assert np.trapezoid(line.y, line.x) == pytest.approx(area, abs=0.001)


@settings(max_examples=20)
@given(scored_rows(), st.floats(-3, 3))
def test_every_cut_has_the_counts_of_its_threshold(rows, own):
    truth, scores, weights = rows
    cuts = traced(truth, scores, weights=weights, threshold=own).cuts
    assert cuts.threshold[cuts.own] == own
    assert list(cuts.threshold) == sorted(set(cuts.threshold))
    flagged = scores >= np.array(cuts.threshold)[:, None]
    each = np.ones(len(truth)) if weights is None else weights
    exact = {"rel": 0, "abs": 0 if weights is None else 1e-10 * each.sum()}
    assert cuts.tp == pytest.approx((flagged & truth) @ each, **exact)
    assert cuts.fp == pytest.approx((flagged & ~truth) @ each, **exact)
    assert cuts.fn == pytest.approx((~flagged & truth) @ each, **exact)
    assert cuts.tn == pytest.approx((~flagged & ~truth) @ each, **exact)


def test_tied_scores_at_the_threshold_are_positive():
    cuts = traced([1, 1, 0, 0], [0.5, 0.9, 0.5, 0.1], threshold=0.5).cuts
    assert [cell[cuts.own] for cell in (cuts.tn, cuts.fp, cuts.fn, cuts.tp)] == [1, 1, 0, 2]


def test_precision_is_undefined_where_nothing_is_flagged():
    cuts = traced([0, 0, 1, 1], [0.1, 0.2, 0.3, 0.4], threshold=0.5).cuts
    assert (cuts.precision[cuts.own], cuts.recall[cuts.own]) == (None, 0)


def test_a_curve_of_many_rows_is_small_and_true_at_very_low_false_positive_rates():
    random = np.random.default_rng(0)
    truth = random.random(400_000) < 0.3
    scores = random.normal(size=len(truth)) + 3.5 * truth
    roc = traced(truth, scores).roc
    fpr, tpr, _ = reference.roc_curve(truth, scores, drop_intermediate=False)
    assert len(roc.x) < 300
    rates = (np.array([1, 3, 10, 30, 300]) + 0.5) / (~truth).sum()
    assert np.interp(rates, roc.x, roc.y) == pytest.approx(np.interp(rates, fpr, tpr), abs=0.005)


def test_a_constant_score_stays_at_chance_on_a_log_axis():
    roc = traced(np.arange(10_000) % 2, np.zeros(10_000)).roc
    rates = np.geomspace(1e-4, 1, 500)
    drawn = np.interp(np.log(rates), np.log(np.maximum(roc.x, 1e-5)), roc.y)
    assert drawn == pytest.approx(rates, abs=0.005)


def test_row_order_and_the_scale_of_weights_change_nothing():
    random = np.random.default_rng(1)
    truth, groups = random.random(3000) < 0.3, random.integers(0, 80, 3000)
    scores = expit(random.normal(size=3000) + truth).round(2)
    weights, order = random.integers(1, 5, 3000).astype(float), random.permutation(3000)
    first = traced(truth, scores, kind="probability", weights=weights, groups=groups)
    second = traced(
        truth[order],
        scores[order],
        kind="probability",
        weights=8 * weights[order],
        groups=groups[order],
    )
    for part in ("roc", "band", "precision_recall", "gain", "distribution", "calibration"):
        assert getattr(first, part) == getattr(second, part)


@pytest.mark.parametrize("design", ["plain", "ten positives", "weights", "groups"])
def test_the_band_covers_the_true_curve(design):
    random = np.random.default_rng(2)
    rates = np.array([0.05, 0.2, 0.5])
    true = ndtr(1 + ndtri(rates))
    truth = np.arange(600) < (10 if design == "ten positives" else 200)
    groups = np.arange(600) // 20 if design == "groups" else None
    covered = []
    for _ in range(120):
        noise = random.normal(size=600)
        if groups is not None:
            noise = 0.6 * noise + 0.8 * random.normal(size=30)[groups]
        weights = random.lognormal(0, 1.2, 600) if design == "weights" else None
        band = traced(truth, noise + truth, weights=weights, groups=groups).band
        outline = np.array([band.x, band.y])
        turn = outline.sum(axis=0).argmax()
        (x, y), (back_x, back_y) = outline[:, : turn + 1], outline[:, turn:][:, ::-1]
        covered.append(
            (np.interp(rates, back_x, back_y) <= true) & (true <= np.interp(rates, x, y))
        )
    assert np.mean(covered, axis=0).min() >= 0.94


def test_copying_rows_within_their_groups_does_not_narrow_the_intervals():
    random = np.random.default_rng(3)
    truth = random.random(1000) < 0.5
    scores = expit(random.normal(size=1000) + truth - 0.5)
    copies = np.arange(1000).repeat(10)

    def widths(drawn):
        area = abs(np.trapezoid(drawn.band.y, drawn.band.x))
        return area, drawn.calibration.high[5] - drawn.calibration.low[5]

    once = widths(traced(truth, scores, kind="probability"))
    grouped = widths(traced(truth[copies], scores[copies], kind="probability", groups=copies))
    naive = widths(traced(truth[copies], scores[copies], kind="probability"))
    assert grouped == pytest.approx(once, rel=0.05)
    assert naive == pytest.approx(np.array(once) / 10**0.5, rel=0.1)


def test_calibration_bins_add_up_to_ece():
    from heldout import metrics

    random = np.random.default_rng(4)
    scores, weights = random.random(200_000) ** 9, random.random(200_000)
    truth = random.random(len(scores)) < scores**2
    bins = traced(truth, scores, kind="probability", weights=weights).calibration
    gaps = np.abs(np.subtract(bins.predicted, bins.observed))
    assert gaps @ bins.share == pytest.approx(
        metrics.ece(truth, scores, sample_weight=weights), 1e-3
    )


def test_gain_takes_tied_rows_in_proportion():
    gain = traced([1, 1, 0, 0, 1, 0, 0, 0, 0, 0], [2] * 4 + [1] * 6).gain
    found, lift = (dict(zip(gain.taken, it, strict=True)) for it in (gain.found, gain.lift))
    assert [found[0.2], found[0.4], found[1]] == pytest.approx([1 / 3, 2 / 3, 1], abs=1e-3)
    assert [lift[0.2], lift[1]] == pytest.approx([5 / 3, 1], abs=1e-3)


def test_an_outlier_does_not_squash_the_score_distribution():
    scores = np.r_[np.linspace(0, 1, 5000), 1e12]
    shape = traced(scores > 0.5, scores).distribution
    assert shape.edges[-1] < 2
    assert (sum(shape.positive), sum(shape.negative)) == pytest.approx((1, 1), abs=1e-3)


def test_hard_labels_are_points_and_the_hull_skips_those_beneath_it():
    truth = np.array([1, 1, 1, 1, 0, 0, 0, 0], np.uint8)
    labels = {
        "strict": [1, 1, 0, 0, 0, 0, 0, 0],
        "beneath": [1, 1, 0, 0, 1, 0, 0, 0],
        "loose": [1, 1, 1, 1, 1, 1, 0, 0],
        "all wrong": 1 - truth,
    }
    predictions = {name: Prediction("label", np.array(it, np.uint8)) for name, it in labels.items()}
    charts = chart_data(Sample("binary", truth, (0, 1)), predictions, 0.95).binary
    wrong = charts.models["all wrong"]
    assert (wrong.roc, wrong.cuts.fpr, wrong.cuts.recall) == (None, (1,), (0,))
    assert (charts.hull.x, charts.hull.y) == ((0, 0, 0.5, 1), (0, 0.5, 1, 1))


def test_one_class_has_counts_but_no_curves():
    drawn = traced([0, 0, 0], [0.1, 0.6, 0.2], kind="probability", threshold=0.5)
    assert drawn.roc is None
    assert (drawn.cuts.fp[drawn.cuts.own], drawn.cuts.recall[drawn.cuts.own]) == (1, None)
