import pytest

from support.checking import before_training, binary_rows


@pytest.mark.parametrize(
    ("spell", "status"),
    [
        (lambda n: f"{n / 7 - 3:.2f}", "warning"),
        (lambda n: f" ${n * 1000:,} ", "warning"),
        (lambda n: f"{n / 7:e}" if n % 9 else None, "warning"),
        (lambda n: str(n) if n % 2 else "N/A", "warning"),
        (lambda n: f"{n:05}", "passed"),
        (lambda n: f"A{n}", "passed"),
        (lambda n: f"10.0.0.{n}", "passed"),
        (lambda n: str(n % 2), "passed"),
        (lambda n: ["1", "2", "3", "more"][n % 4], "passed"),
    ],
)
def test_amounts_are_told_from_codes(tmp_path, spell, status):
    rows = {**binary_rows(200).to_dict(), "price": [spell(n) for n in range(200)]}
    check = before_training(tmp_path, rows, rows)("numbers-as-text")
    assert check.status == status
    assert ("'price'" in check.message) == (status == "warning")
