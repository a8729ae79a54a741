"""The `[data]` table."""

from heldout.configs.section import ClassLabel, Section


class Data(Section):
    train: str | None = None
    test: str | None = None
    path: str | None = None
    test_fraction: float | None = None
    time: str | None = None
    test_last: str | None = None
    target: str
    positive: ClassLabel | None = None
    features: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    slices: tuple[str | tuple[str, ...], ...] | None = None
    """Columns, or lists of columns to cross. Left out, the features are searched."""
    id: str | None = None
    weight: str | None = None
    group: str | None = None
