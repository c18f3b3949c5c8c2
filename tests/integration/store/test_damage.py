"""A tool is what the configuration says it is, and stays so."""

import hashlib
import json
import os
import shutil
import tarfile

import pytest
from support.archives import script, tar, widget


def change_in_place(path):
    path.write_bytes(path.read_bytes().replace(b"ours", b"hers"))


DAMAGE = {"same size": change_in_place, "mode": lambda path: path.chmod(0o644), "gone": os.unlink}


@pytest.fixture
def root(project, server, home):
    """An installed tool whose program has the name of one of the system's."""
    files = {"bin/uname": script("ours") + "#" * 300_000, "lib/libz.so.1": "ours"}
    files |= {"bin/linked": (tarfile.SYMTYPE, "../share/real"), "share/real": script("real")}
    project.configure(server.tool(tar(files), more='lib = ["lib"]'))
    for _ in ("cold", "warm"):
        assert project.cli("exec", "uname").stdout == "ours\n"
    return next(home.glob("tools/*"))


@pytest.mark.parametrize("kind", DAMAGE)
def test_doctor_names_damage_and_setup_repairs_it(project, root, kind):
    DAMAGE[kind](root / "bin/uname")
    assert "bin/uname is missing or has changed" in project.cli("doctor", code=1).stdout
    assert "repairing widget" in project.cli("setup").stderr
    assert project.cli("exec", "uname", env={"NOX_NATIVE_OFFLINE": "1"}).stdout == "ours\n"


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("bin/uname", "gone"),
        ("bin/uname", "mode"),
        ("lib/libz.so.1", "gone"),
        ("share/real", "gone"),
    ],
)
def test_no_run_falls_through_to_the_systems_copy(project, root, name, kind):
    DAMAGE[kind](root / name)
    done = project.cli("exec", "uname")
    assert done.stdout == "ours\n" and "repairing widget" in done.stderr and (root / name).exists()


@pytest.mark.parametrize("history", ["installed", "copied", "shared"])
def test_only_doctor_reads_a_file_that_nothing_wrote_to(project, root, tmp_path, history):
    if history == "copied":
        shutil.copytree(root.rename(tmp_path / "original"), root, symlinks=True)
    if history == "shared":
        os.link(root / "bin/uname", tmp_path / "another-tools")
    assert "repairing" not in project.cli("setup").stderr
    marker = json.loads((root / ".nox-native.json").read_text())
    marker["crc32"]["bin/uname"] ^= 1  # as if the disk had changed the file
    (root / ".nox-native.json").write_text(json.dumps(marker))
    assert "repairing" not in project.cli("setup").stderr
    assert "check the disk" in project.cli("doctor", code=1).stdout


def test_a_marker_without_checksums_is_checked_as_far_as_it_can_be(project, root):
    marker = json.loads((root / ".nox-native.json").read_text())
    released = {key: marker[key] for key in ("version", "tool", "files")}
    (root / ".nox-native.json").write_text(json.dumps(released))
    said = project.cli("setup").stderr
    assert "only the sizes of widget were checked" in said and "repairing" not in said
    (root / "bin/uname").chmod(0o644)
    said = project.cli("setup").stderr
    assert "repairing widget" in said and "only the sizes" not in said


def test_the_configs_hash_beats_the_locks(project, server):
    wanted, other = widget("wanted"), widget("other")
    project.configure(server.tool(wanted))
    project.cli("lock")
    lock = project.root / "nox-native.lock"
    hashes = [hashlib.sha256(data).hexdigest() for data in (wanted, other)]
    lock.write_text(lock.read_text().replace(*hashes))
    server.tool(other)
    locked = project.cli("exec", "widget", env={"NOX_NATIVE_LOCKED": "1"}, code=1)
    assert "out of date" in locked.stderr
    assert "wrong hash" in project.cli("exec", "widget", code=1).stderr
    assert hashes[1] not in lock.read_text()


def test_a_bare_program_has_the_name_in_its_url(project, server):
    for name in ("before", "after", "before"):
        project.configure(server.tool(script("same bytes").encode(), file=name))
        listing = project.cli("exec", "sh", "-c", f'ls "$(dirname "$(command -v {name})")"')
        assert listing.stdout == f"{name}\n"
        project.cli("lock")
        assert f'file = "{name}"' in (project.root / "nox-native.lock").read_text()
