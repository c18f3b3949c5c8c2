"""Published crates, adopted as the README says, in a container with no Rust, clang, protoc, cmake or make.

docs/platforms.md has the results. Each crate gets the two-line noxfile, and what CONFIGURATION says.
"""

import os
import shlex
import shutil
from pathlib import Path

import pytest
from support import CACHE, REPOSITORY, run
from support.docker import run_in

pytestmark = pytest.mark.adoption

PASSED = "test result: ok"
FINISHED = "Finished"
ORT = "test -- --lib --no-default-features --features std,ndarray,api-29"
# These read models from tests/data, which the published crate leaves out.
ORT_SKIPS = " ".join(
    f"--skip=tests::test_{name}"
    for name in (
        *(
            "session_devices",
            "compile_in_memory",
            "op_attrs",
            "variadic_io",
            "custom_ops",
            "lora",
            "1_30_config_keys",
        ),
        *("commit_from_memory_directly", "session_builder_clone", "custom_missing_key"),
    )
)
CASES = [
    ("rustnn@0.5.12", "build -- --features trtx-runtime", FINISHED),
    ("rustnn@0.5.12", "mock -- --lib", PASSED),
    ("rustnn@0.5.12", "test -- --lib --features onnx-runtime", PASSED),
    ("rustnn@0.6.0", "build -- --ignore-rust-version --features trtx-runtime", FINISHED),
    ("rustnn@0.6.0", "build -- --ignore-rust-version --features trtx-runtime-mock", FINISHED),
    ("rustnn@0.6.0", "build -- --ignore-rust-version --features onnx-runtime", FINISHED),
    ("trtx@0.8.0", "mock", PASSED),
    ("trtx@0.8.0", "test -- --features mock_runtime", PASSED),
    ("trtx@0.9.1", "mock", PASSED),
    ("trtx@0.9.1", "test -- --features mock_runtime", PASSED),
    ("ort@2.0.0-rc.15", f"{ORT},load-dynamic -- {ORT_SKIPS}", PASSED),
    ("ort@2.0.0-rc.15", f"{ORT} -- {ORT_SKIPS}", PASSED),
    ("zstd-safe@7.2.4", "test -- --features bindgen,std", PASSED),
    ("libsqlite3-sys@0.35.0", "test -- --features bundled,buildtime_bindgen", PASSED),
    ("prost-wkt-types@0.7.0", "test", PASSED),
    ("etcd-client@0.16.1", "build", FINISHED),
    ("libz-ng-sys@1.1.22", "build", FINISHED),
]
# Its rust-toolchain.toml pins a Rust that is newer than any that is tested here.
CONFIGURATION = {"rustnn@0.6.0": '[tools]\nrust = "1.95"\n'}
STATE = CACHE / "adoption"


def as_a_newcomer(script, *arguments, **options):
    # The crates share a target folder, and build without debug information, only to save time.
    env = {
        "CARGO_TARGET_DIR": "/root/target",
        "CARGO_PROFILE_DEV_DEBUG": "0",
        "CARGO_INCREMENTAL": "0",
    }
    env["CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS"] = "fallback"
    mounts = {STATE: "/root", REPOSITORY: "/nox-native:ro"}
    return run_in(
        "cxx", script, *arguments, mounts=mounts, env=env, workdir="/root", timeout=3600, **options
    )


@pytest.fixture(scope="module")
def installed():
    shutil.rmtree(STATE / "crates", ignore_errors=True)
    STATE.mkdir(parents=True, exist_ok=True)
    as_a_newcomer(
        """
        if command -v cargo clang protoc cmake make pkg-config; then exit 1; fi
        python3 -m venv venv && venv/bin/pip install -q /nox-native
        """
    )


def published(crate):
    """The crate's source, with the Cargo.lock that it was published with."""
    folder = STATE / "crates" / crate.replace("@", "-")
    if not folder.exists():
        run(["cargo", "info", crate], cwd=STATE)
        sources = Path(os.environ["CARGO_HOME"], "registry", "src")
        source = next(
            path
            for path in sources.glob(f"*/{folder.name}*")
            if path.name.partition("+")[0] == folder.name
        )
        shutil.copytree(source, folder)
        if crate in CONFIGURATION:
            (folder / "nox-native.toml").write_text(CONFIGURATION[crate])
    return folder


@pytest.mark.parametrize(
    ("crate", "command", "expected"), CASES, ids=[f"{case[0]} {case[1][:75]}" for case in CASES]
)
def test_it_builds_from_the_readme_alone(installed, crate, command, expected):
    script = (
        'export PATH=/root/venv/bin:$PATH; cd "crates/$1"; shift; nox-native init; nox -s "$@" 2>&1'
    )
    done = as_a_newcomer(script, published(crate).name, *shlex.split(command), code=None)
    (STATE / f"{crate} {command[:75]}.log").write_text(done.stdout)
    assert done.returncode == 0 and expected in done.stdout, done.stdout[-6000:]
