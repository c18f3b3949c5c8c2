"""Windows' own Rust, and conda-forge's own DLLs, under Wine."""

import pytest
from support.catalogue import CASES, write_case

pytestmark = pytest.mark.wine


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.get("wine")])
def test_a_crate_links_our_library_and_its_program_starts_by_itself(name, project, wine):
    write_case(project, name)
    wine.nox("build", cwd=project.root)
    assert f'name = "{name}"' in (project.root / "nox-native.lock").read_text()
    assert wine.run("target/debug/app.exe", cwd=project.root).stdout.strip() == "called"
