"""Prove that a library loads."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from nox_native.diagnose.catalog import identify
from nox_native.diagnose.codes import finding
from nox_native.diagnose.probes import failures
from nox_native.host.isolated import run_isolated
from nox_native.model.findings import Check


def probe_load(
    library: Path,
    *,
    env: Mapping[str, str] | None = None,
    timeout: float = failures.DEFAULT_TIMEOUT,
) -> Check:
    """Load `library`, which runs its start-up code. A bare name is looked up by the loader."""
    subject = f"load {library.name}"
    if identify(library.name).role == "provider":
        message = f"{library.name} was not loaded: a provider starts only inside ONNX Runtime"
        note = finding("provider-loaded-directly", message, severity="info")
        return Check(subject, "skipped", (note,))
    script = Path(__file__).with_name("load_child.py")
    outcome = run_isolated(script, str(library), timeout=timeout, env=env)
    if outcome.failure:
        findings = failures.explain_crash(outcome, f"loading {library}", "library-init-failed")
        return Check(subject, outcome.failure, findings)
    if error := outcome.value:
        return Check(subject, "did not load", failures.explain_load_error(library, error))
    return Check(subject, "loaded")
