"""Prove that a library loads."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from nox_native.diagnose.catalog import identify
from nox_native.diagnose.codes import finding
from nox_native.diagnose.probes.failures import TIMEOUT, died, not_loaded
from nox_native.diagnose.render import Check
from nox_native.host.isolated import run_isolated


def probe_load(
    library: Path, *, env: Mapping[str, str] | None = None, timeout: float = TIMEOUT
) -> Check:
    """Load `library`, which runs its start-up code. A bare name is looked up by the loader."""
    subject = f"load {library.name}"
    if identify(library.name).role == "provider":
        message = f"{library.name} was not loaded: a provider starts only inside ONNX Runtime"
        return Check(
            subject, "skipped", (finding("provider-loaded-directly", message, severity="info"),)
        )
    outcome = run_isolated(
        Path(__file__).with_name("load_child.py"), str(library), timeout=timeout, env=env
    )
    if outcome.failure:
        return Check(
            subject,
            outcome.failure,
            tuple(died(outcome, f"loading {library}", "library-init-failed")),
        )
    if outcome.value:
        return Check(subject, "did not load", not_loaded(library, outcome.value))
    return Check(subject, "loaded")
