"""Prefect's settings as heldout wants them. Prefect reads them once, when it is imported."""

import os

DEFAULTS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}


def use_safe_defaults() -> None:
    """Switch telemetry off for this process and its children, unless the user has set it."""
    for name, value in DEFAULTS.items():
        os.environ.setdefault(name, value)
