import contextlib
import io
import itertools
import os
import tarfile
import tempfile
import zipfile
import zlib
from pathlib import Path

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from support.archives import tar

from nox_native.base.errors import NoxNativeError
from nox_native.model.packages import Layout
from nox_native.store.archives import members as members_of
from nox_native.store.relocate import relocate
from nox_native.store.unpack import Unpacker

LINK, HARD = tarfile.SYMTYPE, tarfile.LNKTYPE


def unpack(folder, data, name="x.tar.gz", max_mb=0, **layout):
    (folder / "archive").write_bytes(data)
    root = folder / "deep" / "tool"
    unpacker = Unpacker(root, Layout(**layout), "1.2.3", max_mb)
    unpacker.add(folder / "archive", name, "x")
    unpacker.finish(root)
    return {
        path.relative_to(root).as_posix(): path.read_text()
        for path in root.rglob("*")
        if path.is_file()
    }


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "pack",
    [
        zipped,
        lambda files: zstandard.compress(tar(files, "")),
        *(lambda f, c=c: tar(f, c) for c in ("", "gz", "bz2", "xz")),
    ],
)
def test_each_format_loses_its_lone_top_folder(tmp_path, pack):
    assert unpack(tmp_path, pack({"x-1/bin/x": "a", "x-1/é b": "b"})) == {"bin/x": "a", "é b": "b"}


def test_a_top_folder_that_the_config_names_stays(tmp_path):
    assert unpack(tmp_path, tar({"x-1/bin/x": "a"}), anchors=("x-1",)) == {"x-1/bin/x": "a"}


def test_a_bare_program_goes_into_bin(tmp_path):
    assert unpack(tmp_path, b"#!/bin/sh\n", name="x") == {"bin/x": "#!/bin/sh\n"}


def test_only_named_files_are_kept_and_links_follow_them(tmp_path):
    members = {
        "a/lib.so.1": "lib",
        "a/lib.so": (LINK, "lib.so.1"),
        "a/lib.a": "no",
        "b/c/d.h": "h",
        "a/x.so": (LINK, "lib.a"),
    }
    files = {"a/*.so*": "lib", "b/**": "include"}
    found = unpack(
        tmp_path, tar(members), files=files, aliases={"lib/lib.so.{version}": "lib/lib.so"}
    )
    assert found == {
        "lib/lib.so.1": "lib",
        "lib/lib.so": "lib",
        "lib/lib.so.1.2.3": "lib",
        "include/c/d.h": "h",
    }


@pytest.mark.parametrize(
    "members",
    [
        {"../x": ""},
        {"/x": ""},
        {"a/../../x": ""},
        {"..\\x": ""},
        {"C:/x": ""},
        {"a": (LINK, "..")},
        {"a": (LINK, "/etc")},
        {"a": (HARD, "../x")},
        {"a/b": (LINK, ".."), "a/b/c": (LINK, "..")},
        {"a": (tarfile.FIFOTYPE, "")},
        {"a": "", "a/b": ""},
    ],
)
def test_what_leaves_the_folder_is_refused(tmp_path, members):
    with pytest.raises(NoxNativeError, match="do not use this archive"):
        unpack(tmp_path, tar(members))


def test_unpacking_stops_at_the_limit(tmp_path):
    with pytest.raises(NoxNativeError, match="past the limit of 1 MB"):
        unpack(tmp_path, zipped({"a": "0" * 1_000_001}), max_mb=1)
    assert not (tmp_path / "deep/tool/a").exists()


@pytest.mark.parametrize(
    ("size", "message"), [(2_000_000, "past the limit"), (20_000_000, "header that is too large")]
)
def test_headers_count_against_the_limit(tmp_path, size, message):
    with pytest.raises(NoxNativeError, match=message):
        unpack(tmp_path, tar({"a": (LINK, "b" * size)}), max_mb=1)


def test_a_file_that_is_written_twice_or_by_a_script_gets_no_stale_checksum(tmp_path):
    root = tmp_path / "tool"
    unpacker = Unpacker(root, Layout(scripts={"bin/c": "ours"}), "1")
    for members in ({"x/bin/a": "1", "x/bin/b": "2", "x/bin/c": "3"}, {"x/bin/b": "other"}):
        (tmp_path / "archive").write_bytes(tar(members))
        unpacker.add(tmp_path / "archive", "x.tar.gz", "x")
    unpacker.finish(root)
    assert unpacker.checksums == {"bin/a": zlib.crc32(b"1")}


@settings(max_examples=60)
@given(
    st.dictionaries(st.text("ab", min_size=1, max_size=120), st.binary(max_size=2000), min_size=1),
    st.sampled_from(["", "gz", "bz2", "xz", "conda"]),
)
def test_every_kind_of_archive_gives_the_same_files(tmp_path, members, kind):
    data = tar(members, "" if kind == "conda" else kind)
    if kind == "conda":
        parts = {"metadata.json": "{}", "pkg-x.tar.zst": zstandard.compress(data)}
        data = zipped(parts, zipfile.ZIP_STORED)
    (tmp_path / "archive").write_bytes(data)
    found = members_of(tmp_path / "archive", f"x.{kind}")
    assert {member.name: b"".join(member.content) for member in found} == members


@pytest.mark.parametrize(
    "data",
    [b"", b"<html></html>", b"PK broken", tar({"a": os.urandom(9000)})[:4000], b"BZh9 broken"],
    ids=len,
)
def test_what_is_no_archive_is_named(tmp_path, data):
    with pytest.raises(NoxNativeError, match="is not an archive"):
        unpack(tmp_path, data)


_paths = (
    st.lists(st.sampled_from(["a", "b", "a", "b", "..", ".", ""]), min_size=1, max_size=3)
    .map("/".join)
    .filter(bool)
)


@settings(max_examples=400)
@given(
    st.dictionaries(
        _paths, st.just("x") | st.tuples(st.sampled_from([LINK, HARD]), _paths), max_size=4
    )
)
def test_no_archive_reaches_outside(members):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        with contextlib.suppress(NoxNativeError):
            unpack(folder, tar(members))
        made = [
            Path(parent, name)
            for parent, folders, files in os.walk(folder)
            for name in folders + files
        ]
        outside = {
            path for path in made if not path.resolve().is_relative_to(folder / "deep" / "tool")
        }
        assert outside == {folder / "archive", folder / "deep"}


def test_a_binary_keeps_its_layout_when_relocated(tmp_path):
    (tmp_path / "x").write_bytes(b"a\0/placeholder/lib:/placeholder/x\0b")
    relocate(tmp_path / "x", "/placeholder", Path("/new"), "binary")
    assert (tmp_path / "x").read_bytes() == b"a\0/new/lib:/new/x" + b"\0" * 17 + b"b"


@given(st.lists(st.from_regex(r"/[a-z #]{1,20}", fullmatch=True), min_size=2, max_size=4))
def test_a_file_that_moves_again_equals_one_relocated_once(tmp_path, folders):
    placeholder = "/" + "placeholder_" * 4
    text = f"a\0{placeholder}/etc:{placeholder}/share\0next\0"
    folders = [Path(folder, "tools/x-0123") for folder in folders]
    for name, mode in (("x.so", "binary"), ("x.pc", "text"), ("x", "text")):
        moved, once = tmp_path / f"moved-{name}", tmp_path / name
        for path, folder in ((moved, folders[0]), (once, folders[-1])):
            path.write_text(text)
            relocate(path, placeholder, folder, mode)
        for old, new in itertools.pairwise(folders):
            relocate(moved, old, new, mode, room=len(placeholder))
        assert moved.read_bytes() == once.read_bytes()
