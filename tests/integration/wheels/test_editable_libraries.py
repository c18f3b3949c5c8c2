"""An extension from `develop` and Python each run on their own copy of a library."""

import re
import sys

import pytest
from support import run
from support.catalogue import publish

pytestmark = pytest.mark.slow

# Python's API is called by hand, to spare compiling PyO3.
EXTENSION = """
use std::ffi::c_char;
#[link(name = "sqlite3")] extern "C" { fn sqlite3_libversion() -> *const c_char; }
#[link(name = "dav1d")] extern "C" { fn its_sqlite() -> *const c_char; }
extern "C" {
    fn PyModule_Create2(definition: *mut usize, api: i32) -> usize;
    fn PyModule_AddStringConstant(module: usize, name: *const c_char, text: *const c_char) -> i32;
}
#[no_mangle]
pub unsafe extern "C" fn PyInit_ext() -> usize {
    let name = c"ext".as_ptr() as usize;
    let definition = Box::leak(Box::new([1, 0, 0, 0, 0, name, 0, usize::MAX, 0, 0, 0, 0, 0]));
    let module = PyModule_Create2(definition.as_mut_ptr(), 1013);
    PyModule_AddStringConstant(module, c"direct".as_ptr(), sqlite3_libversion());
    PyModule_AddStringConstant(module, c"indirect".as_ptr(), its_sqlite());
    module
}"""
PYPROJECT = """
build-system = { requires = ["maturin"], build-backend = "maturin" }
project = { name = "ext", version = "0.1.0" }
[tool.maturin]
"""


@pytest.fixture
def extension(project, server, library, tmp_path, real_tools):
    """It calls an SQLite with a symbol version of its own, directly and through another library."""
    script = project.write("../versions", "OURS { global: *; };")
    source = 'const char *sqlite3_libversion(void) { return "ours"; }'
    flags = [f"-Wl,--version-script={script}"]
    publish(
        server, "libsqlite", "3", library("sqlite3", "3", None, "libsqlite3.so.0", source, flags)
    )
    source = "const char *sqlite3_libversion(void), *its_sqlite(void);"
    source += "const char *its_sqlite(void) { return sqlite3_libversion(); }"
    files = library("dav1d", "1", source=source, flags=[tmp_path / "built/3/libsqlite3.so.0"])
    publish(server, "dav1d", "1", files, ["libsqlite"])

    project.crate("pyo3-ffi", "[features]\nextension-module = []", "../ffi", None, "0.22.0")
    ffi = 'pyo3-ffi = { path = "../ffi", features = ["extension-module"] }'
    more = f'[lib]\ncrate-type = ["cdylib"]\n[features]\nnamed = []\nnew = []\nold = []\n[dependencies]\n{ffi}'
    project.crate("ext", more, main=None)
    project.write("src/lib.rs", EXTENSION)
    project.configure(
        'platforms = ["linux-x86_64"]\n[tools]\nsqlite = "default"\ndav1d = "default"'
    )
    return project


def develop(project, *arguments):
    env = dict.fromkeys(["VIRTUAL_ENV", "CONDA_PREFIX", "NOX_NATIVE_PYPI_INDEX"])
    return project.cli("develop", *arguments, env=env)


@pytest.mark.parametrize("mixed", [False, True])
def test_whatever_was_imported_first(extension, mixed):
    extension.write("pyproject.toml", PYPROJECT + ('python-source = "python"' if mixed else ""))
    if mixed:
        extension.write("python/ext/__init__.py", "from .ext import *")
    develop(extension)
    develop(extension)
    pythons = run([sys.executable, "-c", "import sqlite3; print(sqlite3.sqlite_version)"]).stdout
    for order in ("sqlite3, ext", "ext, sqlite3"):
        code = f"import {order}; print(ext.direct, ext.indirect, sqlite3.sqlite_version)"
        said = run(["env", "-i", extension.root / ".venv/bin/python", "-c", code], cwd="/").stdout
        assert said == f"ours ours {pythons}"

    verdicts = extension.cli("prune", "--dry-run", "--older-than=0").stdout
    files = [*extension.root.glob("python/**/*.so"), *extension.root.glob(".venv/**/ext/*.so")]
    needed = set(re.findall(r"/tools/([\w-]+)/", run(["ldd", *files]).stdout))
    assert needed and all(f"kept {name}: an editable installation" in verdicts for name in needed)


def test_conditional_features_hold_beside_named_ones(extension):
    features = '{ feature = "new", python-version = ">=3.8" }, { feature = "old", python-version = "<3.8" }'
    extension.write("pyproject.toml", f"{PYPROJECT}features = [{features}]")
    check = 'const _: () = assert!(cfg!(all(feature = "named", feature = "new", not(feature = "old"))));'
    extension.write("src/lib.rs", EXTENSION + check)
    assert "installed ext" in develop(extension, "--features=named").stderr
    said = extension.cli("cibuildwheel", "--features=named", code=2).stderr
    assert "conditional features" in said
