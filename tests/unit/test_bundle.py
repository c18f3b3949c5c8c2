import os
import struct
import tarfile
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nox_native.base.errors import UsageError
from nox_native.base.toml_files import Table
from nox_native.bundle import archives, licenses, rustc_front, store_paths
from nox_native.project import config, crate_trees


@given(
    st.text("ab .*(ë", min_size=1, max_size=20).map(lambda name: Path(f"/home/user/x{name}")),
    st.sampled_from(["tools/libraries-0123456789ab", "scripts/0123456789ab"]),
    st.sampled_from(
        [
            ("/etc/a", "/etc/a"),
            ("/etcetera", "/usr/etcetera"),
            ("/share/a", "/usr/share/a"),
            ("/ssl", "/etc/ssl"),
            ("/ssl/cacert.pem", "/etc/ssl/certs/ca-certificates.crt"),
            ("", "/usr"),
        ]
    ),
    st.binary(max_size=20),
)
def test_a_path_of_ours_becomes_the_systems_and_keeps_its_length(home, folder, paths, other):
    ours, systems = paths
    path = f"{home.as_posix()}/{folder}{ours}"
    data = other + b"\0" + os.fsencode(path) + b"\0" + other
    cleaned = store_paths.without_tools(data, [home], "linux", before=len(data))
    assert len(cleaned) == len(data)
    assert cleaned[len(other) + 1 : -len(other) - 1].lstrip(b"/") == systems[1:].encode()


@pytest.mark.parametrize("before_the_end", [-3, 1, 20, 41, 43])
def test_a_path_across_two_pieces_of_a_file_is_found(tmp_path, before_the_end):
    start = b"\0" * ((1 << 22) - before_the_end)
    (tmp_path / "big").write_bytes(start + b"/opt/toolchain/tools/prefix-000000000000/etc/a\0")
    store_paths.StorePaths([], "linux").remove_from(tmp_path / "big")
    assert (tmp_path / "big").read_bytes()[len(start) :].lstrip(b"/") == b"etc/a\0"


@pytest.mark.parametrize(
    ("license", "is_copyleft"),
    [
        ("MIT", False),
        ("", False),
        ("LGPL-2.1-or-later", True),
        ("GPL-2.0-only OR FTL", False),
        ("MPL-2.0 OR LGPL-3.0", True),
        ("(MIT OR GPL-2.0) AND Unicode-3.0", False),
        ("(MIT OR Apache-2.0) AND MPL-2.0", True),
        ("Simplified BSD", False),
    ],
)
def test_copyleft_is_what_no_alternative_avoids(license, is_copyleft):
    assert licenses.is_copyleft(license) is is_copyleft


@given(st.lists(st.text("a&<>'\" ë.", min_size=1, max_size=9), max_size=4))
def test_any_file_name_is_text_in_a_manifest(names):
    resource = rustc_front.manifest_resource(names)
    (size,) = struct.unpack_from("<I", resource, 32)
    manifest = ElementTree.fromstring(resource[64 : 64 + size])
    assert [entry.get("name") for entry in manifest.findall("{*}file")] == names
    assert len(resource) % 4 == 0


def test_a_crate_that_cargo_prints_once_has_its_dependencies_everywhere():
    tree = [
        "0app v1.0.0 (/a (b)|c)|",
        "1one v1.0.0|MIT OR Apache-2.0",
        "2two v2.0.0 (registry `ours`)|MIT",
        "1three v0.1.0 (https://example.org/three#abcdef12)|",
        "2one v1.0.0|MIT OR Apache-2.0 (*)",
    ]
    (app,) = crate_trees.parse_linked("\n".join(tree))
    one, three = app.dependencies
    assert (app.crate.folder, three.crate.commit) == ("/a (b)|c", "abcdef12")
    assert three.dependencies == [one] and one.license == "MIT OR Apache-2.0"
    assert [(each.crate.name, each.is_public) for each in (one, *one.dependencies)] == [
        ("one", True),
        ("two", False),
    ]


@pytest.mark.parametrize("ending", [".zip", ".tar.gz"])
def test_an_archive_depends_on_neither_times_nor_folders(tmp_path, ending):
    packed = []
    for number, names in enumerate([("bin/é x", "a.txt"), ("a.txt", "bin/é x")]):
        root = tmp_path / str(number) / "app-1"
        for name in names:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(name.encode())
            os.utime(root / name, (10**9 + number * 100,) * 2)
        packed.append(tmp_path / f"{number}{ending}")
        archives.pack(root, packed[-1], [root / "bin/é x"])
    assert packed[0].read_bytes() == packed[1].read_bytes()
    if ending == ".zip":
        with zipfile.ZipFile(packed[0]) as archive:
            assert archive.read("app-1/bin/é x") == "bin/é x".encode()
    else:
        with tarfile.open(packed[0]) as archive:
            modes = {member.name: member.mode for member in archive if member.isfile()}
        assert modes == {"app-1/a.txt": 0o644, "app-1/bin/é x": 0o755}


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"include": ["../secret"]}, "inside the project"),
        ({"include": ["..\\secret"]}, "inside the project"),
        ({"include": ["/etc/passwd"]}, "inside the project"),
        ({"include": ["C:/models"]}, "inside the project"),
        ({"include": ["."]}, "inside the project"),
        ({"include": ["models/**.onnx"]}, "whole folders"),
        ({"includes": []}, "did you mean `include`"),
        ({"redistribute": ["tensorrt"]}, "tensorrt-rtx"),
    ],
)
def test_a_wrong_bundle_table_is_refused_with_its_fix(keys, said):
    with pytest.raises(UsageError) as refusal:
        config.parse(Table({"bundle": keys}, "nox-native.toml"))
    assert said in str(refusal.value)


def test_the_local_file_overrides_the_bundle_table_key_by_key():
    shared = Table({"bundle": {"include": "docs\\*.md"}}, "a")
    local = Table({"bundle": {"redistribute": "msvc-runtime"}}, "b")
    assert config.parse(shared, local).bundle == config.BundleSetting(
        ("docs/*.md",), ("msvc-runtime",)
    )
