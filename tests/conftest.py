"""Every test runs under a temporary home and toolchain directory."""

import os
import sys

import pytest
from hypothesis import HealthCheck, settings
from support import CACHE, NO_RUST_SERVER, real_rust_homes

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def move_home(patch, folder):
    patch.setenv("HOME", str(folder))
    if sys.platform == "win32":  # the second is platformdirs' own, since it asks Windows
        patch.setenv("USERPROFILE", str(folder))
        patch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(folder / ".cache"))


@pytest.fixture(scope="session", autouse=True)
def _own_home(tmp_path_factory):
    """Also covers fixtures of a wider scope than one test."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in real_rust_homes().items():
            patch.setenv(name, value)
        for name in list(os.environ):
            if name.startswith(
                ("XDG_", "GITHUB_", "NOX_NATIVE_LOCKED", "NOX_NATIVE_OFFLINE", "CARGO_TARGET_DIR")
            ):
                patch.delenv(name)
        patch.setenv("RUSTUP_DIST_SERVER", NO_RUST_SERVER)
        move_home(patch, tmp_path_factory.mktemp("home"))
        patch.setenv("NOX_NATIVE_HOME", str(CACHE / "home"))
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch, _own_home):
    """This test's own, empty toolchain directory."""
    user = tmp_path_factory.mktemp("user")
    move_home(monkeypatch, user)
    monkeypatch.setenv("NOX_NATIVE_HOME", str(user / "nox-native"))
    return user / "nox-native"
