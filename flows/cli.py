"""The `heldout` command. Each command imports what it needs, so that `--help` is quick."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import App, CycloptsError, Parameter

from heldout.configs.errors import InputError

app = App(
    name="heldout",
    help="Should a candidate model replace the baseline, and what changed since the last run?",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)


@app.command(sort_key=0)
def run(
    config: Path,
    /,
    *,
    out: Path = Path("reports"),
    json: bool = False,
    no_server: bool = False,
    gate: bool = False,
) -> int:
    """Evaluate a config's models and write the report."""
    import secrets
    from datetime import UTC, datetime

    from heldout.configs.reading import read_config
    from heldout.flows.evaluate import evaluate
    from heldout.tasks.result import RunRecord
    from heldout.tasks.steps import Steps

    now = datetime.now(UTC)
    record = RunRecord(
        id=f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(4)}",
        started=now,
        scheduled=now,
        command=f"heldout run {config}",
    )
    result = evaluate(
        read_config(config), record, out.resolve(), Steps(lambda name: print(name, file=sys.stderr))
    )
    print(result.model_dump_json() if json else result.report)
    return 3 if gate and not (result.verdict and result.verdict.decision == "promote") else 0


@app.command(sort_key=2)
def init(
    directory: Path,
    /,
    *,
    train: str | None = None,
    test: str | None = None,
    path: str | None = None,
    target: str | None = None,
    positive: str | None = None,
) -> None:
    """Write a config for your data or, with no options, the examples and their data.

    Args:
        directory: The folder to write to. Nothing in it is overwritten.
        train: The training rows: a Parquet file, folder, glob or s3:// URL.
        test: The held-out rows.
        path: One table for heldout to split, in place of --train and --test.
        target: The column to predict.
        positive: The positive label, if the target has two values.
    """
    from heldout.flows.init import init

    init(directory, train=train, test=test, path=path, target=target, positive=positive)


@app.command(sort_key=3)
def check(config: Path, /) -> None:
    """Check a config against its data, without training.

    Args:
        config: The config file.
    """
    from heldout.flows.check import check

    check(config)


@app.command(sort_key=4)
def predict(run_dir: Path, data: str, /, *, out: Path, model: str | None = None) -> None:
    """Apply a run's saved model and threshold to new rows.

    Args:
        run_dir: The run's folder.
        data: The rows: a Parquet file, folder, glob or s3:// URL.
        out: The Parquet file to write.
        model: Which model to apply. By default the one that the verdict names.
    """
    from heldout.flows.predict import predict

    predict(run_dir, data, out, model)


def main() -> None:
    try:
        status = app(exit_on_error=False)
    except CycloptsError:
        status = 2
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        status = 2
    sys.exit(status)
