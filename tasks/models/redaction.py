"""Taking the values of rows out of a model's error, because reports get forwarded."""

import re
from collections.abc import Collection

import polars as pl

from heldout.tasks.secrets import HIDDEN

LONGEST_READ = 4000
SHORTEST_VALUE = 3
"""Outside quotes and brackets, a shorter value cannot be told from the wording."""

_NUMBER = r"(?<![\w.])-?\d+(?:\.\d*)?(?:e[-+]?\d+)?(?!\w|\.\d)"
_QUOTED = re.compile(r"""(?<!\w)b?(['"])((?:\\.|(?!\1)[^\\])*)(?:\1|$)""", re.S)
_LISTED = re.compile(r"\[[^\[\]]*(?:\]|$)")
_PLAINLY_DATA = re.compile(
    r"[\w.+-]+@[\w.-]+|\d{4}-\d\d-\d\d(?:[ T]\d[\d:.+]*)?|-?\d+\.\d{3,}(?:e[-+]?\d+)?"
)
_RUN = re.compile(rf"('?{re.escape(HIDDEN)}'?)(?:,?\s+\1)+")


def hide_values(text: str, rows: pl.DataFrame, names: Collection[str]) -> str:
    """`text` without what came, or may have come, from `rows`. `names` and column names stay."""
    if len(text) > LONGEST_READ:
        text = text[:LONGEST_READ].rpartition(" ")[0]
    kept = {*rows.columns, *names}
    columns = [column.alias("").drop_nulls() for column in rows]
    texts = [it.unique().str.to_lowercase() for it in columns if it.dtype == pl.String]
    numbers = [it.cast(pl.Float64) for it in columns if it.dtype.is_numeric()]

    def quoted(found: re.Match[str]) -> str:
        # One word that is in no cell is the name of an option, an attribute or a missing column.
        word = found[2].lower()
        harmless = found[2] in kept or (
            all(part.isidentifier() for part in word.split("."))
            and not any(it.str.contains(word, literal=True).any() for it in texts)
        )
        return found[0] if harmless else f"'{HIDDEN}'"

    def number(found: re.Match[str]) -> str:
        judged = len(found[0]) >= SHORTEST_VALUE and found[0] not in kept
        return (
            HIDDEN if judged and any((it == float(found[0])).any() for it in numbers) else found[0]
        )

    text = _QUOTED.sub(quoted, text)
    text = _hide_cells(text, texts, kept)
    text = _PLAINLY_DATA.sub(lambda found: found[0] if found[0] in kept else HIDDEN, text)
    text = _LISTED.sub(lambda found: re.sub(_NUMBER, HIDDEN, found[0]), text)
    return _RUN.sub(r"\1, …", re.sub(_NUMBER, number, text))


def _hide_cells(text: str, columns: list[pl.Series], kept: set[str]) -> str:
    cell = pl.col("cell")
    shown = pl.lit(text.lower()).str.contains(cell, literal=True)
    cells = {
        value.strip()
        for column in columns
        for value in column.to_frame("cell").filter(shown).to_series()
        if len(value.strip()) >= SHORTEST_VALUE
    }
    if not cells:
        return text
    # Names are matched too, so that one which contains a value is left whole.
    either = "|".join(map(re.escape, sorted(cells | kept - {""}, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![^\W_])(?:{either})(?![^\W_])", re.I)
    return pattern.sub(
        lambda it: HIDDEN if it[0].lower() in cells and it[0] not in kept else it[0], text
    )
