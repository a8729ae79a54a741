"""Numbers as people read them: digits follow the uncertainty, and counts are whole."""

import math
from datetime import UTC, datetime
from typing import Protocol

UNDEFINED = "undefined"
_PLAIN_DIGITS = 4
_MOST_DIGITS = 10
_FIXED_POWERS = range(-6, 12)


class Measured(Protocol):
    @property
    def value(self) -> float | None: ...
    @property
    def low(self) -> float | None: ...
    @property
    def high(self) -> float | None: ...


def value_text(measured: Measured, *, signed: bool = False) -> str:
    """The value, down to the second digit of its interval's half-width."""
    if measured.value is None:
        return UNDEFINED
    margin = margin_of(measured)
    return number(measured.value, margin, signed=signed)


def interval_text(measured: Measured, *, signed: bool = False) -> str:
    """`low to high` with the value's digits, or nothing where there is no interval."""
    if measured.low is None or measured.high is None:
        return ""
    margin = margin_of(measured)
    return " to ".join(number(end, margin, signed=signed) for end in (measured.low, measured.high))


def estimate_text(measured: Measured, *, signed: bool = False) -> str:
    """The value, then its interval in brackets."""
    value, interval = value_text(measured, signed=signed), interval_text(measured, signed=signed)
    return f"{value} ({interval})" if interval else value


def margin_of(measured: Measured) -> float | None:
    """Half the interval's width."""
    if measured.low is None or measured.high is None:
        return None
    return measured.high / 2 - measured.low / 2


def number(value: float, margin: float | None = None, *, signed: bool = False) -> str:
    """A number down to the second digit of its margin of error, or else to four digits.

    >>> number(0.71234, 0.012), number(31234.5, 2100), number(0.5), number(-0.25, signed=True)
    ('0.712', '31,200', '0.5', '−0.25')
    """
    power = _power(value or margin or 1)
    if margin:
        last = max(_power(margin) - 1, power - _MOST_DIGITS + 1)
    else:
        last = min(power - _PLAIN_DIGITS + 1, 0)
    rounded = round(value, -last)
    sign = "−" if value < 0 else "+" if signed and value > 0 else ""
    if max(power, last + 1) not in _FIXED_POWERS:
        digits = max(power - last, 0) if margin else _PLAIN_DIGITS - 1
        return f"{sign}{abs(value):.{digits}e}" if value else "0"
    text = f"{abs(rounded):,.{max(-last, 0)}f}"
    exact = not margin or margin < abs(value) * 1e-12  # Rounding error is not uncertainty.
    if exact and "." in text:
        text = text.rstrip("0").rstrip(".")
    return sign + text


def count(value: float) -> str:
    """A number of rows. Only a small sum of weights keeps its fraction."""
    return f"{value:,.0f}" if value == round(value) or value >= 1000 else number(value)


def percent(share: float | None) -> str:
    """A share to a tenth of a percent, which reads as 0% or 100% only when it is."""
    if share is None:
        return UNDEFINED
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.0%}" if share in (0, 1) else f"{share:,.1%}"


def p_text(p_value: float | None) -> str:
    if p_value is None:
        return ""
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def moment(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def _power(value: float) -> int:
    return math.floor(math.log10(abs(value)))
