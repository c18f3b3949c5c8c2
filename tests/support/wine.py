"""Real Windows programs under Wine, in a throw-away copy of the prefix that ci/wine/bootstrap.sh made."""

import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path

from support import REPOSITORY, run

# Its own process namespace: when the command ends, so does everything that it started, and nothing else.
_CONTAINED = ("unshare", "--pid", "--fork", "--mount-proc", "--kill-child")
_SCRIPT = """
. "$0"
export WINEPREFIX="$TEST_PREFIX" WINEPATH="$TEST_PATH$WINEPATH"
wine "$@"; code=$?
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

    def run(self, *command, cwd=None, env=None, path="", timeout=900, **options):
        """`path` goes in front of PATH. Linking uses the stand-in for Microsoft's linker and SDK."""
        variables = {
            "TEST_PREFIX": self.prefix,
            "TEST_PATH": path and path + ";",
            "NOX_NATIVE_HOME": windows_path(self.tools),
            "CARGO_HOME": windows_path(self.folder / "cargo"),
            "CARGO_HTTP_CHECK_REVOKE": "false",
            "CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_LINKER": "rust-lld",
            "LIB": windows_path(self.folder / "sdk"),
            "PIP_FIND_LINKS": None,
            "SSL_CERT_DIR": None,
            **{
                name: windows_path(os.environ[name]) for name in _CERTIFICATES if name in os.environ
            },
            **(env or {}),
        }
        wrapped = [
            "timeout",
            "-s",
            "KILL",
            timeout,
            *_CONTAINED,
            "bash",
            "-c",
            _SCRIPT,
            self.folder / "env.sh",
        ]
        return run([*wrapped, *command], cwd=cwd, env=variables, timeout=timeout + 30, **options)

    def cli(self, *arguments, **options):
        return self.run("python", "-m", "nox_native", *arguments, **options)

    def nox(self, session, *arguments, **options):
        return self.run("python", "-m", "nox", "-s", session, "--", *arguments, **options)


_CERTIFICATES = ("PIP_CERT", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")
