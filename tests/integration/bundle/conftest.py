import shutil

import pytest
from support import CACHE, REPOSITORY, Project


@pytest.fixture
def shipped(tmp_path, real_tools, monkeypatch):
    """A program and a plug-in, with a feature for each of several real libraries."""
    monkeypatch.setenv("CARGO_TARGET_DIR", str(CACHE / "bundle-target"))
    return Project(shutil.copytree(REPOSITORY / "tests/projects/shipped", tmp_path / "shipped"))
