"""Print the crates of a build, and the packages that it may ship, as CycloneDX. Builds nothing."""

import sys

from nox_native.base.errors import UsageError
from nox_native.bundle import job, libraries, sbom, subject
from nox_native.bundle.job import Job
from nox_native.bundle.origins import Packages
from nox_native.cli import here, options
from nox_native.project.selection import Selection
from nox_native.run import pipeline


def main(arguments: list[str]) -> int:
    parser = options.selecting_parser("sbom", __doc__)
    parser.add_argument("-r", "--release", action="store_true", help="changes nothing")
    parser.add_argument("--profile", metavar="NAME", help="changes nothing")
    chosen = Selection(options.selection(parser.parse_args(arguments)).flags, dev=False)
    request, *others = job.requests(here.project(chosen), chosen)
    if others:
        raise UsageError("an SBOM is for one target", "name one with --target")

    planned = Job(pipeline.preview(request))
    packages = Packages(planned.tools)
    for tool in filter(libraries.folders_of, planned.tools):
        packages.note(tool)
    whole, crates = subject.describe(planned, subject.members_with_programs(planned))
    sys.stdout.write(sbom.document(whole, [*crates, *packages.origins()]))
    return 0
