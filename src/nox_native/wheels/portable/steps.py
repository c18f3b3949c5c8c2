"""The commands that are added to cibuildwheel's: `STEP PATH [FOLDER]`. Their settings lie beside this package."""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path

from . import fitting, trial
from .wheel_file import WheelError

SETTINGS = "settings.json"


def main() -> None:
    step, path = sys.argv[1], Path(sys.argv[2])
    settings = json.loads((Path(__file__).parents[1] / SETTINGS).read_bytes())
    try:
        if step == "before":
            fitting.before_repair(path, settings["runtimes"])
        elif step == "after":
            for wheel in sorted(path.glob("*.whl")):
                fitting.after_repair(wheel, settings["runtimes"], settings["patchelf"])
        elif step == "repair":
            sys.exit(
                subprocess.call(
                    [
                        _python(settings["repair"][0]),
                        *settings["repair"][1:],
                        "-w",
                        sys.argv[3],
                        path,
                    ]
                )
            )
        elif step == "keep":  # stands in for an empty repair command
            Path(sys.argv[3], path.name).write_bytes(path.read_bytes())
        else:
            trial.try_out(path, Path(sys.executable), settings["try_with"])
    except WheelError as error:
        sys.exit("error: {}\n  fix: {}".format(*error.args))


def _python(hosts: str) -> str:
    """One that can run the repair tool. A container has not got the host's, and the build's own may be too old."""
    if sys.platform != "linux":
        return hosts
    return str(
        next(
            iter(sorted(Path("/opt/python").glob("cp31[1-9]-cp31[1-9]/bin/python"))), sys.executable
        )
    )
