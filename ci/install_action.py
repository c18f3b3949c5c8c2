"""The action's first step: install this checkout, and put it on the later steps' PATH."""

import os
import subprocess
import sys
import venv
from pathlib import Path


def append(variable: str, line: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        file.write(line + "\n")


def main() -> int:
    temporary = Path(os.environ["RUNNER_TEMP"])
    venv.create(temporary / "nox", with_pip=True, symlinks=sys.platform != "win32")
    python = temporary / "nox" / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    append("GITHUB_PATH", str(python.parent))
    append("GITHUB_OUTPUT", f"python={python}")
    append("GITHUB_ENV", "NOX_NATIVE_LOCKED=1")
    if not os.environ.get("NOX_NATIVE_HOME"):
        # A cache is restored relative to the workspace, so stay on its drive.
        append("GITHUB_ENV", f"NOX_NATIVE_HOME={temporary / 'nn'}")
    return subprocess.call(
        [python, "-m", "pip", "install", "--quiet", Path(__file__).resolve().parents[1]]
    )


if __name__ == "__main__":
    sys.exit(main())
