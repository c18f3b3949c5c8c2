"""The ladder, rung by rung. The host is a folder with a real pkg-config file or program."""

import sys

import pytest
from support import program
from support.planning import configured, crate, host_in, needs_of

from nox_native.base.errors import UsageError
from nox_native.base.records import replace
from nox_native.model.provisions import HostsCopy, LeftOut, Missing, Ours, UsersCopy
from nox_native.model.targets import Side, Target
from nox_native.plan.provide import Policy, provide

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses a Linux pkg-config")

ARM, MUSL = "aarch64-unknown-linux-gnu", "x86_64-unknown-linux-musl"
DAV1D, PROTOC, CAPNP = crate("dav1d-sys"), crate("prost-build"), crate("capnpc")
FFMPEG, OPENSSL = crate("ffmpeg-sys-next", "7.1.0"), crate("openssl-sys")
ORT, OPENCV, PAM = crate("ort", "2.0.0-rc.10"), crate("opencv"), crate("pam-sys")
HAS = {"modules": {"dav1d": "1.3", "openssl": "3.0"}}
TOO_NEW = {"modules": {"hdf5": "1.14.0"}}
HDF5, OWN_HDF5 = crate("hdf5-sys", "0.8.1"), {"env": {"HDF5_DIR": "/mine"}}
SET_UP_FOR_ARM = {"env": {"PKG_CONFIG_SYSROOT_DIR": "/"}, "target": ARM}
OPTIONAL = {"every_feature": True, "is_essential": lambda _: False}
LOCKED_WITHOUT = {"env": {"NOX_NATIVE_LOCKED": "1"}, "lock": []}
OWN_PKG_CONFIG_PATH = {"mine": {"path": "m", "env": {"PKG_CONFIG_PATH": "{root}"}}}

# The crate, the entries under [tools], the other circumstances, and the outcome.
RUNGS = {
    "1: false": (DAV1D, {"dav1d": False}, HAS, LeftOut),
    "1: false, for a tool of ours": (PROTOC, {"protoc": False}, {}, LeftOut),
    "1: false, if hermetic": (DAV1D, {"dav1d": False}, {"hermetic": True}, LeftOut),
    "1: another platform": (DAV1D, {"dav1d": {"platforms": ["macos-arm64"]}}, {}, LeftOut),
    "1: a container's library": (DAV1D, {}, {"in_container": True}, LeftOut),
    "2: path": (DAV1D, {"dav1d": {"path": "x"}}, HAS, UsersCopy),
    "2: path, for a tool of ours": (PROTOC, {"protoc": {"path": "x"}}, {}, UsersCopy),
    "2: path, if hermetic": (DAV1D, {"dav1d": {"path": "x"}}, {"hermetic": True}, UsersCopy),
    "2: path, for another target": (DAV1D, {"dav1d": {"path": "x"}}, {"target": ARM}, UsersCopy),
    "2: path, with no platform": (DAV1D, {"dav1d": {"path": "x"}}, {"target": MUSL}, UsersCopy),
    "3: prefers ours": (PROTOC, {}, {"programs": ["protoc"]}, Ours),
    "3: listed": (DAV1D, {"dav1d": "default"}, HAS, Ours),
    "3: hermetic": (DAV1D, {}, {**HAS, "hermetic": True}, Ours),
    "3: hermetic, before a variable": (HDF5, {}, {**OWN_HDF5, "hermetic": True}, Ours),
    "4: a variable": (HDF5, {}, OWN_HDF5, UsersCopy),
    "4: a variable, with our compiler": (HDF5, {}, {**OWN_HDF5, "our_programs": ["cc"]}, UsersCopy),
    "4: a recipe's variable": (OPENSSL, {}, {"env": {"OPENSSL_DIR": "/mine"}}, UsersCopy),
    "4: a tool that may have it": (DAV1D, OWN_PKG_CONFIG_PATH, {}, LeftOut),
    "5: a library": (DAV1D, {}, HAS, HostsCopy),
    "5: a recipe's library": (OPENSSL, {}, HAS, HostsCopy),
    "5: a program": (CAPNP, {}, {"programs": ["capnp"]}, HostsCopy),
    "5: another target's": (DAV1D, {}, {**HAS, **SET_UP_FOR_ARM}, HostsCopy),
    "5: a build script's": (replace(DAV1D, side=Side.BUILD), {}, {**HAS, "target": ARM}, HostsCopy),
    "6: the host has none": (DAV1D, {}, {}, Ours),
    "6: the host's does not suit": (HDF5, {}, TOO_NEW, Ours),
    "6: our compiler cannot see it": (DAV1D, {}, {**HAS, "our_programs": ["cc"]}, Ours),
    "6: a build script's": (replace(DAV1D, side=Side.BUILD), {}, {"target": ARM}, Ours),
    "6: another target's runtime": (ORT, {}, {"target": ARM}, Ours),
    "6: never this machine's library": (OPENSSL, {}, {**HAS, "target": ARM}, Ours),
    "6: a target with no packages": (ORT, {}, {"target": MUSL}, LeftOut),
    "6: large, and optional": (OPENCV, {}, OPTIONAL, LeftOut),
    "6: large, and essential": (OPENCV, {}, {"every_feature": True}, Ours),
    "7: no package": (PAM, {}, {"hermetic": True}, Missing),
    "7: a stand-in that is not locked": (OPENSSL, {}, LOCKED_WITHOUT, Missing),
    "7: a further target's that is not locked": (
        *(ORT, {}),
        {**LOCKED_WITHOUT, "target": ARM, "further_targets": [Target(ARM)]},
        Missing,
    ),
}


@pytest.fixture
def climb(tmp_path, monkeypatch):
    (tmp_path / "pkg-config").symlink_to(program("pkg-config"))
    for name in ("PATH", "PKG_CONFIG_LIBDIR", "PKG_CONFIG_PATH"):
        monkeypatch.setenv(name, str(tmp_path))

    def provision_for(caller, tools, modules=None, programs=(), env=None, target=None, **policy):
        for module, version in (modules or {}).items():
            (tmp_path / f"{module}.pc").write_text(f"Name: x\nDescription: x\nVersion: {version}\n")
        for name in programs:
            (tmp_path / name).touch(0o755)
        for name, value in (env or {}).items():
            monkeypatch.setenv(name, value)
        settings = configured(**tools)
        needs = needs_of(tmp_path, [(caller,)], settings, target=target)
        need = next(need for need in needs if need.askers == [str(caller)])
        return provide(need, host_in(tmp_path, settings), Policy(settings, **policy))

    return provision_for


@pytest.mark.parametrize("rung", RUNGS)
def test_the_first_rung_that_applies_wins(climb, rung):
    caller, tools, circumstances, expected = RUNGS[rung]
    assert type(climb(caller, tools, **circumstances)) is expected


def test_ours_says_what_is_wrong_with_the_hosts(climb):
    flaw = climb(HDF5, {}, **TOO_NEW).hosts_flaw
    assert flaw == "hdf5 is 1.14.0, but hdf5-sys 0.8.1 needs <1.13"


def test_a_configured_version_that_no_crate_can_use_stops_the_plan(climb):
    with pytest.raises(UsageError, match="asks for ffmpeg 6"):
        climb(FFMPEG, {"ffmpeg": "6"})
