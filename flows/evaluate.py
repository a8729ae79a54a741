"""The evaluation, as the list of its steps."""

from functools import partial
from pathlib import Path

from heldout.configs.schema import Config
from heldout.flows.garbage import importing
from heldout.metrics.diagrams.charts import chart_data
from heldout.tasks.assemble import Findings, assemble
from heldout.tasks.checks.run import check_data, check_models
from heldout.tasks.data.load import load_splits
from heldout.tasks.judge.compare import compare_models
from heldout.tasks.judge.rules import plan_rules
from heldout.tasks.judge.verdict import reach_verdict
from heldout.tasks.models.plan import plan_models
from heldout.tasks.models.run import train_and_score
from heldout.tasks.report.assets import prepare_assets
from heldout.tasks.report.page import write_report
from heldout.tasks.result import Result, RunRecord
from heldout.tasks.steps import Steps
from heldout.tasks.store.folder import run_folder, write_result
from heldout.tasks.store.history import add_history
from heldout.tasks.store.predictions import write_predictions


def evaluate(config: Config, run: RunRecord, out: Path, steps: Steps) -> Result:
    """Evaluate the config's models, and leave a whole run folder under `out` or none."""
    prepare_assets()
    splits = steps.run("load data", partial(load_splits, config, run.scheduled))
    rules = plan_rules(config, splits)
    with importing():
        plans = plan_models(config, splits)
    checks = steps.run("check data", partial(check_data, config, splits))
    with run_folder(out, config.name, run.id) as folder:
        models = train_and_score(plans, config, splits, folder.draft, out, steps)
        compared = steps.run("compare", partial(compare_models, splits, models, rules))
        checks += steps.run(
            "check models", partial(check_models, config, splits, models, rules, compared)
        )
        verdict = steps.run("judge", partial(reach_verdict, compared, models, rules, checks))
        charts = steps.run(
            "trace curves",
            partial(chart_data, splits.sample, compared.predictions, rules.confidence),
        )
        steps.run(
            "store predictions", partial(write_predictions, config, splits, models, folder.draft)
        )
        found = Findings(splits, models, rules, compared, checks, verdict, charts)
        result = assemble(config, run, found, folder.final, steps.timings)
        result = steps.run("recall earlier runs", partial(add_history, result, out))
        steps.run("store result", partial(write_result, result, folder.draft))
        steps.run("write report", partial(write_report, result, folder.draft))
    return result
