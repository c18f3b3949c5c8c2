"""Build and test against the mock API."""

from nox_native.base import report
from nox_native.cli import here
from nox_native.cli.commands.cargo import run_cargo
from nox_native.project import features, selection
from nox_native.run import provisioning


def main(arguments: list[str]) -> int:
    selected = selection.of_cargo("test", arguments)
    project = here.project(selected)
    cargo = provisioning.require_cargo(project, selected, "the mock session needs a Cargo project")
    mock_features = features.mock_features(cargo, selected, project.config)
    code = run_cargo("test", [*selection.feature_flags(mock_features), *arguments])
    if code == 0:
        report.say("passed against the mock API; nothing ran on a GPU")
    return code
