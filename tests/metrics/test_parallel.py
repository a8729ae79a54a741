"""Sharing work between threads."""

import time

import pytest

from heldout.metrics.parallel import CORES, each, idle_cores


def test_results_keep_their_order_and_nested_calls_stay_on_their_thread():
    def square(number):
        time.sleep(0.001 * (number % 3))
        return each(lambda part: part * number, [number, idle_cores()])

    assert each(square, range(20)) == [[number * number, number] for number in range(20)]
    assert idle_cores() == CORES


@pytest.mark.parametrize("faulty", [0, 1])
def test_an_error_is_raised_and_stops_the_rest(faulty):
    begun = []

    def work(number):
        begun.append(number)
        time.sleep(0.005)
        return 1 / (number - faulty)

    with pytest.raises(ZeroDivisionError):
        each(work, range(10_000))
    assert len(begun) < 10_000
    assert idle_cores() == CORES
