"""The disk or bucket that holds a table, and which of its errors will pass."""

import errno
import os
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

import pyarrow as pa
from pyarrow import fs

from heldout.configs.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

Stamp = tuple[int | bytes, ...]

_LASTING_ERRNOS = (errno.EACCES, errno.ELOOP, errno.ENAMETOOLONG, errno.ENOENT, errno.ENOTDIR)
_LASTING_ON_S3 = re.compile(
    r"AWS Error (ACCESS_DENIED|INVALID_ACCESS_KEY_ID|NO_SUCH_BUCKET|SIGNATURE_DOES_NOT_MATCH)"
)
_REQUESTS_AT_ONCE = 16


class FileChangedError(OSError):
    """A file is no longer the one that the run began with."""


@dataclass(frozen=True)
class Storage:
    files: fs.FileSystem = field(default_factory=fs.LocalFileSystem, repr=False)
    scheme: str = ""
    """What stands before a path to make its URL."""

    def kind(self, path: str) -> fs.FileType:
        with self.errors(path):
            return self.files.get_file_info(path).type

    def children(self, folder: str) -> list[fs.FileInfo]:
        with self.errors(folder):
            return list(self.files.get_file_info(fs.FileSelector(folder, allow_not_found=True)))

    def stamp(self, path: str) -> Stamp:
        """The file's size, and then what changes whenever it is written."""
        if self.scheme:
            with self.files.open_input_file(path) as file:
                return file.size(), file.metadata()["ETag"]
        status = os.stat(path)  # noqa: PTH116 (making a Path costs more than the call)
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def confirm(self, path: str, stamp: Stamp) -> None:
        """Raise unless the file is still the one that had this stamp."""
        try:
            if self.stamp(path) == stamp:
                return
        except FileNotFoundError:
            pass
        raise FileChangedError(
            f"{self.scheme}{path} changed while the run was reading it. "
            "Run again once it has been written."
        )

    def each(self, action: Callable[[T], R], items: Sequence[T], *, small: bool = False) -> list[R]:
        """Apply `action` side by side: on a network, mostly to overlap the waiting.

        Reading `small` local files is nearly all Python, in which threads only hinder each other.
        """
        if len(items) < 2 or (small and not self.scheme):
            return [action(item) for item in items]
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE if self.scheme else pa.cpu_count()) as pool:
            return list(pool.map(action, items))

    @contextmanager
    def errors(self, path: str) -> Iterator[None]:
        """Turn what no retry will cure into `InputError`, and let the rest pass as `OSError`."""
        name = self.scheme + path
        try:
            yield
        except (FileChangedError, MemoryError):
            raise
        except (OSError, pa.ArrowException) as error:
            number = getattr(error, "errno", None)
            if number in _LASTING_ERRNOS or _LASTING_ON_S3.search(str(error)):
                raise InputError(
                    f"{name} cannot be read: {error}. Check the path and your access to it."
                ) from None
            if number is not None or "AWS Error" in str(error):
                raise
            raise InputError(
                f"{name} is damaged or encrypted: {str(error).strip().rstrip('.')}. "
                "Write the file again."
            ) from None
