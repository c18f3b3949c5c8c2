import pytest
from hypothesis import given
from hypothesis import strategies as st

from nox_native.base.errors import UsageError
from nox_native.model import lockfile
from nox_native.model.lockfile import Archive, LockedTool

FORMAT_1 = f"""version = 1

[[tool]]
name = "protoc"
version = "33.5"
platform = "linux-x86_64"
source = "conda"
publisher = "conda-forge"
license = "BSD-3-Clause"
archives = [
  {{ package = "libprotobuf", version = "6.33.5", file = "linux-64/a.conda", size = 3, sha256 = "{"a" * 64}" }},
]
"""


def test_format_1_opens(tmp_path):
    (tmp_path / "lock").write_bytes(FORMAT_1.replace("\n", "\r\n").encode("utf-8-sig"))
    archive = Archive("libprotobuf", "6.33.5", "linux-64/a.conda", 3, "a" * 64)
    entry = LockedTool(
        "protoc", "33.5", "linux-x86_64", 0, "conda", "conda-forge", "BSD-3-Clause", "", (archive,)
    )
    assert lockfile.read(tmp_path / "lock") == [entry]


@given(st.text(), st.text())
def test_any_text_survives_the_lock(tmp_path, publisher, license_name):
    entry = LockedTool(
        "x",
        "1",
        "linux-x86_64",
        13,
        "url",
        publisher,
        license_name,
        "d",
        (Archive("x", "1", "é x", 0, "a" * 64),),
    )
    lockfile.write(tmp_path / "lock", [entry])
    assert lockfile.read(tmp_path / "lock") == [entry]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "version = 3", "upgrade nox-native"),
        ("version = 1", "", "nox -s lock"),
        ("[[tool]]", "<<<<<<< HEAD\n[[tool]]", "merge conflict markers"),
        ("linux-64/a.conda", "../../a.conda", r"\$\.file"),
        ('"libprotobuf"', '".."', r"\$\.package"),
        ("aaaa", "zzzz", r"\$\.sha256"),
        ("size = 3", 'size = "3"', "nox -s lock"),
    ],
)
def test_a_damaged_lock_is_named(tmp_path, old, new, message):
    (tmp_path / "lock").write_text(FORMAT_1.replace(old, new, 1))
    with pytest.raises(UsageError, match=message):
        lockfile.read(tmp_path / "lock")


def test_format_1_gets_the_targets_that_its_packages_imply(tmp_path):
    arm = "aarch64-unknown-linux-gnu"
    cases = [("rust", f"rust-std-{arm}", arm), ("rust", "rust-std-x86_64-unknown-linux-gnu", "")]
    for name, package, target in (*cases, ("gcc-aarch64", "gxx", arm), ("gcc", "gxx", "")):
        text = FORMAT_1.replace('"protoc"', f'"{name}"').replace('"libprotobuf"', f'"{package}"')
        (tmp_path / "lock").write_text(text)
        assert [tool.target for tool in lockfile.read(tmp_path / "lock")] == [target]


@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from("01"), st.text()), min_size=1))
def test_each_archive_is_written_once_even_if_two_have_one_name(tmp_path, files):
    tools = []
    for number, (name, digit, text) in enumerate(files):
        archive = Archive("x", "1", name, 0, digit * 64, text, (text,))
        tools.append(
            LockedTool(f"x{number}", "1", "linux-x86_64", 0, "url", "", "", "", (archive,))
        )
    lockfile.write(tmp_path / "lock", tools)
    read = lockfile.read(tmp_path / "lock")
    assert set(read) == set(tools)
    assert all(one.depends == (one.license,) for tool in read for one in tool.archives)
    count = (tmp_path / "lock").read_text("utf-8").count("\n[[archive]]\n")
    assert count == len({(name, digit) for name, digit, _ in files})
