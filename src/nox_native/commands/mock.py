"""Build and test against the mock API."""

from nox_native import planning, report, selection
from nox_native.cargo import features
from nox_native.commands.cargo import cargo
from nox_native.errors import UsageError


def main(arguments: list[str]) -> int:
    chosen = selection.of_cargo("test", arguments)
    project = planning.find_project(chosen)
    asked, _ = planning.find_cargo(project, chosen)
    if asked is None:
        raise UsageError("the mock session needs a Cargo project", "set `manifest` in the config")
    names = project.config.mock_features or features.mock_features(asked, chosen)
    code = cargo("test", [*([f"--features={','.join(names)}"] if names else []), *arguments])
    if code == 0:
        report.say("passed against the mock API; nothing ran on a GPU")
    return code
