"""Make a folder and an archive that run on other machines. Other options go to `cargo build`."""

import shlex
from pathlib import Path

from nox_native.base.errors import UsageError
from nox_native.bundle import job, making
from nox_native.cli import here, options
from nox_native.project import selection
from nox_native.project.selection import Arguments

_NOT_FOR_SHIPPING = ("--tests", "--test", "--benches", "--bench", "--all-targets")


def main(arguments: list[str]) -> int:
    parser = options.selecting_parser("bundle", __doc__)
    parser.add_argument("--profile", default="release", metavar="NAME", help="default: release")
    parser.add_argument("--target-dir", default="", metavar="DIR", help="as in cargo")
    parser.add_argument("-o", "--out", type=Path, metavar="DIR", help="default: the project's dist")
    trial = parser.add_mutually_exclusive_group()
    trial.add_argument(
        "--try-with",
        type=shlex.split,
        metavar="ARGUMENTS",
        help="verify each program with these arguments and require success (default: start it with --help)",
    )
    trial.add_argument("--no-run", action="store_true", help="verify only by reading the files")
    given, rest = parser.parse_known_args(arguments)

    others = Arguments(rest, stop_at_word=False)
    for_cargo = [word for word in others.other_options if word not in ("--release", "-r")]
    for word in (*for_cargo, *(["--"] if others.rest else [])):
        if word.partition("=")[0] in (*_NOT_FOR_SHIPPING, "--message-format", "--"):
            raise UsageError(f"`{parser.prog}` does not take {word}", "leave it out")
    flags = [*options.selection(given).flags, *others.graph_flags]
    chosen = selection.Selection(flags, selection.of_cargo("build", rest).dev)

    project = here.project(chosen)
    for_cargo.append(f"--profile={given.profile}")
    how = making.Options(
        project.dist(given.out), for_cargo, given.target_dir, given.try_with, not given.no_run
    )
    making.make(job.requests(project, chosen), how)
    return 0
