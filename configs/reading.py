"""Reading a config file, and saying what is wrong with it."""

import re
import tomllib
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from heldout.configs.errors import InputError, suggest
from heldout.configs.schema import Config

EXPECTED = {
    "bool": "true or false",
    "dict": "a table",
    "float": "a number",
    "int": "a whole number",
    "list": "a list",
    "model": "a table",
    "string": "text in quotes",
    "tuple": "a list",
}


def read_config(path: Path) -> Config:
    """The validated config at `path`. Raises `InputError` with every fault found."""
    path = path.expanduser()
    table = _read_toml(path)
    if "source" in table:
        raise InputError(f"{path}: unknown key 'source'. The data's paths belong under [data].")
    try:
        return Config.model_validate({**table, "source": path.absolute()})
    except ValidationError as error:
        faults = _explain(error.errors(), table)
        raise InputError("\n".join(f"{path}: {fault}" for fault in faults)) from None


def _read_toml(path: Path) -> dict[str, object]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        beside = sorted(other.name for other in path.parent.glob("*.toml"))
        advice = suggest(path.name, beside) if beside else "`heldout init DIR` writes one."
        raise InputError(f"{path}: there is no such config file. {advice}") from None
    except (IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}. Name a .toml file you can read.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. A config is TOML, saved as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Text goes in straight quotes, true and false "
            "are in lower case, and a path with backslashes needs 'single quotes'."
        ) from None


def _explain(errors: list[ErrorDetails], table: object) -> list[str]:
    """One sentence a key. Pydantic gives a key of several possible types an error for each."""
    by_key: dict[str, list[ErrorDetails]] = {}
    for error in errors:
        by_key.setdefault(_key(error, table), []).append(error)
    faults = []
    for key, found in by_key.items():
        if any(other.startswith((f"{key}.", f"{key}[")) for other in by_key):
            continue
        fault = _fault(found)
        faults.append(f"{key}{': ' if key else ''}{fault}{'' if fault[-1] in '.?' else '.'}")
    return faults


def _key(error: ErrorDetails, value: object) -> str:
    """The key as it stands in the file, without the names of types that pydantic puts in."""
    key = ""
    for step in error["loc"]:
        if isinstance(value, list) and isinstance(step, int):
            key, value = f"{key}[{step}]", value[step]
        elif isinstance(value, dict):
            typed = step if step in value else next((k for k in value if k.lower() == step), None)
            if typed is not None:
                key, value = f"{key}.{typed}", value[typed]
    return key.removeprefix(".")


def _fault(errors: list[ErrorDetails]) -> str:
    if missing := [repr(error["loc"][-1]) for error in errors if error["type"] == "missing"]:
        return f"{' and '.join(missing)} must be given"
    wanted = []
    for error in errors:
        found = error["input"]
        if error["type"] == "value_error":
            return error["msg"].removeprefix("Value error, ")
        if error["type"] == "literal_error":
            choices = re.findall(r"'(.*?)'", error["ctx"]["expected"])
            return f"{found!r} is not known. {suggest(str(found), choices)}"
        if error["type"] in ("too_short", "string_too_short") and not found:
            return "must not be empty"
        kind, _, complaint = error["type"].partition("_")
        if kind not in EXPECTED or complaint not in ("type", "parsing", "from_float"):
            return f"{error['msg'].removeprefix('Input ')}, but is {_show(found)}"
        wanted.append(EXPECTED[kind])
    return f"should be {' or '.join(dict.fromkeys(wanted))}, but is {_show(found)}"


def _show(value: object) -> str:
    # A table or list could hold credentials, and errors are logged and sent on.
    if isinstance(value, dict | list):
        return "a table" if isinstance(value, dict) else "a list"
    return repr(value)
