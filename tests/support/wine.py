"""Real Windows programs under Wine, in a throw-away copy of the prefix that ci/wine/bootstrap.sh made."""

import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path

from support import CACHE, REPOSITORY, run

TRIPLE = "x86_64-pc-windows-msvc"
FOR_WINDOWS = ["--no-deps", "--platform=win_amd64", "--python-version=3.12"]
OUR_RUST = '[tools]\nrust = { version = "1.93.1", always = true }\n'
"""For a build from Linux, since the machine's own Rust may lack that target."""

# Its own process namespace: when the command ends, so does everything that it started, and nothing else.
_CONTAINED = ("unshare", "--pid", "--fork", "--mount-proc", "--kill-child")
_SCRIPT = """
. "$0"
export WINEPREFIX="$TEST_PREFIX" WINEPATH="$TEST_PATH$WINEPATH"
export WINEDLLOVERRIDES="$WINEDLLOVERRIDES;$TEST_OVERRIDES" WINEDEBUG="$WINEDEBUG,$TEST_DEBUG"
"$@"; code=$?
wineserver -k; wineserver -w  # saves the registry
exit $code
"""


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


class Wine:
    """One command at a time: each has a wineserver of its own."""

    def __init__(self, folder):
        self.folder = folder
        scratch = Path(tempfile.mkdtemp(prefix="wine-"))
        atexit.register(shutil.rmtree, scratch, ignore_errors=True)
        self.prefix = scratch / "prefix"
        run(["cp", "-a", folder / "prefix", self.prefix])
        self.system32 = self.prefix / "drive_c/windows/system32"
        self.tools = folder / "home"
        """The toolchain directory that Wine tests share, so that Windows' Rust is downloaded once."""
        run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", scratch, REPOSITORY])
        self.run("python", "-m", "pip", "install", "-q", windows_path(next(scratch.glob("*.whl"))))

    def run(self, *command, env=None, **options):
        """Run a Windows program."""
        variables = {
            "NOX_NATIVE_HOME": windows_path(self.tools),
            "CARGO_HOME": windows_path(self.folder / "cargo"),
            "CARGO_HTTP_CHECK_REVOKE": "false",
            "PIP_FIND_LINKS": None,
            "SSL_CERT_DIR": None,
            **{
                name: windows_path(os.environ[name]) for name in _CERTIFICATES if name in os.environ
            },
        }
        return self.on_linux("wine", *command, env=variables | (env or {}), **options)

    def on_linux(self, *command, env=None, path="", timeout=900, **options):
        """Run a command that finds `wine` on PATH. `path` goes in front of Windows' PATH."""
        variables = {"TEST_PREFIX": self.prefix, "TEST_PATH": path and path + ";", **(env or {})}
        limited = ["timeout", "-s", "KILL", timeout, *_CONTAINED]
        wrapped = [*limited, "bash", "-c", _SCRIPT, self.folder / "env.sh", *command]
        return run(wrapped, env=variables, timeout=timeout + 30, **options)

    def cross(self, session, *arguments, env=None, **options):
        """Run a session of Linux's nox for Windows, with the toolchain directory that tests share."""
        nox = [sys.executable, "-m", "nox", "-s", session, "--", f"--target={TRIPLE}", *arguments]
        shared = {"NOX_NATIVE_HOME": CACHE / "home", "CARGO_TARGET_DIR": CACHE / "windows-target"}
        return self.on_linux(*nox, env=shared | (env or {}), **options)

    def cli(self, *arguments, **options):
        return self.run("python", "-m", "nox_native", *arguments, **options)

    def nox(self, session, *arguments, **options):
        return self.run("python", "-m", "nox", "-s", session, "--", *arguments, **options)


_CERTIFICATES = ("PIP_CERT", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")
