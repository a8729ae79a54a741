"""Where candidates differ from the baseline: the ranked slices, and the rows fixed and broken."""

import numpy as np

from heldout.metrics.changes import changed_rows
from heldout.metrics.comparison import Key
from heldout.metrics.rows import bin_sums
from heldout.metrics.sample import Sample
from heldout.tasks.judge.compare import Compared
from heldout.tasks.judge.gains import looks, outcomes, worse_p
from heldout.tasks.judge.rules import Rules
from heldout.tasks.result import Change, SliceRecord, Slices


def rank_slices(compared: Compared, rules: Rules) -> Slices:
    comparison = compared.comparison
    rows = [
        (model, column, value)
        for model in compared.candidates
        for column, value in comparison.sizes
        if column is not None and value is not None
    ]
    keys = [Key(model, rules.metric, None, column, value) for model, column, value in rows]
    records = [
        SliceRecord(
            model=model,
            slice_column=column,
            slice_value=value,
            n=comparison.sizes[column, value],
            flagged=outcome == "worse",
        )
        for (model, column, value), outcome in zip(rows, outcomes(compared, keys), strict=True)
    ]
    order = np.argsort(worse_p(comparison, keys), kind="stable")
    return Slices(
        searched=rules.search,
        looked_at=looks(comparison, 1, on_slices=True),
        ranked=[records[place] for place in order],
    )


def count_changes(compared: Compared, sample: Sample) -> list[Change]:
    changes = []
    for model in compared.candidates:
        base, own = (compared.predictions[name] for name in (compared.baseline, model))
        changed = changed_rows(sample, base, own)
        if changed is None:
            continue
        places: list[tuple[str | None, str | None]] = [(None, None)]
        counts = [bin_sums(changed, None, 3)]
        for slicing in compared.slicings:
            cells = slicing.codes.astype(np.uint16) * 3 + changed
            counts += list(bin_sums(cells, None, 3 * len(slicing.values)).reshape(-1, 3))
            places += [(slicing.column, value) for value in slicing.values]
        changes += [
            Change(
                model=model,
                slice_column=column,
                slice_value=value,
                n=int(same + fixed + broken),
                fixed=int(fixed),
                broken=int(broken),
            )
            for (column, value), (same, fixed, broken) in dict(
                zip(places, counts, strict=True)
            ).items()
            if same + fixed + broken
        ]
    return changes
