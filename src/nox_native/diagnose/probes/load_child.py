"""Load one library as a Rust program would. Runs in a child process: see `isolated`."""

import ctypes
import os


def main(library: str) -> str:
    try:
        # With a full path, its own folder is searched too. ctypes' default would ignore PATH.
        ctypes.CDLL(library, winmode=8 if os.path.isabs(library) else 0)
    except OSError as error:
        number = getattr(error, "winerror", None)
        return f"{library}: (os error {number})" if number else str(error)
    return ""
