"""`doctor` says beforehand what a build will not find, and what it could not look at."""

import json
import sys

import pytest
from support import program
from support.catalogue import install_on_host

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses a Linux pkg-config")
ARM = "--target=armv7-unknown-linux-gnueabihf"


def findings(project, *arguments, **options):
    report = json.loads(project.cli("doctor", "--json", *arguments, code=None, **options).stdout)
    return {finding["code"]: finding for finding in report["findings"]}


def test_a_library_that_is_left_to_the_host(app, host, library):
    app.configure("[tools]\ndav1d = false")
    missing = findings(app)["dev-package-missing"]
    assert missing["severity"] == "error"
    assert "libdav1d-dev" in missing["fix"]
    assert "nox-native add dav1d" in missing["fix"]

    install_on_host(host, library("dav1d", "1.5"))
    assert app.cli("doctor").stdout.splitlines()[-1] == "no problem found"


def test_the_hosts_copy_does_not_count_for_another_target(app, host, library):
    install_on_host(host, library("dav1d", "1.5"))
    missing = findings(app, ARM)["dev-package-missing"]
    assert "pkg-config is not set up for armv7" in missing["message"]
    assert "libdav1d-dev:ARCH" in missing["fix"]
    assert "dev-package-missing" not in findings(app, ARM, env={"PKG_CONFIG_SYSROOT_DIR": "/"})


def test_a_cross_build_that_compiles_c_needs_its_compiler(project):
    project.crate("cc", folder="../cc", main=None, version="1.2.0")
    project.crate(more='[build-dependencies]\ncc = { path = "../cc" }')
    variable = "CC_armv7_unknown_linux_gnueabihf"
    missing = findings(project, ARM, env={variable: "absent-gcc"})["cross-compiler-missing"]
    assert "g++-arm-linux-gnueabihf" in missing["fix"]
    assert "cross-compiler-missing" not in findings(project, ARM, env={variable: program("cc")})


@pytest.fixture
def declares(project, host):
    """A project that asks system-deps for a library outside the catalogue."""
    project.crate("system-deps", folder="../system-deps", main=None, version="7.0.0")
    project.crate(
        more="""
[build-dependencies]
system-deps = { path = "../system-deps" }
[package.metadata.system-deps]
shapes = { version = "2.0", fallback-names = ["shapes2"] }
"""
    )
    project.write("build.rs", "fn main() {}")
    return project


def test_a_system_deps_entry_outside_the_catalogue(declares, host, library):
    missing = findings(declares)["dev-package-missing"]
    assert missing["severity"] == "error"
    assert "shapes.pc" in missing["fix"]

    install_on_host(host, library("shapes", "1.0", module="shapes2"))
    assert (
        "shapes is 1.0, but app 0.1.0 needs >=2.0"
        in findings(declares)["dev-package-missing"]["message"]
    )
    install_on_host(host, library("shapes", "2.1", module="shapes2"))
    assert findings(declares) == {}


def test_what_was_not_checked_is_never_called_fine(declares):
    env = {"SYSTEM_DEPS_SHAPES_NO_PKG_CONFIG": "1"}
    assert list(findings(declares, env=env)) == ["not-checked"]
    assert declares.cli("doctor", env=env).stdout.splitlines()[-1] == "1 thing not checked"
