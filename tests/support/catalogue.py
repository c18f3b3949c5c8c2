"""Projects that need native libraries: the catalogue's cases, and small libraries for a test's own channel."""

import runpy
import tarfile
import tomllib

import tomlkit

from support import REPOSITORY, run

CASES = tomllib.loads((REPOSITORY / "tests/integration/plan/catalogue/cases.toml").read_text())
_MAIN = """\
#![allow(unused)]
use std::{mem::zeroed, ptr::{null, null_mut}};

fn main() {
    assert!(unsafe { CALL });
    println!("called");
}
"""


def proven_by(name):
    """The pairs of an entry and a crate that a case shows to work."""
    return runpy.run_path(str(REPOSITORY / "ci/crates_page.py"))["proven_by"](name, CASES[name])


def write_case(project, name):
    case = CASES[name]
    tables = {
        "dependencies": case.get("crates", {}),
        "build-dependencies": case.get("builders", {}),
    }
    project.crate(more=tomlkit.dumps(tables), main=_MAIN.replace("CALL", case["call"]))
    if "build" in case:
        project.write("build.rs", f"fn main() {{ {case['build']} }}")
    for path, text in case.get("files", {}).items():
        project.write(path, text)


_PC = """\
prefix=PREFIX
Name: {module}
Description: a test's library
Version: {version}
Cflags: -I${{prefix}}/include
Libs: -L${{prefix}}/lib -l{name}
"""
_PLACEHOLDER = "/opt/" + "placeholder_" * 20


def library_files(folder, name, version, module=None, soname=None, source="", flags=()):
    """Compile a library whose `NAME_version()` returns its version, and list its package's files."""
    soname = soname or f"lib{name}.so.1"
    built = folder / version / soname
    built.parent.mkdir(parents=True, exist_ok=True)
    code = f'const char *{name}_version(void) {{ return "{version}"; }}\n{source}'
    code += f'const char *{name}_settings(void) {{ return "{_PLACEHOLDER}/etc/{name}"; }}'
    options = [f"-Wl,-soname,{soname}", "-Wl,-rpath,$ORIGIN,--disable-new-dtags", *flags]
    run(["cc", "-shared", "-fPIC", "-xc", "-", "-xnone", "-o", built, *options], input=code)
    module = module or name
    pc = _PC.format(name=name, module=module, version=version).replace("PREFIX", _PLACEHOLDER)
    return {
        f"lib/{soname}": built.read_bytes(),
        f"lib/lib{name}.so": (tarfile.SYMTYPE, soname),
        f"lib/pkgconfig/{module}.pc": pc,
        f"include/{name}.h": f"const char *{name}_version(void);",
    }


def publish(server, package, version, files, depends=()):
    """Put a package on the test's channel, with its placeholders declared as conda's are."""
    paths = []
    for path, content in files.items():
        if path.endswith(".pc") or isinstance(content, bytes):
            mode = "text" if path.endswith(".pc") else "binary"
            paths.append({"_path": path, "prefix_placeholder": _PLACEHOLDER, "file_mode": mode})
    server.conda(package, version, files, depends, paths)


def install_on_host(prefix, files):
    for path, content in files.items():
        (prefix / path).parent.mkdir(parents=True, exist_ok=True)
        (prefix / path).unlink(missing_ok=True)
        if isinstance(content, tuple):
            (prefix / path).symlink_to(content[1])
        elif isinstance(content, str):
            (prefix / path).write_text(content.replace(_PLACEHOLDER, str(prefix)))
        else:
            (prefix / path).write_bytes(content)


def sys_crate(project, crate, library, version="1.0.0", more=""):
    """A crate beside the project that links a library by name. Returns the line that depends on it."""
    folder = f"../{crate}"
    project.crate(crate, more, folder, main=None, version=version)
    source = f"""
#[link(name = "{library}")]
extern "C" {{ fn {library}_version() -> *const std::ffi::c_char; }}
pub fn version() -> &'static str {{
    unsafe {{ std::ffi::CStr::from_ptr({library}_version()) }}.to_str().unwrap()
}}"""
    project.write(f"{folder}/src/lib.rs", source)
    return f'{crate} = {{ path = "{folder}" }}\n'
