"""`heldout init`: the examples, or a first config for the user's own data."""

import json
import shlex
from datetime import datetime
from importlib import resources
from pathlib import Path

import numpy as np

from heldout.configs.errors import InputError
from heldout.configs.schema import safe_name
from heldout.metrics.sample import Label
from heldout.tasks.data.labels import binary_classes, list_labels, refuse_two_spellings
from heldout.tasks.data.roles import align_types
from heldout.tasks.data.survey import Survey, survey
from heldout.tasks.data.table import Table, open_table
from heldout.tasks.data.target import guess_task, merge_labels, read_answers

CONFIG_NAME = "heldout.toml"

_MODELS = """
# The first model is the baseline. To judge predictions that are already in the test table,
# give a model probability = "COLUMN" or prediction = "COLUMN" in place of an estimator.
[models.linear]
estimator = "linear"

[models.boosting]
estimator = "boosting"
"""


def init(
    directory: Path,
    *,
    train: str | None = None,
    test: str | None = None,
    path: str | None = None,
    target: str | None = None,
    positive: Label | None = None,
) -> None:
    """Write the examples into `directory`, or given data, a config for it. Overwrites nothing."""
    directory = Path(directory).expanduser()
    if not (train or test or path or target or positive is not None):
        _write_new(directory, _examples())
        print(f"Wrote the examples and their data to {directory}.")
        print(f"Next: heldout run {shlex.quote(str(directory / 'late-flights.toml'))}")
        return
    given = {"train": train, "test": test, "path": path}
    locations = {key: str(location) for key, location in given.items() if location}
    if not target or list(locations) not in (["train", "test"], ["path"]):
        raise InputError(
            "Give --target with --train and --test, or with --path for one table to split. "
            "With no options, init writes the examples."
        )
    config = directory / CONFIG_NAME
    text = _draft(directory, locations, target, positive)
    _write_new(directory, {CONFIG_NAME: text.encode()})
    print(f"Wrote {config}. Its comments say what was guessed.")
    if "\n# positive = " in text:
        print("Set positive in it, under [data], to the class that you want to find.")
    print(f"Next: heldout run {shlex.quote(str(config))}")


def _examples() -> dict[str, bytes]:
    configs = resources.files("heldout.configs")
    files = {file.name: file for file in configs.iterdir() if file.name.endswith(".toml")}
    files |= {f"data/{file.name}": file for file in configs.joinpath("data").iterdir()}
    return {name: file.read_bytes() for name, file in files.items()}


def _write_new(directory: Path, files: dict[str, bytes]) -> None:
    for name in files:
        if (directory / name).exists():
            raise InputError(
                f"{directory / name} already exists, and init overwrites nothing. "
                "Name another folder, or remove the file."
            )
    for name, content in files.items():
        try:
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            with (directory / name).open("xb") as file:
                file.write(content)
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise InputError(
                f"Cannot write {directory / name}: {error.strerror}. Name another folder."
            ) from None


def _draft(directory: Path, locations: dict[str, str], target: str, positive: Label | None) -> str:
    tables = [open_table(location, day=datetime.now()) for location in locations.values()]
    if len(tables) == 2:
        tables = list(align_types(tables[0], tables[1], target))
    task, positive_lines = _task_lines(tables, target, positive)
    # Every draft has one file name, so the default would put all their reports in one history.
    name = safe_name(directory.resolve().name or target)
    lines = [
        f"name = {_toml(name)}",
        task,
        "",
        "[data]",
        *(f"{key} = {_toml(_seen_from(directory, place))}" for key, place in locations.items()),
        *(["test_fraction = 0.3"] if "path" in locations else []),
        f"target = {_toml(target)}",
        *positive_lines,
        *_role_lines(survey(tables[0], tables[-1], target), one_table="path" in locations),
    ]
    return "\n".join([*lines, _MODELS])


def _task_lines(tables: list[Table], target: str, positive: Label | None) -> tuple[str, list[str]]:
    for table in tables:
        table.require(target, "--target")
    splits = [
        read_answers(table, target, None if positive is None else "binary") for table in tables
    ]
    if any(answers.labels is None for answers in splits):
        return 'task = "regression"', []
    splits = [answers.where(answers.known()) for answers in splits]
    labels = merge_labels(splits, target)
    if not labels:
        raise InputError(f"--target: no row has a value for {target!r}. Name another column.")
    refuse_two_spellings(labels, target)
    task, plain = guess_task(labels, sum(len(answers.values) for answers in splits))
    if task != "binary" and positive is None:
        numbered = task == "multiclass" and not isinstance(labels[0], str)
        note = '  # or "regression", if these numbers are amounts' if numbered or not plain else ""
        return f"task = {_toml(task)}{note}", []
    if positive is not None or len(labels) == 1 or set(labels) in ({0, 1}, {-1, 1}):
        chosen = binary_classes(labels, positive, target)[1]
        return 'task = "binary"', [f"positive = {_toml(chosen)}"]
    rarer = labels[np.bincount(splits[0].truth(labels), minlength=2).argmin()]
    return 'task = "binary"', [f"# positive = {_toml(rarer)}  # choose: {list_labels(labels)}"]


def _role_lines(found: Survey, *, one_table: bool) -> list[str]:
    lines = []
    roles = (
        ("id", found.ids, "names each row"),
        ("group", found.groups or ["COLUMN"], "if rows of one customer or day are alike"),
        ("time", found.times, "orders the rows, and is then no feature"),
    )
    for key, columns, meaning in roles:
        if columns:
            # A guess that the data does not bear out is only offered, as a comment.
            column = next((name for name in columns if name in found.apart), columns[0])
            lines.append(
                f"{'' if column in found.apart else '# '}{key} = {_toml(column)}  # {meaning}"
            )
    if found.times and one_table:
        lines.append('# test_last = "30d"  # with time, in place of test_fraction')
    lines.append("# Ignore every column that is not yet known when a prediction is made.")
    ignored = [f"  {_toml(name)},  # {why}" for name, why in found.ignore.items()]
    lines += ["ignore = [", *ignored, "]"] if ignored else ["ignore = []"]
    if found.slices:
        slices = ", ".join(map(_toml, found.slices))
        lines.append(f"slices = [{slices}]  # without this line, all features are searched")
    return lines


def _seen_from(directory: Path, location: str) -> str:
    """Relative if the data is in the config's folder, so that the two can move together."""
    if "://" in location or location.startswith("~"):
        return location
    path = Path(location).absolute()
    inside = path.is_relative_to(directory.absolute())
    return (path.relative_to(directory.absolute()) if inside else path).as_posix()


def _toml(value: Label) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
