"""Check this project on this machine, or any library. Changes nothing."""

from __future__ import annotations

import argparse
from pathlib import Path

from nox_native.base import patience, report, settings
from nox_native.base.errors import UsageError
from nox_native.cli import here, options
from nox_native.diagnose import render
from nox_native.diagnose.gpu_setup import GpuSetup, parse_gpu_setup
from nox_native.diagnose.probes.failures import DEFAULT_TIMEOUT
from nox_native.diagnose.scan.scanner import scan
from nox_native.doctor import library_checks
from nox_native.doctor.checkup import check_project
from nox_native.model.findings import Check, Finding, errors_in, to_json
from nox_native.plan.plans import Request


def main(arguments: list[str]) -> int:
    given = _parser().parse_args(arguments)
    given.verbose = given.verbose or settings.verbose()
    stated_gpus = parse_gpu_setup(given.gpu, given.driver)
    tree = ""
    findings: list[Finding] = []
    if given.library is None:
        with patience.announce_if_slow("checking the project's tools, and this machine"):
            checks = _check_project(given, stated_gpus)
    else:
        with patience.announce_if_slow(f"checking {given.library}, and all that it loads"):
            tree, findings, checks = _check_library(given, stated_gpus)
    for check in checks:
        findings += check.findings

    if given.json:
        print(to_json(render.worst_first(findings)))
    else:
        sections = [
            tree,
            render.checklist(checks, verbose=given.verbose),
            render.render(findings),
            render.summary(findings),
        ]
        report.show("\n\n".join(section for section in sections if section))
    return 1 if errors_in(findings) else 0


def _check_project(given: argparse.Namespace, stated_gpus: GpuSetup | None) -> list[Check]:
    if given.search or given.root or given.load:
        fix = "name the file with --library FILE"
        raise UsageError("--search, --root and --load go with --library", fix)
    selection = options.selection(given)
    request = Request(here.project(selection), selection)
    return check_project(request, stated_gpus, given.provider, given.timeout)


def _check_library(
    given: argparse.Namespace, stated_gpus: GpuSetup | None
) -> tuple[str, list[Finding], list[Check]]:
    """Returns the tree of imports, what the scan found, and the live checks."""
    if flags := options.selection(given).flags:
        problem = f"--library uses no project, so {flags[0]} means nothing"
        raise UsageError(problem, "leave one of them out")
    providers = given.provider
    if stated_gpus and not providers:
        providers = ["cuda"]
    scanned = scan(
        given.library, given.search, root=given.root, gpu_setup=stated_gpus, providers=providers
    )
    checks = []
    if given.load or given.provider:
        checks = library_checks.try_for_real(
            given.library,
            scanned,
            given.search,
            load=given.load,
            providers=given.provider,
            timeout=given.timeout,
        )
    return scanned.tree(verbose=given.verbose), list(scanned.findings), checks


def _parser() -> argparse.ArgumentParser:
    parser = options.selecting_parser("doctor", __doc__)
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    parser.add_argument(
        "-v", "--verbose", action="store_true", help="show files and imports also for what passes"
    )
    parser.add_argument(
        "--gpu",
        action="append",
        default=[],
        help="check against this GPU (12.0, sm_120, 'RTX 5090'), not this machine's",
    )
    parser.add_argument(
        "--driver",
        metavar="VERSION",
        help="check against this NVIDIA driver (576.02, or none), not this machine's",
    )
    parser.add_argument(
        "--provider",
        action="append",
        default=[],
        metavar="NAME",
        help="run a convolution on this ONNX Runtime provider: cpu, cuda, tensorrt, directml, ...",
    )
    parser.add_argument(
        "--timeout",
        type=options.seconds,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="time limit of each live check (default 60)",
    )
    library = parser.add_argument_group("any library, with no project")
    library.add_argument(
        "--library",
        type=Path,
        metavar="FILE",
        help="scan this DLL, shared object, dylib, program or folder",
    )
    library.add_argument(
        "--search",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="put DIR first on the loader's path",
    )
    library.add_argument(
        "--root",
        type=Path,
        metavar="DIR",
        help="take system libraries from this copy of another machine's C:\\ or /",
    )
    library.add_argument(
        "--load", action="store_true", help="also load the library, which runs its start-up code"
    )
    return parser
