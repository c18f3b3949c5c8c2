"""Run maturin on a wheel's crate."""

from __future__ import annotations

from pathlib import Path

from nox_native.base import processes, report
from nox_native.base.errors import NoxNativeError
from nox_native.model import versions
from nox_native.plan.plans import Plan
from nox_native.project import selection
from nox_native.run import launch
from nox_native.run.environment import Environment
from nox_native.wheels.job import WheelJob
from nox_native.wheels.subject import Subject

_PRINT_PYTHON = "import sys; print(sys.implementation.name, '%d.%d' % sys.version_info[:2])"
_LEAVE_UNREPAIRED = ("--auditwheel=skip", "--compatibility=linux")


def build(job: WheelJob, python: str, users_arguments: list[str]) -> list[Path]:
    """Build unrepaired wheels for `python`."""
    subcommand = ["pep517", "build-wheel", "--editable"] if job.request.editable else ["build"]
    arguments = [*job.maturin_arguments, *interpreter_option(job.subject, job.plan, python)]
    if selection.option_values(arguments, "--features"):  # maturin then drops its own
        arguments += selection.feature_flags(_features_for(python, job.subject))
    if not chosen_profile(job, users_arguments):
        arguments.append("--profile=dev" if job.request.editable else "--release")
    report.say(" ".join(["maturin", *subcommand, *arguments, *users_arguments]))
    out = job.scratch / "built"
    words = [*subcommand, *arguments, *_LEAVE_UNREPAIRED, f"--out={out}"]
    run(job.environment, job.subject, words, users_arguments, "build the wheel")
    return sorted(out.glob("*.whl"))


def _features_for(python: str, subject: Subject) -> list[str]:
    """List those conditional features of [tool.maturin] that hold for a Python."""
    features = []
    for table in subject.conditional_features:
        name, version = processes.capture([python, "-I", "-c", _PRINT_PYTHON]).output.split()
        is_its_kind = table.get("python-implementation", name).lower() == name
        if is_its_kind and versions.admits_python(table.get("python-version", ""), version):
            features.append(table.required_text("feature"))
    return features


def run(
    environment: Environment, subject: Subject, words: list[str], last_words: list[str], task: str
) -> None:
    cwd = environment.working_folder
    if subject.pyproject and "manifest-path" in subject.maturin.values:
        # pyproject.toml may then be further up than maturin would look from the crate.
        cwd = str(subject.pyproject.parent)
    else:
        words = [*words, f"--manifest-path={subject.manifest}"]
    code, _ = launch.run(environment, ["maturin", *words, *last_words], cwd=cwd)
    if code:
        raise NoxNativeError(f"maturin could not {task}", "see its message above")


def interpreter_option(subject: Subject, plan: Plan, python: str) -> list[str]:
    embeds_python = any(crate.name == "pyo3-ffi" for crate in plan.graph)
    return ["--interpreter", python] if embeds_python or not subject.is_program(plan.graph) else []


def chosen_profile(job: WheelJob, users_arguments: list[str]) -> str:
    if profile := option(users_arguments, "--profile"):
        return profile
    if "--release" in users_arguments or "-r" in users_arguments:
        return "release"
    settings = job.subject.maturin
    for_editable = settings.get("editable-profile", "") if job.request.editable else ""
    return for_editable or settings.get("profile", "")


def option(words: list[str], name: str) -> str:
    return selection.last_value(selection.Arguments(words, stop_at_word=False).other_options, name)
