import sys
import sysconfig

import pytest
from support import CACHE, REPOSITORY, unavailable
from support.docker import run_in


@pytest.fixture(scope="session")
def in_bare_container(worker_id):
    """Runs a script in a project, on a machine that has only Python, this checkout, and by default g++.

    To save time, Python's packages are this machine's, and downloads and build output are kept.
    """
    if sys.version_info[:2] != (3, 11):
        unavailable("the container's Python 3.11 cannot use this Python's packages")
    kept = CACHE / "catalogue"
    mounts = {
        REPOSITORY: "/checkout:ro",
        sysconfig.get_path("purelib"): "/packages:ro",
        kept / "cargo": "/root/.cargo",
        kept / "home": "/tools",
        kept / worker_id: "/target",
    }
    env = {
        "PYTHONPATH": "/checkout/src:/packages",
        "PYTHONPYCACHEPREFIX": "/target/pycache",
        "NOX_NATIVE_HOME": "/tools",
        "CARGO_TARGET_DIR": "/target",
        "TERM": "xterm",  # the ncurses crate starts a terminal while it builds
        "CARGO_PROFILE_DEV_DEBUG": "false",
    }
    prelude = 'if command -v cargo make pkg-config; then exit 1; fi\nnn() { python3 -m nox_native "$@"; }\n'

    def run_script(project, script, image="cxx", **options):
        everything = {**mounts, project.root: "/app"}
        return run_in(
            image, prelude + script, mounts=everything, env=env, workdir="/app", **options
        )

    return run_script
