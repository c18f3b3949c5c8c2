"""Keep cargo's colours and progress bar on Windows, which has no terminal to relay through."""

from __future__ import annotations

import os
import sys

from nox_native.windows import system


def cargo_display_variables() -> dict[str, str]:
    """Return the variables that make cargo draw for a console although it writes to a pipe."""
    try:
        width = os.get_terminal_size(sys.stderr.fileno()).columns
    except (OSError, ValueError):
        return {}  # there is no console
    system.enable_colours()
    variables = {
        "CARGO_TERM_PROGRESS_WHEN": "always",
        "CARGO_TERM_PROGRESS_WIDTH": str(max(width - 1, 20)),
    }
    if not os.environ.get("NO_COLOR"):
        variables["CARGO_TERM_COLOR"] = "always"
    return variables
