"""Name the cause of a failed command, beneath its output."""

import sys
from collections.abc import Iterable

from nox_native.base import report
from nox_native.diagnose.explain.logs import explain_lines
from nox_native.diagnose.render import render
from nox_native.windows import locked_files


def explain(output: str, our_tools: Iterable[str] = ()) -> None:
    findings = explain_lines(output.splitlines(), in_session=True, our_tools=our_tools)
    if sys.platform == "win32":
        # The log only shows that some file is locked. Windows can say by whom.
        held = locked_files.findings(locked_files.named_in(output))
        if held:
            findings = held + [finding for finding in findings if finding.code != "file-locked"]
    if findings:
        report.say(f"\nnox-native recognises this failure:\n{render(findings)}")
