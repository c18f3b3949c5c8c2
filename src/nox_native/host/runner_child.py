"""The child process that `isolated` starts. Usage: runner_child.py SCRIPT RESULT_FILE"""

import ctypes
import json
import os
import runpy
import sys

_NO_ERROR_DIALOGS = 0x8003

if __name__ == "__main__":
    script, result_file = sys.argv[1:]
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetErrorMode(_NO_ERROR_DIALOGS)  # a crash must not wait for a click
    result = runpy.run_path(script)["main"](json.load(sys.stdin))
    with open(result_file, "w") as file:
        json.dump(result, file)
    sys.stdout.flush()
    os._exit(0)  # skip the foreign libraries' destructors, which can crash too
