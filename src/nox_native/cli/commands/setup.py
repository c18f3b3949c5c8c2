"""Install what the project needs, and repair what is damaged. With no flags, for every feature."""

import os
from pathlib import Path

from nox_native.base import report
from nox_native.cli import options
from nox_native.run import saved_result
from nox_native.run.saved_result import Key
from nox_native.store import marker


def main(arguments: list[str]) -> int:
    selection = options.selection(options.selecting_parser("setup", __doc__).parse_args(arguments))
    folder = os.getcwd()
    key = saved_result.make_key(folder, ("setup", selection.flags))
    # Running it again is the way to have everything worked out anew.
    if saved_result.has_any(folder) or not _follow_twin(key, folder):
        from nox_native.cli import setting_up

        setting_up.from_scratch(key, folder, selection)
    return 0


def _follow_twin(key: Key, folder: str) -> bool:
    """Take the plan of a checkout that is set up already, if its tools are whole."""
    borrowed = saved_result.borrow(key, folder)
    if borrowed is None:
        return False
    if any(marker.damaged_files(Path(root)) for root in set(borrowed.environment.tools.values())):
        return False
    report.warn_once(*borrowed.environment.warnings)
    report.say_once(*borrowed.summary)
    return True
