"""A split's rows, read from Parquet only when and as far as they are needed."""

import hashlib
import json
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from heldout.configs.errors import InputError, suggest
from heldout.metrics.sample import Array
from heldout.tasks.data.layout import shared_layout
from heldout.tasks.data.locations import find_files
from heldout.tasks.data.parts import HASHED_BYTES, Part, are_small, are_tiny, open_part
from heldout.tasks.data.scan import scan

BATCH_CELLS = 1 << 23
BATCH_ROWS = 1 << 20
KEPT_BYTES = 640 << 20
"""A table keeps the columns it has read in memory, up to about this size."""
TEXT_BYTES = 32
"""What a value of text is taken to need, until its column has been read."""


class _Kept:
    """Columns that have been read. They stay behind when the table goes to another process."""

    def __init__(self) -> None:
        self.columns: dict[str, pl.Series] = {}
        self.size = 0
        self.lock = threading.Lock()

    def add(self, frame: pl.DataFrame) -> None:
        self.columns.update(frame.to_dict())
        self.size += max(int(frame.estimated_size()), _row_bytes(frame.schema) * len(frame))

    def frame(self, columns: Iterable[str]) -> pl.DataFrame:
        return pl.DataFrame({column: self.columns[column] for column in columns})

    def __reduce__(self) -> tuple[type["_Kept"], tuple[()]]:
        return _Kept, ()


