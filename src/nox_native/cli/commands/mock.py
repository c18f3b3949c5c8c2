"""Build and test against the mock API."""

import re

from nox_native.base import report
from nox_native.cli import here
from nox_native.cli.commands.cargo import run_cargo
from nox_native.project import features, selection
from nox_native.run import provisioning

_SOME_TEST_PASSED = r"test result: .*\. [1-9]\d* passed;"


def main(arguments: list[str]) -> int:
    selected = selection.of_cargo("test", arguments)
    project = here.project(selected)
    cargo = provisioning.require_cargo(project, selected, "the mock session needs a Cargo project")
    mock_features = features.mock_features(cargo, selected, project.config)
    code, output = run_cargo("test", [*selection.feature_flags(mock_features), *arguments])
    if code == 0 and re.search(_SOME_TEST_PASSED, output):
        report.say("passed against the mock API; nothing ran on a GPU")
    elif code == 0:
        report.warn("cargo found no failure, but no test was seen to run")
    return code
