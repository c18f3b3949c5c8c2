"""Which of the user's variables and flags reach a hermetic build."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import symlink

from nox_native.env import edits
from nox_native.env.edits import AppendFlags, SetVariable, Withhold, merge

WITHHOLD = Withhold(["CC"], ["CFLAGS", "RUSTFLAGS"], "/my app")

KEPT = [
    *(
        "-O2",
        "-DPATH=/usr",
        "-D HOME=/usr",
        "-Iinclude/x",
        '-I"/my app/include"',
        "-lz",
        "-pthread",
    ),
    *("-march=native", "-C target-cpu=native", "-Wl,-rpath,$ORIGIN/../lib", "-L native=out"),
    *('--cfg url="a/b"', "-Clink-arg=-Tlink.x", "-Wl,-z,now", "-Clink-arg=/STACK:8000000"),
    *("--remap-path-prefix /a=/b", "-Cprofile-use=pgo/x.profdata", "-Zbuild-std"),
]
DROPPED = [
    *("-I/usr/include", "-I /usr/include", "-isystem /opt/x", '"-I/a b"', '-I"/my apple"'),
    *("-L/usr/lib", "-L native=/usr/lib", "-Wl,-rpath,/opt/lib", "--sysroot=/", "-B/usr/bin"),
    *("-fuse-ld=mold", "-C linker=clang", "-Clink-arg=-fuse-ld=lld", "--codegen=linker=cc"),
    *("-L../host", "-I ..", '-I"/my app/../x"', "-L=/usr/lib", "-L~/lib", "-Wl,-rpath=out:/usr"),
    *(
        "-Clink-args=-L/host",
        "-Clink-arg=-L -Clink-arg=/host",
        "-C link-arg=-Wl,-L -Clink-arg=-Wl,/x",
    ),
    *("-Xlinker -L -Xlinker /host", "-Wl,--as-needed,--library-path=/host", "-Zpre-link-arg=-L/x"),
    *("/usr/lib/libz.a", "@/etc/flags", "--extern z=/x/libz.rlib", "-include /x.h", "-Wp,-I/x"),
    *("--never-seen /usr/lib", "-neverseen/usr/lib", "-Wl,-rpath,$ORIGIN:/usr/lib"),
]


def activate(project, changes, variables):
    return merge(variables, edits.apply(changes, variables, "/s", project, windows=False))


@given(st.lists(st.sampled_from(KEPT + DROPPED)))
@settings(max_examples=500)
def test_only_flags_that_lead_to_the_host_are_dropped(flags):
    kept = [flag for flag in flags if flag in KEPT]
    assert WITHHOLD.allowed("CFLAGS", " ".join(flags)) == " ".join(kept)


@pytest.mark.parametrize(
    ("name", "separator"),
    [
        ("CARGO_BUILD_RUSTFLAGS", " "),
        ("CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUSTFLAGS", " "),
        ("CARGO_ENCODED_RUSTFLAGS", "\x1f"),
        ("CFLAGS_x86_64-unknown-linux-gnu", " "),
    ],
)
def test_every_variable_with_flags_is_checked(name, separator):
    flags = separator.join(["-L", "/host", "-L", "out"])
    assert activate("/a", [WITHHOLD], {name: flags})[name] == separator.join(["-L", "out"])


def test_a_symlink_out_of_the_project_leads_to_the_host(tmp_path):
    symlink(tmp_path / "vendor", "/usr")
    assert Withhold([], ["CFLAGS"], str(tmp_path)).allowed("CFLAGS", "-Ivendor/include -g") == "-g"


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
