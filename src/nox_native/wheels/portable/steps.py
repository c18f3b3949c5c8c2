"""The commands that we add to cibuildwheel's. Usage: STEP PATH [OUTPUT_FOLDER]"""

from __future__ import annotations

import json
import os
import shutil
import sys
from pathlib import Path

from . import commands, fitting, trial
from .wheel_file import WheelError

SETTINGS_FILE = "settings.json"
"""It lies beside this package."""


def main() -> None:
    step, path = sys.argv[1], Path(sys.argv[2])
    settings = json.loads((Path(__file__).parents[1] / SETTINGS_FILE).read_bytes())
    try:
        if step == "before":
            fitting.before_repair(path, settings["runtimes"])
        elif step == "repair":
            program, *arguments = settings["repair"]
            if program == settings["hosts_python"]:
                program = _python_for_repair(program)
            os.environ.update(settings["repair_variables"])
            sys.exit(commands.run_visibly([program, *arguments, "-w", sys.argv[3], str(path)]))
        elif step == "keep":  # stands in for an empty repair command
            shutil.copyfile(path, Path(sys.argv[3], path.name))
        elif step == "after":
            for wheel in sorted(path.glob("*.whl")):
                fitting.after_repair(wheel, settings["runtimes"], settings["patchelf"])
        else:
            trial.try_out(path, Path(sys.executable), settings["try_with"])
    except WheelError as error:
        sys.exit(f"error: {error.problem}\n  fix: {error.fix}")


def _python_for_repair(hosts_python: str) -> str:
    """Find a Python that can run the repair tool.

    A container does not have the host's, and the one that the wheel is for may be too old.
    """
    if sys.platform != "linux":
        return hosts_python
    new_enough = sorted(Path("/opt/python").glob("cp31[1-9]-cp31[1-9]/bin/python"))
    return str(new_enough[0]) if new_enough else sys.executable
