"""The system's copy of a library runs only if it has all that our other libraries take from it."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from nox_native.model.tool import Prefix
from nox_native.run import system_libraries

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has this choice")

SOUND = "libsound.so.1"


def build(path, source, *linked):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["gcc", "-shared", "-fPIC", f"-Wl,-soname,{path.name}", "-xc", "-", "-xnone"]
    subprocess.run([*command, *linked, "-o", path], input=source.encode(), check=True)
    return path


@pytest.mark.parametrize(("called", "chosen"), [("old", "systems"), ("recent", "ours")])
def test_an_older_copy_runs_unless_a_library_of_ours_needs_more(
    tmp_path, monkeypatch, called, chosen
):
    lib = tmp_path / "tool/lib"
    copies = {
        "ours": build(lib / "ours" / SOUND, "void old(void) {} void recent(void) {}"),
        "systems": build(tmp_path / "system" / SOUND, "void old(void) {}"),
    }
    player = f"void {called}(void); void play(void) {{ {called}(); }}"
    build(lib / "libplayer.so.1", player, copies["ours"])
    build(lib / "libother.so.1", "void recent(void); void other(void) { recent(); }")
    (lib / "libscript.so").write_text("INPUT(libplayer.so.1)")
    (lib / "libempty.so").touch()

    monkeypatch.setattr(system_libraries, "_SYSTEM_FOLDERS", [str(tmp_path / "system")])
    need = SimpleNamespace(platform=SimpleNamespace(arch="x86_64"))
    system_libraries.choose(SimpleNamespace(root=lib.parent, prefix=Prefix(), need=need))
    assert (lib / SOUND).samefile(copies[chosen])
