"""The record's format, the watch patterns, and the remembered digests."""

import glob
import hashlib
import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import symlink

from nox_native.base import files
from nox_native.engine_cache import digests, fingerprint, watch

PARTS = st.dictionaries(st.text().map(fingerprint.printable), st.text().map(fingerprint.printable))
FILES = (
    "a.rs",
    "b.txt",
    "src/a.rs",
    "src/.hidden.rs",
    "src/in/b.rs",
    "src/in/in/a.txt",
    ".git/a.rs",
    "in/src/b.rs",
)


@given(PARTS, st.data())
def test_a_record_reads_back_and_any_damage_is_noticed(parts, data):
    whole = fingerprint.encode(parts)
    assert fingerprint.decode(whole) == parts
    at = data.draw(st.integers(0, len(whole) - 1))
    assert not fingerprint.decode(whole[:at])
    assert not fingerprint.decode(
        whole[:at] + bytes([whole[at] ^ data.draw(st.integers(1, 255))]) + whole[at + 1 :]
    )


def test_many_changed_files_are_counted_and_not_listed():
    assert fingerprint.changes(
        {"trtx": "1"}, {"trtx": "1"} | {f"file {name}": "x" for name in "abcde"}
    ) == [
        *("a is new", "b is new", "c is new"),
        "and 2 more of the watched files",
    ]


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root = tmp_path_factory.mktemp("tree")
    for name in FILES:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


@given(
    st.lists(st.sampled_from(["**", "*", "src", "in", "i?", ".git"]), max_size=3),
    st.sampled_from(["*.rs", "a.*", "[ab].txt", "a.rs", ".*.rs"]),
)
def test_patterns_mean_what_they_do_to_glob(tree, folders, last):
    pattern = "/".join([*folders, last])
    names = glob.glob(pattern, root_dir=tree, recursive=True)
    assert set(watch.matching(str(tree), pattern)) == {name.replace(os.sep, "/") for name in names}


def test_a_folder_means_its_files_less_build_output_links_and_caches(tmp_path):
    for name in ("src/a.rs", "target/CACHEDIR.TAG", "target/made.rs", "engines/one"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    symlink(tmp_path / "src/loop", tmp_path)
    assert list(watch.matching(str(tmp_path), ".", frozenset([str(tmp_path / "engines")]))) == [
        "src/a.rs"
    ]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no change time")
def test_a_settled_file_is_read_once_and_an_edit_that_keeps_its_time_is_seen(tmp_path, monkeypatch):
    path, reads, later = tmp_path / "a.rs", [], time.time_ns() + 10**10
    path.write_text("one")
    monkeypatch.setattr(
        files, "sha256_of", lambda name, real=files.sha256_of: reads.append(name) or real(name)
    )

    def digest():
        memory = digests.Digests(str(tmp_path), "project")
        found = memory.of(str(path))
        memory.save()
        return found

    assert digest() == digest()
    assert len(reads) == 2  # too young to trust
    monkeypatch.setattr(time, "time_ns", lambda: later)
    assert digest() == digest()
    assert len(reads) == 3

    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_text("two")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert digest() == hashlib.sha256(b"two").hexdigest()
    next(tmp_path.glob("*.digests")).write_bytes(b"1 0\n\xff\xff")
    assert digest() == hashlib.sha256(b"two").hexdigest()
