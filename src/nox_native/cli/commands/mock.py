"""Build and test against the mock API."""

from nox_native.base import report
from nox_native.cli.commands.cargo import cargo
from nox_native.plan import planner as planning
from nox_native.project import features, selection


def main(arguments: list[str]) -> int:
    chosen = selection.of_cargo("test", arguments)
    project, asked = planning.require_cargo(chosen, "the mock session needs a Cargo project")
    names = project.config.mock_features or features.mock_features(asked, chosen)
    code = cargo("test", [*([f"--features={','.join(names)}"] if names else []), *arguments])
    if code == 0:
        report.say("passed against the mock API; nothing ran on a GPU")
    return code
