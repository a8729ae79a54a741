"""Importing by path, from installed packages and from modules beside a config.

Two configs may each have a `models.py`, and a file may be edited between two runs of one
process. So only one folder's modules are loaded at a time, and they are dropped when they change.
"""

import importlib
import pkgutil
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from heldout.configs.errors import InputError, suggest


def is_installed(name: str) -> bool:
    """Whether a top-level module comes from Python itself or from site-packages."""
    if name in sys.stdlib_module_names or name in ("heldout", "__main__"):
        return True
    sites = [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
    spec = PathFinder.find_spec(name, sites)
    return spec is not None and spec.has_location


class _FreshLoader(SourceFileLoader):
    """Compiles the source each time: cached bytecode misses a quick edit, and is litter."""

    def get_code(self, fullname: str) -> CodeType:
        source = _finder.sources[Path(self.path)] = self.get_data(self.path)
        return compile(source, self.path, "exec", dont_inherit=True)


class _Finder:
    def __init__(self) -> None:
        self.folders: tuple[Path, ...] = ()
        self.names: set[str] = set()
        self.sources: dict[Path, bytes] = {}
        self.users = 0
        self.turn = threading.Condition()

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        *packages, last = name.split(".")
        if packages and packages[0] not in self.names:
            return None
        spec = PathFinder.find_spec(name, [str(top.joinpath(*packages)) for top in self.folders])
        if spec is None or (not packages and is_installed(name)):
            return None
        if spec.origin is None:
            # A plain folder such as `data/` must not hide a real package of that name.
            elsewhere = [entry for entry in sys.path if Path(entry) not in self.folders]
            others = (finder for finder in sys.meta_path if finder is not self)
            if not packages and any(finder.find_spec(name, elsewhere) for finder in others):
                return None
            spec.submodule_search_locations = list(spec.submodule_search_locations or ())
        elif isinstance(spec.loader, SourceFileLoader):
            spec.loader = _FreshLoader(name, spec.origin)
            # A saved copy keeps the original's `__file__`, to find the files that lay beside it.
            spec.origin = str(self.folders[-1] / self.relative(Path(spec.origin)))
        self.names.add(packages[0] if packages else last)
        return spec

    def relative(self, file: Path) -> Path:
        return next(file.relative_to(top) for top in self.folders if file.is_relative_to(top))

    def is_current(self, folders: tuple[Path, ...]) -> bool:
        return folders == self.folders and all(
            file.is_file() and file.read_bytes() == source for file, source in self.sources.items()
        )

    def switch(self, folders: tuple[Path, ...]) -> None:
        for _, name, _ in pkgutil.iter_modules(map(str, folders)):
            file = getattr(sys.modules.get(name), "__file__", None) or "/"
            if not is_installed(name) and not Path(file).is_relative_to(folders[0]):
                self.names.add(name)
        for name in list(sys.modules):
            if name.partition(".")[0] in self.names:
                del sys.modules[name]
        # For the processes that an estimator starts, which inherit the path but not this finder.
        for entry in set(map(str, self.folders)) & set(sys.path):
            del sys.path[-1 - sys.path[::-1].index(entry)]
        sys.path += map(str, folders)
        self.folders, self.names, self.sources = folders, set(), {}
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)


_finder = _Finder()


@contextmanager
def modules_in(*folders: Path) -> Iterator[None]:
    """Make the folders' modules importable. A thread that needs other folders waits its turn."""
    with _finder.turn:
        _finder.turn.wait_for(lambda: not _finder.users or _finder.folders == folders)
        if not _finder.users:
            PathFinder.invalidate_caches()
            if not _finder.is_current(folders):
                _finder.switch(folders)
        _finder.users += 1
    try:
        yield
    finally:
        with _finder.turn:
            _finder.users -= 1
            _finder.turn.notify_all()


def own_sources() -> dict[Path, bytes]:
    """The source of the user's modules as it was imported, by path within their folder."""
    return {_finder.relative(file): source for file, source in list(_finder.sources.items())}


def import_object(path: str, beside: Path) -> object:
    """The object at `package.module.name` or `package.module:name`.

    `beside` is the config file, or its folder.
    """
    parts = path.strip().replace(":", ".").split(".")
    if len(parts) < 2 or not all(parts):
        raise InputError(f"{path!r} is not an import path. Write it as module.name.")
    folder = (beside if beside.is_dir() else beside.parent).resolve()
    with modules_in(folder):
        found: object = _import(parts[0], path)
        if found is None:
            known = [module.name for module in pkgutil.iter_modules([str(folder), *sys.path])]
            hint = suggest(parts[0], known)
            raise InputError(
                f"Cannot import {path!r}: there is no module {parts[0]!r}. Install it, or put "
                f"{parts[0]}.py in {folder}. {hint if hint.endswith('?') else ''}".strip()
            )
        for depth, name in enumerate(parts[1:], start=1):
            parent, within = found, ".".join(parts[:depth])
            found = getattr(parent, name, None)
            if found is None and hasattr(parent, "__path__"):
                found = _import(f"{within}.{name}", path)
            if found is None:
                raise InputError(
                    f"Cannot import {path!r}: {within} has no {name!r}. "
                    + _advice(parent, name, folder / f"{within}.py")
                )
        return found


def _import(module: str, path: str) -> ModuleType | None:
    try:
        return importlib.import_module(module)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and error.name == module:
            return None
        raise InputError(
            f"Cannot import {path!r}: {module} raised {type(error).__name__}: {error}"
        ) from error


def _advice(parent: object, name: str, own_file: Path) -> str:
    if own_file.is_file() and is_installed(own_file.stem):
        return f"An installed module of that name hides {own_file}; rename the file."
    modules = [module.name for module in pkgutil.iter_modules(getattr(parent, "__path__", []))]
    return suggest(name, (known for known in [*dir(parent), *modules] if known[0] != "_"))
