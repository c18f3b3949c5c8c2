"""Real crates and real packages, in a container that has only Python and g++."""

import pytest
from support.catalogue import CASES, write_case

BUILD_AND_RUN = """
python3 -m nox -s build
env -i /target/debug/app
"""


def lanes(name):
    return pytest.param(name, marks=pytest.mark.docker if CASES[name].get("sample") else ())


@pytest.mark.catalogue
@pytest.mark.parametrize("name", [lanes(name) for name in CASES])
def test_a_crate_builds_with_no_configuration_and_runs_with_no_variables(
    name, project, in_bare_container
):
    write_case(project, name)
    done = in_bare_container(project, BUILD_AND_RUN, timeout=3000)
    assert done.stdout.splitlines()[-1] == "called"
    assert "cannot supply" not in done.stderr
