"""The store holds each library's package once, and links prefixes from them."""

import json
import os
import tomllib
from pathlib import Path

import pytest
from support import releases, run
from support.catalogue import publish, sys_crate

OFFLINE = {"NOX_NATIVE_OFFLINE": "1"}


@pytest.fixture
def two(app, server, library):
    """The same program, with x264 as an optional feature."""
    publish(server, "x264", "164", library("x264", "164") | {"share/x264/data": "x" * 100_000})
    optional = sys_crate(app, "x264-sys", "x264").replace(" }", ", optional = true }")
    app.write("Cargo.toml", (app.root / "Cargo.toml").read_text() + optional)
    return app


def packages_fetched(server):
    return [path.rpartition("/")[2] for path, _ in server.downloads if path.endswith(".conda")]


def test_one_more_library_downloads_and_stores_that_one_alone(two, server, home):
    two.env()
    two.env("--features=x264-sys")
    assert packages_fetched(server) == ["dav1d-1.5-0.conda", "x264-164-0.conda"]
    headers = list(home.glob("*/*/include/dav1d.h"))
    assert len(headers) == 3 and len({path.stat().st_ino for path in headers}) == 1
    # A file that names its folder is a copy, and the package stays as it was published.
    (unpatched,) = home.glob("packages/*/lib/pkgconfig/dav1d.pc")
    assert "placeholder" in unpatched.read_text() and unpatched.stat().st_nlink == 1

    (prefix,) = (path.parents[1] for path in home.glob("tools/*/include/x264.h"))
    owners = json.loads((prefix / ".nox-native-libraries.json").read_text())["files"]
    assert (owners["include/x264.h"], owners["lib/libdav1d.so"]) == ("x264", "dav1d")


def test_damage_through_a_hard_link_is_repaired_in_the_package_too(two, home):
    two.env()
    next(home.glob("tools/*/include/dav1d.h")).write_text("damaged")
    assert "repairing" in two.cli("setup", "--no-default-features").stderr
    two.env("--features=x264-sys")
    assert {"dav1d_version" in path.read_text() for path in home.glob("*/*/include/dav1d.h")} == {
        True
    }


def test_prune_removes_a_package_once_no_prefix_uses_it(two, home):
    two.cli("setup")
    for path in home.glob("locks/*.use"):
        os.utime(path, (1, 1))
    two.cli("exec", "true")
    os.utime(next(home.glob("locks/dav1d-*.use")), (1, 1))
    said = two.cli("prune", "--dry-run").stdout
    assert "would remove x264-" in said and "dav1d-" not in said
    two.cli("prune")
    assert [path.name.partition("-")[0] for path in home.glob("packages/*")] == ["dav1d"]
    assert two.nox("run", env=OFFLINE).stdout == "1.5"


@pytest.mark.parametrize("config", ["", '[tools.mine]\nconda = "dav1d"'])
def test_a_moved_store_is_mended_with_no_network(app, home, tmp_path, monkeypatch, config):
    app.configure(config)
    app.nox("build")
    for name in ("a longer name/with a space", "x"):
        moved = tmp_path / name
        moved.parent.mkdir(exist_ok=True)
        home = home.rename(moved)
        monkeypatch.setenv("NOX_NATIVE_HOME", str(moved))
        assert "was installed at another path" in app.cli("doctor", code=1).stdout
        assert "has moved" in app.nox("build", env=OFFLINE).stderr
        assert run(["env", "-i", app.root / "target/debug/app"]).stdout == "1.5"
        (library,) = moved.glob("tools/*/lib/libdav1d.so.1")
        assert os.fsencode(library.parents[1]) + b"/etc/dav1d\0" in library.read_bytes()
        flags = app.cli("exec", "pkg-config", "--variable=prefix", "dav1d").stdout
        assert str(library.parents[1]) in flags.replace("\\", "")
        assert "no problem found" in app.cli("doctor").stdout


def test_a_read_only_store_serves_a_prefix_that_it_lacks(two, home):
    two.cli("setup")
    assert releases.run_read_only(two, home, "run", env=OFFLINE) == "1.5"
    assert len(list(Path.home().glob(".cache/nox-native/tools/libraries-*"))) == 1


def test_the_lock_describes_each_archive_and_fills_in_a_format_1_file(app, server, library):
    publish(server, "common", "1", library("common", "1"))
    publish(server, "dav1d", "1.6", library("dav1d", "1.6"), ["common >=1", "__glibc"])
    metadata = "Name: gadget\nVersion: 1.0\nLicense-Expression: ISC\nRequires-Dist: x; extra == 'y'"
    files = {"gadget-1.0.data/scripts/gadget": "", "gadget-1.0.dist-info/METADATA": metadata}
    server.wheel("gadget", "1.0", files)
    tools = '[tools]\nrust = false\ngcc = false\ngadget = { pypi = "gadget", bin = "bin" }'
    app.configure(f'platforms = ["linux-x86_64"]\n{tools}')
    app.cli("lock")
    path = app.root / "nox-native.lock"
    described = path.read_text()
    lock = tomllib.loads(described)
    archives = {archive["package"]: archive for archive in lock["archive"]}
    assert (archives["dav1d"]["license"], archives["dav1d"]["depends"]) == ("MIT", ["common"])
    assert (archives["gadget"]["license"], archives["gadget"]["depends"]) == ("ISC", [])

    path.write_text(as_format_1(lock))
    publish(server, "dav1d", "1.7", library("dav1d", "1.7"))
    app.cli("lock", env={"NOX_NATIVE_LOCKED": "1"})
    assert app.nox("run").stdout == "1.6" and path.read_text() == as_format_1(lock)
    app.cli("lock")
    assert path.read_text() == described


def as_format_1(lock):
    def keys(table, separator):
        plain = {key: value for key, value in table.items() if not isinstance(value, list)}
        return separator.join(f"{key} = {json.dumps(value)}" for key, value in plain.items())

    archives = {archive["file"]: {**archive, "license": []} for archive in lock["archive"]}
    text = "version = 1\nrecipes = 2\n"
    for tool in lock["tool"]:
        inline = ", ".join(f"{{ {keys(archives[name], ', ')} }}" for name in tool["archives"])
        text += "[[tool]]\n" + keys(tool, "\n") + f"\narchives = [{inline}]\n"
    return text
