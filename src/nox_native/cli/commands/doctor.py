"""The `doctor` and `explain` commands: arguments in, a report out, and the exit code."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from nox_native.base.errors import UsageError
from nox_native.base.report import say, show
from nox_native.cli import options as shared
from nox_native.diagnose.render import Check, checklist, render, summary, worst_first
from nox_native.model.findings import Finding, has_error, to_json


def doctor(argv: list[str]) -> int:
    from nox_native.diagnose.compatibility import stated

    options = _doctor_parser().parse_args(argv)
    graphics, selection = stated(options.gpu, options.driver), shared.selection(options)
    findings: list[Finding] = []
    checks: list[Check] = []
    tree = ""
    if options.library is None:
        from nox_native.doctor.checkup import check_project

        if options.search or options.root or options.load:
            raise UsageError(
                "--search, --root and --load go with --library", "name the file with --library FILE"
            )
        checks = check_project(
            selection, graphics=graphics, providers=options.provider, timeout=options.timeout
        )
    elif selection.flags:
        raise UsageError(
            f"--library uses no project, so {selection.flags[0]} means nothing",
            "leave one of them out",
        )
    else:
        from nox_native.diagnose.scan.scanner import scan

        providers = options.provider or (["cuda"] if graphics else [])
        scanned = scan(
            options.library,
            options.search,
            root=options.root,
            graphics=graphics,
            providers=providers,
        )
        findings, tree = list(scanned.findings), scanned.tree()
        if options.load or options.provider:
            from nox_native.doctor.library_checks import live_checks

            checks = live_checks(
                options.library,
                scanned,
                options.search,
                load=options.load,
                providers=options.provider,
                timeout=options.timeout,
            )
    findings += [each for check in checks for each in check.findings]
    return _report(findings, [tree, checklist(checks)], as_json=options.json)


def explain(argv: list[str]) -> int:
    from nox_native.diagnose.explain.logs import explain_file

    parser = shared.parser("explain", "Name the cause of a failed build or run.", selects=False)
    parser.add_argument(
        "log", nargs="?", default="-", metavar="LOG", help="a saved log (default: standard input)"
    )
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    options = parser.parse_args(argv)
    if options.log != "-":
        try:
            with open(options.log, "rb") as file:
                findings = explain_file(file)
        except OSError as error:
            raise UsageError(
                f"cannot read {options.log}: {error.strerror}", "name a file that holds the log"
            ) from None
    elif sys.stdin is None or sys.stdin.isatty():
        raise UsageError(
            "no log was given",
            "name a file, or pipe one in: `cargo build 2>&1 | nox-native explain`",
        )
    else:
        findings = explain_file(sys.stdin.buffer)
    if not findings and not options.json:
        say("no known native build or load failure is in this log")
    else:
        _report(findings, [], as_json=options.json)
    return 0  # the failure is the log's; explaining it worked


def _report(findings: Sequence[Finding], sections: Sequence[str], *, as_json: bool) -> int:
    if as_json:
        print(to_json(worst_first(findings)))
    else:
        show("\n\n".join(filter(None, [*sections, render(findings), summary(findings)])))
    return int(has_error(findings))


def _seconds(text: str) -> float:
    if not 0 < float(text) <= 86400:
        raise ValueError(text)
    return float(text)


def _doctor_parser() -> argparse.ArgumentParser:
    parser = shared.parser(
        "doctor", "Check this project on this machine, or any library. Changes nothing."
    )
    add = parser.add_argument
    add("--json", action="store_true", help="print the findings as JSON")
    add(
        "--gpu",
        action="append",
        default=[],
        help="check against this GPU (12.0, sm_120, 'RTX 5090'), not this machine's",
    )
    add(
        "--driver",
        metavar="VERSION",
        help="check against this NVIDIA driver (576.02, or none), not this machine's",
    )
    add(
        "--provider",
        action="append",
        default=[],
        metavar="NAME",
        help="run a convolution on this ONNX Runtime provider: cpu, cuda, tensorrt, directml, ...",
    )
    add(
        "--timeout",
        type=_seconds,
        default=60.0,
        metavar="SECONDS",
        help="time limit of each live check (default 60)",
    )
    add = parser.add_argument_group("any library, with no project").add_argument
    add(
        "--library",
        type=Path,
        metavar="FILE",
        help="scan this DLL, shared object, program or folder",
    )
    add(
        "--search",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="put DIR first on the loader's path",
    )
    add(
        "--root",
        type=Path,
        metavar="DIR",
        help="take system libraries from this copy of another machine's C:\\ or /",
    )
    add("--load", action="store_true", help="also load the library, which runs its start-up code")
    return parser
