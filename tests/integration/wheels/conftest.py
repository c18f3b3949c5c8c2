import socket
import sys
import zipfile

import pytest
from support import run


class Installed:
    """A wheel that pip has put into a new environment, used with no toolchain and next to no variables."""

    def __init__(self, wheel, folder, *options):
        self.folder = folder
        run([sys.executable, "-m", "venv", "--without-pip", folder])
        pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
        run([*pip, "install", "-q", "--no-compile", *options, wheel])

    def run(self, program, *arguments, variables=(), **options):
        return run(
            ["env", "-i", *variables, self.folder / "bin" / program, *arguments], cwd="/", **options
        )


@pytest.fixture
def install(tmp_path_factory):
    return lambda wheel, *options, name="user's env": Installed(
        wheel, tmp_path_factory.mktemp(name) / "env", *options
    )


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.socket() as listener:
            listener.bind(("127.0.0.1", 0))
            return listener.getsockname()[1]

    return find


@pytest.fixture(scope="session")
def members():
    def read(wheel):
        with zipfile.ZipFile(wheel) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    return read


@pytest.fixture(scope="session")
def requirements(members):
    def read(wheel):
        (metadata,) = (
            data.decode() for name, data in members(wheel).items() if name.endswith("/METADATA")
        )
        return [
            line.partition(": ")[2]
            for line in metadata.splitlines()
            if line.startswith("Requires-Dist: ")
        ]

    return read
