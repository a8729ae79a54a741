import tracemalloc
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heldout.tasks.checks import matching
from heldout.tasks.data import table as tables
from support.tables import write

VALUES = st.lists(st.integers(0, 6) | st.just(0), min_size=1, max_size=80)


def matched(folder, known, asked, held, batch_rows):
    train, test = (
        tables.open_table(write(folder / f"{name}.parquet", {"x": values}))
        for name, values in (("train", known), ("test", asked))
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(matching, "HELD_HASHES", held)
        patch.setattr(matching, "SPOOLED_BYTES", 8 * held)
        patch.setattr(tables, "BATCH_ROWS", batch_rows)
        return matching.match(train, test, lambda it: (b["x"].hash() for b in it.batches(["x"])))


@given(VALUES, VALUES, st.sampled_from([9, 100]), st.sampled_from([7, 30]))
def test_any_number_of_shares_gives_the_counts(tmp_path_factory, known, asked, held, batch_rows):
    found = matched(tmp_path_factory.mktemp("splits"), known, asked, held, batch_rows)
    sizes = Counter(known)
    assert found.copies.tolist() == [min(sizes[value], 10) for value in asked]
    assert found.kinds.tolist() == [list(sizes.values()).count(size) for size in range(1, 10)]


@pytest.mark.parametrize("distinct", [1, 500_000])
def test_memory_is_far_below_that_of_the_hashes(tmp_path, distinct):
    values = np.arange(500_000) % distinct
    tracemalloc.start()
    try:
        found = matched(tmp_path, values, values, held=50_000, batch_rows=10_000)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert found.copies.all()
    assert peak < values.nbytes / 2
