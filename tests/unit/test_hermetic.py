"""Which of the user's variables and flags reach a hermetic build."""

import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nox_native.env import edits, hermetic
from nox_native.env.edits import AppendFlags, SetVariable, Withhold, merge

RULES = tomllib.loads(Path(hermetic.__file__).with_suffix(".toml").read_text())
HOST_FLAG = RULES["host-flag"].replace("{project}", re.escape("/my app"))
WITHHOLD = Withhold(["CC"], ["CFLAGS"], HOST_FLAG)

KEPT = [
    *("-O2", "-DPATH=/usr", "-Iinclude", "-I ../include", '-I"/my app/include"', "-lz"),
    *("-march=native", "-C target-cpu=native", "-Wl,-rpath,$ORIGIN", "-L native=out"),
]
DROPPED = [
    *("-I/usr/include", "-I /usr/include", "-isystem /opt/x", '"-I/a b"', '-I"/my apple"'),
    *("-L/usr/lib", "-L native=/usr/lib", "-Wl,-rpath,/opt/lib", "--sysroot=/", "-B/usr/bin"),
    *("-fuse-ld=mold", "-C linker=clang", "-Clink-arg=-fuse-ld=lld"),
]


def activate(project, changes, variables):
    return merge(variables, edits.apply(changes, variables, "/s", project, windows=False))


@given(st.lists(st.sampled_from(KEPT + DROPPED)))
def test_only_flags_that_lead_to_the_host_are_dropped(flags):
    kept = [flag for flag in flags if flag in KEPT]
    assert WITHHOLD.without_hosts(" ".join(flags)) == " ".join(kept)


@pytest.mark.parametrize(
    "name", ["CC", "HOST_CC", "TARGET_CC", "CC_x86_64-unknown-linux-gnu", "CC_wasm32_wasip1"]
)
def test_every_spelling_is_withheld(name):
    assert name not in activate("/a", [WITHHOLD], {name: "cc"})


def test_a_longer_name_is_another_variable():
    users = {"CC_ENABLE_DEBUG_OUTPUT": "1", "CCACHE_DIR": "/c"}
    assert activate("/a", [WITHHOLD], users) == users


@given(st.dictionaries(st.sampled_from(["CC", "CFLAGS"]), st.sampled_from(KEPT + DROPPED)))
def test_another_project_gets_everything_back(users):
    changes = [WITHHOLD, SetVariable("CC", "ours"), AppendFlags("CFLAGS", ["-DOURS"])]
    shell = activate("/a", changes, users)
    assert shell["CC"] == "ours" and not set(DROPPED) & {shell["CFLAGS"].partition(' "-DO')[0]}
    assert activate("/a", changes, shell) == shell
    assert activate("/b", [], shell) == users
