"""One Parquet file of a table."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from heldout.configs.errors import InputError
from heldout.tasks.data.storage import Stamp, Storage

HASHED_BYTES = 8 << 20
"""Files are hashed in blocks of this size, so that one large file uses every core."""
SMALL_ROWS = 10_000
"""A part with fewer rows takes longer to open than to give a column."""

_TINY_BYTES = 1 << 17
_DAY = 86_400_000_000
_JULIAN_START = -2_440_588 * _DAY
_UNSIGNED_ERROR = (2**63 - 2**32 * _DAY - 2**64 // 1000) % 2**64 - 2**63

_READERS = {
    (".csv", ".csv.gz", ".txt"): (
        "CSV",
        "read_csv({!r}, infer_schema_length=None, try_parse_dates=True)",
    ),
    (".tsv", ".tsv.gz"): (
        "TSV",
        "read_csv({!r}, separator='\\t', infer_schema_length=None, try_parse_dates=True)",
    ),
    (".jsonl", ".ndjson"): ("JSON Lines", "read_ndjson({!r})"),
    (".json",): ("JSON", "read_json({!r})"),
    (".arrow", ".feather", ".ipc"): ("Arrow", "read_ipc({!r})"),
    (".avro",): ("Avro", "read_avro({!r})"),
    (".xls", ".xlsx"): ("Excel", "read_excel({!r})"),
}


@dataclass(frozen=True)
class Part:
    storage: Storage
    path: str
    stamp: Stamp
    rows: int
    partition: dict[str, str | None]
    """The values that its `key=value` folders give every row."""
    block_hashes: dict[int, bytes] = field(default_factory=dict)
    """By the block's first byte, once a fingerprint has been asked for."""

    @property
    def name(self) -> str:
        return self.storage.scheme + self.path

    @property
    def size(self) -> int:
        return int(self.stamp[0])

    def read(self, columns: Sequence[str], most_rows: int) -> Iterator[pa.Table]:
        """These columns, at most `most_rows` rows at a time."""
        whole, large = self.rows <= most_rows, self.rows >= SMALL_ROWS
        with self._open() as file:
            options = {
                "pre_buffer": whole and (large or bool(self.storage.scheme)),
                # Each column has a buffer of its own.
                "buffer_size": 0 if whole else 1 << 16,
            }
            reader = _reader(file, **options)
            footer = reader.metadata
            if large and (coded := _repetitive(footer, columns)):
                reader = _reader(file, metadata=footer, read_dictionary=coded, **options)
            if whole:
                table = reader.read(columns, use_threads=large)
                yield _undo_spark_overflow(table.select(columns), footer)
                return
            for batch in reader.iter_batches(most_rows, columns=columns):
                self.storage.confirm(self.path, self.stamp)
                yield _undo_spark_overflow(pa.Table.from_batches([batch]).select(columns), footer)

    def hash_block(self, start: int) -> bytes:
        with self._open() as file:
            file.seek(start)
            return hashlib.sha256(file.read_buffer(min(HASHED_BYTES, self.size - start))).digest()

    @contextmanager
    def _open(self) -> Iterator[pa.NativeFile]:
        with self.storage.errors(self.path):
            try:
                with self.storage.files.open_input_file(self.path) as file:
                    yield file
            except Exception:
                # A file that is being replaced looks damaged, or lacks a column.
                self.storage.confirm(self.path, self.stamp)
                raise
            self.storage.confirm(self.path, self.stamp)


def are_small(parts: Sequence[Part]) -> bool:
    return sum(part.rows for part in parts) < SMALL_ROWS * len(parts)


def are_tiny(parts: Sequence[Part]) -> bool:
    return sum(part.size for part in parts) < _TINY_BYTES * len(parts)


def open_part(
    storage: Storage, path: str, partition: dict[str, str | None]
) -> tuple[Part, pa.Schema]:
    """The part and its schema, from the footer alone."""
    with storage.errors(path):
        stamp = storage.stamp(path)
        with storage.files.open_input_file(path) as file:
            try:
                reader = _reader(file)
            except pa.ArrowInvalid:
                storage.confirm(path, stamp)
                start = file.read_at(4, 0) if file.size() else b""
                raise InputError(_not_parquet(storage.scheme + path, start)) from None
            part = Part(storage, path, stamp, reader.metadata.num_rows, partition)
            return part, reader.schema_arrow


def _reader(file: pa.NativeFile, **options: object) -> pq.ParquetFile:
    # In nanoseconds, the default, INT96 times outside 1677 to 2262 wrap around.
    return pq.ParquetFile(
        file,
        coerce_int96_timestamp_unit="us",
        page_checksum_verification=True,
        arrow_extensions_enabled=False,
        **options,
    )


def _repetitive(footer: pq.FileMetaData, columns: Sequence[str]) -> list[str]:
    """The text columns that read many times faster as codes into their dictionary."""
    wanted, names = set(columns), []
    groups = [footer.row_group(place) for place in range(footer.num_row_groups)]
    for place, column in enumerate(footer.schema):
        if column.path in wanted and column.logical_type.type == "STRING":
            chunks = [group.column(place) for group in groups]
            coded = not any("DELTA" in name for chunk in chunks for name in chunk.encodings)
            if (
                coded
                and sum(chunk.total_uncompressed_size for chunk in chunks) < 2 * footer.num_rows
            ):
                names.append(column.path)
    return names


def _undo_spark_overflow(table: pa.Table, footer: pq.FileMetaData) -> pa.Table:
    """Spark writes the very latest INT96 times with negative fields, which are read as unsigned."""
    for place, column in enumerate(table.schema):
        if pa.types.is_timestamp(column.type) and any(
            it.path == column.name and it.physical_type == "INT96" for it in footer.schema
        ):
            times = pl.Series(table.column(place)).dt.epoch("us")
            mended = times.zip_with(times >= _JULIAN_START, times + _UNSIGNED_ERROR)
            table = table.set_column(place, column, mended.to_arrow().view(column.type))
    return table


def _not_parquet(name: str, start: bytes) -> str:
    if not start:
        return f"{name} is empty: it has 0 bytes. Write the file again."
    if start == b"PAR1":
        return f"{name} is truncated or damaged: its Parquet footer is missing. Write it again."
    for suffixes, (form, call) in _READERS.items():
        if name.lower().endswith(suffixes):
            new = f"{name}.parquet"  # A file of the same stem may well exist.
            return (
                f"{name} is {form}, and heldout reads only Parquet, whose types are stated. "
                "Convert it in Python, and check the types:\n"
                f"  import polars as pl; pl.{call.format(name)}.write_parquet({new!r})"
            )
    return (
        f"{name} is not a Parquet file. Leave it out with a glob such as *.parquet, or convert "
        "it. For CSV: import polars as pl; pl.read_csv(OLD).write_parquet(NEW)"
    )
