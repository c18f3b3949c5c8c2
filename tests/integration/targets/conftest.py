import shutil

import pytest
from support import REPOSITORY, Project
from support.rust_server import RustServer


@pytest.fixture
def rust_server(tmp_path, monkeypatch):
    with RustServer(tmp_path / "rust-server") as running:
        monkeypatch.setenv("RUSTUP_DIST_SERVER", running.url)
        yield running


@pytest.fixture
def sample(tmp_path, real_tools):
    """A program that calls C, and with its features C++, CMake and bindgen."""
    return Project(shutil.copytree(REPOSITORY / "tests/projects/targets", tmp_path / "a sample"))
