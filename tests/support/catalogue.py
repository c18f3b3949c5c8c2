"""The small programs of tests/integration/catalogue/cases.toml, as projects with no configuration."""

import tomllib

import tomlkit

from support import REPOSITORY

CASES = tomllib.loads((REPOSITORY / "tests/integration/catalogue/cases.toml").read_text())
_MAIN = """\
#![allow(unused)]
use std::{mem::zeroed, ptr::{null, null_mut}};

fn main() {
    assert!(unsafe { CALL });
    println!("called");
}
"""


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
