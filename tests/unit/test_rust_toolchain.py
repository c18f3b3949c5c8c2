"""rust-toolchain.toml, on a machine that uses our own Rust."""

import pytest

from nox_native.base.errors import UsageError
from nox_native.host import platforms
from nox_native.plan import rust
from nox_native.project.discovery import find_project
from nox_native.project.selection import Selection

TRIPLE = platforms.host().triple


@pytest.fixture
def read(tmp_path):
    """Returns the versions of Rust that are then required, and the warning."""
    (tmp_path / "Cargo.toml").write_text("[package]")

    def with_file(text, name="rust-toolchain.toml", setting=""):
        (tmp_path / "nox-native.toml").write_text(f"[tools.rust]\nalways = true\n{setting}")
        (tmp_path / name).write_text(text)
        project = find_project(tmp_path)
        warning = "".join(rust.toolchain_file_warnings(project, Selection()))
        need = rust.need_in(project, tmp_path, project.config, platforms.host())
        return need.setting.channel or need.constraint, warning

    return with_file


@pytest.mark.parametrize(
    ("keys", "versions", "warning"),
    [
        ('channel = "1.90"', "==1.90.*", ""),
        (f'channel = "1.90.0-{TRIPLE}"', "==1.90.0.*", ""),
        (f'channel = "stable-{TRIPLE}"\nprofile = "minimal"', "", ""),
        (f'components = ["clippy", "rustfmt-preview"]\ntargets = ["{TRIPLE}"]', "", ""),
        ('channel = "1.90-i686-pc-windows-gnu"', "==1.90.*", "the toolchain 1.90-i686"),
        ('channel = "nightly-2026-01-01"', "nightly-2026-01-01", ""),
        (f'channel = "beta-{TRIPLE}"', "beta", ""),
        ('channel = "my-own"', "", "the toolchain my-own"),
        ('channel = "1.91.0-beta.2"', "1.91.0-beta.2", ""),
        ('path = "/opt/rust"', "", "the toolchain in /opt/rust"),
        ('components = ["miri", "clippy"]\ntargets = ["wasm32-wasip1"]', "", ""),
    ],
)
def test_each_wish_is_honoured_or_reported(read, keys, versions, warning):
    required, said = read(f"[toolchain]\n{keys}")
    assert required == versions
    assert warning in said and bool(said) == bool(warning)


def test_the_old_format_and_a_configured_version(read):
    assert read("1.90.0\r\n", "rust-toolchain") == ("==1.90.0.*", "")
    required, said = read("1.90.0", "rust-toolchain", 'version = "1.95"')
    assert required == "==1.95.*" and "Rust 1.90.0, while [tools] chooses 1.95" in said


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[toolchain]\nchannel = 1.90", "put it in quotes"),
        ('[toolchain]\nchannel = "1.90', "not valid TOML"),
        ('[toolchain]\nchanel = "1.90"', "did you mean `channel`"),
        ('[toolchain]\ntargets = ["../x"]', "no component or target"),
        ('toolchain = "1.90"', r"no \[toolchain\] table"),
        ("", r"no \[toolchain\] table"),
    ],
)
def test_a_broken_file_is_refused(read, text, message):
    with pytest.raises(UsageError, match=message):
        read(text)