@dataclass(frozen=True, eq=False)
class Table:
    """Small and picklable: it holds paths, not rows.

    Every method yields the same rows in the same order, without those set aside. Columns come
    cleaned: NaN as null, decimals as numbers, and binary and categorical columns as text.
    If a file has changed since the table was opened, reading it raises `FileChangedError`.
    """

    location: str
    """Where the rows come from, free of credentials."""
    schema: pl.Schema
    """Every column that can be read. Nested columns cannot."""
    left_out: dict[str, str]
    """Columns that are not features by default, each with the reason."""
    parts: tuple[Part, ...] = field(repr=False)
    keys: frozenset[str]
    """The columns whose values are in the names of folders."""
    chosen: pl.Series | None = field(default=None, repr=False)
    """For each row of the parts, whether it belongs to this table. None if all do."""
    _kept: _Kept = field(default_factory=_Kept, init=False, repr=False)

    @cached_property
    def rows(self) -> int:
        if self.chosen is None:
            return sum(part.rows for part in self.parts)
        return int(self.chosen.sum())

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the files' content and of which of their rows this table has."""
        digest = hashlib.sha256()
        for part, content in zip(self.parts, _hash_parts(self.parts), strict=True):
            values = [(key, text) for key, text in part.partition.items() if key in self.keys]
            digest.update(content + json.dumps(values).encode())
        if self.chosen is not None:
            digest.update(np.packbits(self.chosen.to_numpy()).tobytes())
        return digest.hexdigest()

    def read(self, columns: Sequence[str]) -> pl.DataFrame:
        """All rows of these columns."""
        kept = self._from_memory(columns)
        return self._read_files(columns) if kept is None else kept

    def batches(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        """The rows in order, a bounded number of cells at a time. No batch is empty."""
        kept = self._from_memory(columns)
        return self.stream(columns) if kept is None else kept.iter_slices(_batch_rows(columns))

    def stream(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        """Like `batches`, but keeps nothing more: for columns that are needed only once."""
        if set(columns) <= self._kept.columns.keys():
            yield from self._kept.frame(columns).iter_slices(_batch_rows(columns))
            return
        types = self._types(columns)
        for parts, chosen in self._stretches():
            start = 0
            for batch in scan(parts, types, self.keys, _batch_rows(columns)):
                rows = batch if chosen is None else batch.filter(chosen.slice(start, len(batch)))
                start += len(batch)
                if len(rows):
                    yield rows

    def read_ahead(self, columns: Sequence[str]) -> None:
        """If the parts are small, open each once for all these columns, and keep them."""
        if are_small(self.parts):
            self._from_memory(columns)

    def take(self, columns: Sequence[str], positions: Array) -> pl.DataFrame:
        """The rows at these positions, in the order given, in bounded memory."""
        if not columns:
            return pl.DataFrame(height=len(positions))
        if (kept := self._from_memory(columns)) is not None:
            return kept[positions]
        wanted, order = np.unique(positions, return_inverse=True)
        mask = np.zeros(self.rows, bool)
        mask[wanted] = True
        return self.where(mask)._read_files(columns)[order]

    def where(self, mask: Array) -> "Table":
        """The table of the rows for which `mask` is true."""
        if mask.all():
            return self
        chosen = mask
        if self.chosen is not None:
            chosen = self.chosen.to_numpy(writable=True)
            chosen[chosen.copy()] = mask
        table = replace(self, chosen=pl.Series(chosen))
        with self._kept.lock:
            if self._kept.columns:
                table._kept.add(self._kept.frame(self._kept.columns).filter(mask))
        return table

    def retyped(self, types: Mapping[str, pl.DataType]) -> "Table":
        """The same rows, with these columns read as these wider types."""
        return replace(self, schema=pl.Schema({**self.schema, **types}))

    def pieces(self, most: int) -> list["Table"]:
        """At most `most` tables of whole Parquet parts, which hold these rows in order."""
        starts = np.cumsum([0, *(part.rows for part in self.parts)])
        cuts = np.unique(np.searchsorted(starts, np.linspace(0, starts[-1], most + 1)))
        tables = (
            replace(self, parts=self.parts[a:b], chosen=self._chosen_in(starts[a], starts[b]))
            for a, b in pairwise(cuts)
        )
        return [table for table in tables if table.rows]

    def require(self, column: str, role: str) -> pl.DataType:
        """The column's type. If there is none, the error says that `role` asked for it."""
        if column in self.schema:
            return self.schema[column]
        if column in self.left_out:
            raise InputError(f"{role}: {column!r} in {self.location} is {self.left_out[column]}.")
        raise InputError(
            f"{role}: there is no column {column!r} in {self.location}. "
            f"{suggest(column, self.schema)}"
        )

    def _types(self, columns: Iterable[str]) -> dict[str, pl.DataType]:
        return {column: self.require(column, "Cannot read the data") for column in columns}

    def _chosen_in(self, start: int, stop: int) -> pl.Series | None:
        return None if self.chosen is None else self.chosen.slice(int(start), int(stop - start))

    def _stretches(self) -> Iterator[tuple[Sequence[Part], pl.Series | None]]:
        """The parts that hold any of these rows, and which of their rows."""
        if self.chosen is None:
            yield self.parts, None
            return
        starts = np.cumsum([0, *(part.rows for part in self.parts)]).tolist()
        masks = [self.chosen.slice(start, stop - start) for start, stop in pairwise(starts)]
        if used := [place for place, mask in enumerate(masks) if mask.any()]:
            chosen = pl.concat([masks[place] for place in used], rechunk=True)
            yield [self.parts[place] for place in used], chosen

    def _read_files(self, columns: Sequence[str]) -> pl.DataFrame:
        empty = pl.DataFrame(schema=self._types(columns))
        series = pl.concat([empty, *self.stream(columns)]).get_columns()
        # One at a time, so that only one column is ever held twice.
        for place in range(len(series)):
            series[place] = series[place].rechunk()
        return pl.DataFrame({column.name: column for column in series})

    def _from_memory(self, columns: Sequence[str]) -> pl.DataFrame | None:
        """These columns from memory, after reading the ones not yet there, if they fit."""
        if not columns:
            return pl.DataFrame(height=self.rows)
        kept = self._kept
        with kept.lock:
            new = self._types(column for column in columns if column not in kept.columns)
            if new and kept.size + _row_bytes(new) * self.rows > KEPT_BYTES:
                return None
            if new:
                kept.add(self._read_files(list(new)))
                # Arrow would hold on to twice their size, for reads that no longer come.
                pa.default_memory_pool().release_unused()
            return kept.frame(columns)


def open_table(location: str, beside: Path = Path(), day: datetime | None = None) -> Table:
    """All rows of a Parquet file, folder, glob or S3 URL. Only footers are read.

    A relative path starts at `beside`, and `{date}` in it stands for `day`.
    """
    listing = find_files(location, beside, day)
    storage, shared = listing.storage, listing.shared_partition()
    opened = storage.each(
        lambda path: open_part(storage, path, shared | listing.partition(path)), listing.paths
    )
    # A part with no rows has no say in the schema: writers often leave its types out.
    filled = [(part, stored) for part, stored in opened if part.rows]
    if not filled:
        raise InputError(f"{listing.location} has no rows. Check the job that writes it.")
    layout = shared_layout(filled)
    keys = frozenset(layout.schema) - set(filled[0][1].names)
    constant = dict.fromkeys(sorted(keys & set(shared)), "fixed by the path of the table")
    parts = tuple(part for part, _ in filled)
    return Table(listing.location, layout.schema, layout.left_out | constant, parts, keys)


def _row_bytes(types: Mapping[str, pl.DataType]) -> int:
    return sum(TEXT_BYTES if dtype == pl.String else 8 for dtype in types.values())


def _batch_rows(columns: Sequence[str]) -> int:
    return max(1, min(BATCH_ROWS, BATCH_CELLS // max(1, len(columns))))


def _hash_parts(parts: Sequence[Part]) -> list[bytes]:
    """Each part's hash. A part remembers it, since both splits may come from the same parts."""
    new = [part for part in parts if not part.block_hashes]
    blocks = [(part, start) for part in new for start in range(0, part.size, HASHED_BYTES)]
    hashes = parts[0].storage.each(
        lambda block: block[0].hash_block(block[1]), blocks, small=are_tiny(new)
    )
    for (part, start), digest in zip(blocks, hashes, strict=True):
        part.block_hashes[start] = digest
    return [b"".join(part.block_hashes.values()) for part in parts]
