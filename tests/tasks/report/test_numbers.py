from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from heldout.tasks.report.numbers import count, estimate_text, number, percent


@pytest.mark.parametrize(
    ("value", "low", "high", "text"),
    [
        (0.712345, 0.70012, 0.72421, "0.712 (0.700 to 0.724)"),
        (0.712345, 0.71221, 0.71248, "0.71235 (0.71221 to 0.71248)"),
        (31234.5, 29111.0, 33377.0, "31,200 (29,100 to 33,400)"),
        (-0.25, -0.51, 0.02, "−0.25 (−0.51 to 0.02)"),
        (3.21e14, 3.1e14, 3.32e14, "3.21e+14 (3.10e+14 to 3.32e+14)"),
        (0.0, 0.0, 0.0, "0 (0 to 0)"),
        (0.833333, None, None, "0.8333"),
        (None, None, None, "undefined"),
    ],
)
def test_digits_follow_the_uncertainty(value, low, high, text):
    assert estimate_text(SimpleNamespace(value=value, low=low, high=high)) == text


@given(st.floats(-1e300, 1e300), st.floats(1e-300, 1e300))
def test_rounding_is_small_beside_the_margin(value, margin):
    shown = float(number(value, margin).replace("−", "-").replace(",", ""))
    assert abs(shown - value) <= max(margin / 10, abs(value) * 1e-9)


def test_a_bound_just_beside_zero_keeps_its_side():
    assert [number(it, 0.01, signed=True) for it in (-1e-5, 0, 1e-5)] == [
        "−0.000",
        "0.000",
        "+0.000",
    ]


def test_counts_are_whole_and_only_small_weights_keep_a_fraction():
    assert list(map(count, (16777220, 3.0, 12345.6, 0.25))) == ["16,777,220", "3", "12,346", "0.25"]


def test_a_share_reads_as_none_or_all_only_when_it_is():
    shares = (0, 0.00001, 0.06, 0.99999, 1, None)
    assert list(map(percent, shares)) == ["0%", "<0.1%", "6.0%", ">99.9%", "100%", "undefined"]
