"""Load one library as a Rust program would. Runs in a child process: see `isolated`."""

import ctypes
import os

_SEARCH_ITS_FOLDER = 8  # LOAD_WITH_ALTERED_SEARCH_PATH
_STANDARD_SEARCH = 0  # ctypes' default would ignore PATH


def main(library: str) -> str:
    """Return the loader's error, or "" if the library loads."""
    try:
        ctypes.CDLL(
            library, winmode=_SEARCH_ITS_FOLDER if os.path.isabs(library) else _STANDARD_SEARCH
        )
    except OSError as error:
        number = getattr(error, "winerror", None)
        return f"{library}: (os error {number})" if number else str(error)
    return ""
