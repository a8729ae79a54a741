"""The `heldout` command. Each command imports what it needs, so that `--help` is quick."""

import gc
import os
import signal
import sys
from pathlib import Path
from typing import Annotated, NoReturn

from cyclopts import App, CycloptsError, Parameter, validators

from heldout.tasks.settings import use_safe_defaults

FAILED, BAD_INPUT, NOT_PROMOTED = 1, 2, 3

app = App(
    name="heldout",
    help="Should a candidate model replace the baseline, and what changed since the last run?",
    default_parameter=Parameter(negative=()),
    help_format="plaintext",
    result_action="return_value",
    suppress_keyboard_interrupt=False,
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
    """Evaluate a config's models and write the report.

    Args:
        config: The config file.
        out: The folder of reports.
        json: Print only result.json on stdout.
        no_server: Run the same steps without recording them in Prefect, which starts faster.
        gate: Exit with 3 unless the verdict is promote.
    """
    _log_to_terminal("CRITICAL")
    from heldout.flows.run import run

    verdict = run(config, out, json=json, recorded=not no_server).verdict
    return NOT_PROMOTED if gate and not (verdict and verdict.decision == "promote") else 0


@app.command(sort_key=1)
def serve(
    configs: list[Path],
    /,
    *,
    out: Path = Path("reports"),
    port: Annotated[int | None, Parameter(validator=validators.Number(gte=0, lte=65535))] = None,
    host: str = "127.0.0.1",
    url: str | None = None,
    limit: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 3,
) -> None:
    """Run configs on their schedules, and serve the Prefect UI and the reports.

    Args:
        configs: Config files, or folders of them.
        out: The folder of reports.
        port: By default 4200, or 4201 beside a Prefect server on 4200.
        host: The address to listen on. Any but loopback needs a password.
        url: The address to put in links, if people come through a proxy or another name.
        limit: The most runs at one time.
    """
    _log_to_terminal("WARNING")
    from heldout.flows.serving.serve import serve

    serve(configs, out, host, port, url, limit)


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
def predict(
    run_dir: Path, data: str, /, *, out: Path, model: str | None = None, no_server: bool = False
) -> None:
    """Apply a run's saved model and threshold to new rows.

    Args:
        run_dir: The run's folder.
        data: The rows: a Parquet file, folder, glob or s3:// URL.
        out: The Parquet file to write.
        model: Which model to apply. By default the one that the verdict names.
        no_server: Do not record the run in Prefect, which starts faster.
    """
    _log_to_terminal("CRITICAL")
    from heldout.flows.predict import predict

    if no_server:
        predict(run_dir, data, out, model)
        return
    from heldout.flows.connection import connect

    with connect() as connection:
        from heldout.flows.recorded import run_prediction

        connection.wait()
        run_prediction(run_dir, data, out, model)


def main() -> NoReturn:
    use_safe_defaults()
    signal.signal(signal.SIGTERM, _interrupt)
    try:
        status = app(exit_on_error=False)
    except CycloptsError:
        status = BAD_INPUT
    except KeyboardInterrupt:
        _leave(128 + signal.SIGINT)
    except Exception as error:
        _leave(_report(error))
    # This spares the interpreter a last search for garbage among everything it has imported.
    gc.freeze()
    sys.exit(status)


def _report(error: Exception) -> int:
    from heldout.configs.errors import InputError
    from heldout.flows.errors import explain, trace

    print(f"{trace(error)}error: {explain(error)}", file=sys.stderr)
    return BAD_INPUT if isinstance(error, InputError) else FAILED


def _leave(status: int) -> NoReturn:
    """Exit without waiting for steps that were left running on other threads."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def _interrupt(number: int, frame: object) -> NoReturn:
    raise KeyboardInterrupt


def _log_to_terminal(level: str) -> None:
    """Prefect's own log is in its UI. The terminal gets heldout's shorter account."""
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", level)
