"""From a path as a user writes it to the files that it stands for."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import unquote

from pyarrow import fs

from heldout.configs.errors import InputError, suggest
from heldout.tasks.data.storage import Storage
from heldout.tasks.secrets import mask_text

_DATE = re.compile(r"\{date *(?:([+-]) *(\d{1,5})d?)?(?::([^{}]+))?\}", re.IGNORECASE)
_S3 = re.compile(r"s3[an]?://([^/]+)(.*?)(\?\w+=.*)?", re.IGNORECASE)
_WILDCARD = re.compile(r"[*?[]")
_NOT_DATA = (".crc", ".json", ".log", ".md", ".txt", ".yaml", ".yml", "_$folder$")
_TABLE_LOGS = re.compile(r"_delta_log|\.hoodie|.*\.metadata\.json")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Listing:
    storage: Storage
    location: str
    """Free of credentials."""
    root: str
    """The folder below which the paths differ."""
    paths: list[str]

    def partition(self, path: str) -> dict[str, str | None]:
        """The values of the `key=value` folders between the root and this file."""
        return _hive_values(path[len(self.root) :].split("/")[:-1])

    def shared_partition(self) -> dict[str, str | None]:
        """The values of the `key=value` folders that the root itself ends with."""
        folders = self.root.split("/")
        plain = max(place for place, name in enumerate(folders) if "=" not in name)
        return _hive_values(folders[plain + 1 :])


def fill_dates(location: str, day: datetime) -> str:
    """Replace `{date}`, `{date-1}` and `{date-1:%Y/%m/%d}` by the day, moved and formatted."""

    def fill(match: re.Match[str]) -> str:
        offset = timedelta(days=int(match[1] + match[2]) if match[1] else 0)
        return (day + offset).strftime(match[3] or "%Y-%m-%d")

    return _DATE.sub(fill, location)


def find_files(location: str, beside: Path, day: datetime | None = None) -> Listing:
    """The data files of a file, folder, glob or S3 URL, in their natural order."""
    storage, base, written = _split(location, beside)
    path = f"{base}/{written}".rstrip("/")
    kind = storage.kind(path)
    if kind == fs.FileType.NotFound and day and _DATE.search(location):
        return find_files(fill_dates(location, day), beside)
    name = storage.scheme + path
    if kind == fs.FileType.File:
        return Listing(storage, name, path.rpartition("/")[0], [path])
    if kind == fs.FileType.Directory:
        root, patterns = path, []
    elif _WILDCARD.search(written):
        root, patterns = base, [pattern for pattern in written.split("/") if pattern]
        while patterns and (
            not _WILDCARD.search(patterns[0])
            or storage.kind(f"{root}/{patterns[0]}") == fs.FileType.Directory
        ):
            root = f"{root}/{patterns.pop(0)}"
    else:
        raise InputError(f"{name} does not exist. {_advice(storage, path)}")
    paths = _walk(storage, root, patterns)
    if not paths:
        found = "matches" if patterns else "holds"
        raise InputError(f"{name} {found} no Parquet files. Check the path, or write them first.")
    return Listing(storage, name, root, sorted(paths, key=_natural_order))


def _split(location: str, beside: Path) -> tuple[Storage, str, str]:
    """The storage, a folder to be taken literally, and the path below it as it was written."""
    if url := _S3.fullmatch(location):
        try:
            files, bucket = fs.FileSystem.from_uri(f"s3://{url[1]}{url[3] or ''}")
        except ValueError as error:
            raise InputError(mask_text(f"{location} is not a valid S3 URL: {error}")) from None
        except OSError as error:
            if "not found" not in str(error):
                raise
            raise InputError(mask_text(f"{location}: there is no such bucket.")) from None
        return Storage(files, "s3://"), bucket, url[2].strip("/")
    if location.startswith("file://"):
        location = unquote(location.removeprefix("file://"))
    if "://" in location:
        raise InputError(
            f"{mask_text(location)} is neither a local path nor an s3:// URL. "
            "Copy or mount the data first."
        )
    path = Path(location)
    if location.startswith("~") and not (beside / path).exists():
        try:
            path = path.expanduser()
        except RuntimeError:
            raise InputError(f"{location}: there is no home folder {path.parts[0]}.") from None
    base = Path(path.anchor) if path.is_absolute() else beside.absolute()
    below = path.parts[path.is_absolute() :]
    while below[:1] == ("..",):
        base, below = base.resolve().parent, below[1:]
    return Storage(), base.as_posix().rstrip("/"), "/".join(below)


def _walk(storage: Storage, root: str, patterns: list[str]) -> set[str]:
    """Files that match `patterns`, one pattern a level, and all in folders that match."""
    found = set()
    level = [(root or "/", tuple(patterns))]
    while level:
        listed = storage.each(storage.children, [folder for folder, _ in level])
        deeper = set()
        for (folder, wanted), children in zip(level, listed, strict=True):
            for child in children:
                if _TABLE_LOGS.fullmatch(child.base_name):
                    raise InputError(
                        f"{storage.scheme}{folder} belongs to a Delta, Hudi or Iceberg table, "
                        "whose files include deleted rows. Export the table as plain Parquet."
                    )
                for rest in _match(child.base_name, wanted):
                    if child.type == fs.FileType.Directory:
                        deeper.add((child.path, rest))
                    elif not rest and not child.base_name.lower().endswith(_NOT_DATA):
                        found.add(child.path)
        level = sorted(deeper)
    return found


def _match(name: str, patterns: tuple[str, ...]) -> list[tuple[str, ...]]:
    """Each way in which `name` can match the first pattern, as the patterns that then remain."""
    pattern = patterns[0] if patterns else "*"
    # Spark's rule: `_SUCCESS` and `_temporary` are hidden, but `_key=value` is a partition.
    hidden = name[0] == "." or (name[0] == "_" and "=" not in name)
    if pattern == "**":
        return ([] if hidden else [patterns]) + _match(name, patterns[1:])
    if hidden and pattern[0] != name[0]:
        return []
    return [patterns[1:]] if name == pattern or fnmatchcase(name, pattern) else []


def _natural_order(path: str) -> tuple[list[str | int], str]:
    """`part-2` before `part-10`, so that rows keep their order as parts are added."""
    pieces = re.split(r"([0-9]+)", path)
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], path


def _hive_values(folders: list[str]) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder[1:])
    return {unquote(key): None if text == _HIVE_NULL else unquote(text) for key, text in pairs}


def _advice(storage: Storage, path: str) -> str:
    if "{" in path:
        return "A path takes {date}, {date-1} or {date-1:%Y/%m/%d}, and no other placeholder."
    folder, _, name = path.rpartition("/")
    while "/" in folder and storage.kind(folder) != fs.FileType.Directory:
        folder, _, name = folder.rpartition("/")
    beside = [child.base_name for child in storage.children(folder)] if folder else []
    if not beside:
        return "Check the path."
    return f"There is no {name!r} in {storage.scheme}{folder}. {suggest(name, sorted(beside))}"
