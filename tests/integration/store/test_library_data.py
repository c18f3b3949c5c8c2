"""Libraries find their data. The catalogue's cases show that for each real one."""

import os

import pytest
from support import releases, run
from support.catalogue import publish

# As a C++ compiler does for a std::string, this takes the path's length from when it was compiled.
READ_DATA = """
#include <stdio.h>
#include <string.h>
static const char data[] = "/opt/PLACEHOLDER/share/proj";
const char *dav1d_version(void) {
  static char path[999], text[99];
  memcpy(path, data, sizeof data - 1);
  strcpy(path + sizeof data - 1, "/proj.db");
  FILE *file = fopen(path, "r");
  return file && fgets(text, sizeof text, file) ? text : "no data";
}""".replace("PLACEHOLDER", "placeholder_" * 20)
LOAD_GIF = """
#[link(name = "gdk_pixbuf-2.0")]
extern "C" { fn gdk_pixbuf_loader_new_with_type(name: *const i8, error: usize) -> usize; }
fn main() { print!("{}", unsafe { gdk_pixbuf_loader_new_with_type(c"gif".as_ptr(), 0) } != 0) }
"""


@pytest.fixture
def reads_data(app, server, library, tmp_path):
    files = library("dav1d", "1.6")
    built = tmp_path / "reader.so"
    run(
        ["cc", "-shared", "-fPIC", "-xc", "-", "-Wl,-soname,libdav1d.so.1", "-o", built],
        input=READ_DATA,
    )
    files |= {"lib/libdav1d.so.1": built.read_bytes(), "share/proj/proj.db": "data"}
    publish(server, "proj", "9", files)
    server.conda("dav1d", "1.6", {"include/other.h": ""}, ["proj"])
    app.configure('platforms = ["linux-x86_64"]')
    return app


def without_nox(project):
    return run(["env", "-i", project.root / "target/debug/app"]).stdout


@pytest.mark.parametrize("tools", ["", '[tools.dav1d]\nconda = "proj"'])
def test_a_path_whose_length_is_compiled_in(reads_data, home, tmp_path, tools):
    reads_data.configure(tools)
    reads_data.cli("build")
    assert without_nox(reads_data) == "data"
    for name in ("a much longer name than it had", "short"):
        home = home.rename(tmp_path / name)
        reads_data.cli("build", env={"NOX_NATIVE_HOME": home, "NOX_NATIVE_OFFLINE": "1"})
        assert without_nox(reads_data) == "data"


@pytest.mark.slow
@pytest.mark.parametrize("tools", ["", '[tools.dav1d]\nconda = "proj"'])
def test_an_earlier_releases_folder_serves_only_offline(reads_data, tools):
    reads_data.configure(f'platforms = ["linux-x86_64"]\n{tools}')
    assert reads_data.cli("run", env=releases.variables_for("0dba88b")).stdout == "no data"
    sealed = {"NOX_NATIVE_LOCKED": "1", "NOX_NATIVE_OFFLINE": "1"}
    assert reads_data.cli("run", env=sealed).stdout == "no data"
    assert reads_data.cli("run").stdout == "data"


@pytest.mark.slow
def test_the_real_gdk_pixbuf_has_its_loaders_wherever_it_is(project, tmp_path):
    project.crate(main=LOAD_GIF)
    project.configure('platforms = ["linux-x86_64"]\n[tools]\ngdk-pixbuf = "default"')
    first, second = tmp_path / "Zoë's tools", tmp_path / "moved"
    project.cli("build", env={"NOX_NATIVE_HOME": first})
    assert without_nox(project) == "true"
    project.cli("build", env={"NOX_NATIVE_HOME": first.rename(second)})
    assert without_nox(project) == "true"
    users = {"GDK_PIXBUF_MODULE_FILE": os.devnull, "NOX_NATIVE_HOME": second}
    assert project.cli("run", env=users).stdout == "false"
