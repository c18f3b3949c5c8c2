"""What the tests share: where things are, and how to be a user of the product."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
CACHE = Path(os.environ.get("NOX_NATIVE_TEST_CACHE") or Path.home() / ".cache" / "nox-native-tests")
"""Downloads and build output that outlive a test run."""
_REAL_HOME = Path.home()
NEW_LAYOUT = {"RUSTC_BOOTSTRAP": 1, "CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT": "true"}
"""Turns on the build layout of cargo 1.100 in an older cargo."""
NO_RUST_SERVER = "file:///no-rust-releases"
"""No test asks the real one."""
NOXFILE = "import nox_native\n\nnox_native.register()\n"


def real_rust_homes():
    return {
        "CARGO_HOME": os.environ.get("CARGO_HOME") or str(_REAL_HOME / ".cargo"),
        "RUSTUP_HOME": os.environ.get("RUSTUP_HOME") or str(_REAL_HOME / ".rustup"),
    }


def unavailable(reason):
    """Skip; but fail in the full run, which installs everything first."""
    (pytest.fail if os.environ.get("NOX_NATIVE_TEST_EVERYTHING") else pytest.skip)(reason)


def program(name):
    """A program that some tests need, from PATH or from where .ci/run installs it."""
    return (
        shutil.which(name)
        or shutil.which(name, path=CACHE / "programs" / "bin")
        or unavailable(f"no {name} here")
    )


def run(command, *, cwd=None, env=None, code=0, timeout=1500, **more):
    """Run to the end, and check the exit code (unless `code` is None) and that no traceback was shown."""
    more.setdefault("input", "")
    environ = {
        name: str(value)
        for name, value in {**os.environ, **(env or {})}.items()
        if value is not None
    }
    done = subprocess.run(
        [str(part) for part in command],
        cwd=cwd,
        env=environ,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=timeout,
        **more,
    )
    assert code in (None, done.returncode), (
        f"exit code {done.returncode}\n{done.stdout[-4000:]}\n{done.stderr[-6000:]}"
    )
    assert "Traceback (most recent call last)" not in done.stderr, done.stderr
    return done


class Project:
    def __init__(self, root):
        self.root = Path(root)
        if not (self.root / "noxfile.py").exists():
            self.write("noxfile.py", NOXFILE)

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def configure(self, text):
        return self.write("nox-native.toml", text)

    def crate(self, name="app", more="", folder=".", main="fn main() {}\n", version="0.1.0"):
        """A Cargo package; `more` goes at the end of its manifest. With `main=None` it is a library."""
        self.write(
            f"{folder}/Cargo.toml",
            f'[package]\nname = "{name}"\nversion = "{version}"\nedition = "2021"\n{more}',
        )
        self.write(f"{folder}/src/{'lib' if main is None else 'main'}.rs", main or "")

    def cli(self, *arguments, **options):
        return run(
            [sys.executable, "-m", "nox_native", *arguments], **{"cwd": self.root, **options}
        )

    def nox(self, session, *arguments, **options):
        return run(
            [sys.executable, "-m", "nox", "-s", session, "--", *arguments], cwd=self.root, **options
        )

    def start(self, *arguments, wrapper=(), **options):
        """`nox-native ARGUMENTS` in the background."""
        pipes = {
            "stdin": subprocess.PIPE,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": True,
        }
        return subprocess.Popen(
            [*wrapper, sys.executable, "-m", "nox_native", *arguments],
            cwd=self.root,
            **pipes,
            **options,
        )

    def env(self, *arguments, **options):
        return json.loads(self.cli("env", "--json", *arguments, **options).stdout)["env"]

    def tools(self, *arguments, **options):
        """What `list` shows, by name."""
        return {
            tool["name"]: tool
            for tool in json.loads(self.cli("list", "--json", *arguments, **options).stdout)[
                "tools"
            ]
        }


def symlink(path, target):
    """Make a symbolic link, or skip the test on a Windows that does not allow it."""
    try:
        path.symlink_to(target, (path.parent / target).is_dir())
    except OSError:
        if os.name != "nt":
            raise
    if not path.is_symlink():
        pytest.skip("this user cannot make symbolic links")


def as_another_user():
    """The words that make file modes bind a command, as they bind a second user."""
    return [program("setpriv"), "--bounding-set=-dac_override"] if os.getuid() == 0 else []


def copy_example(target, name="inference"):
    """A checkout of its own, for a test that changes files."""
    shutil.copytree(
        REPOSITORY / "examples" / name, target, ignore=shutil.ignore_patterns("target", "build")
    )
    return Project(target)
