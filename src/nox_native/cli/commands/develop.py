"""Install the crate, editable, into the active virtual environment or the project's `.venv`.

Other options go to maturin. A project with another build backend is built by that.
"""

from nox_native.cli import here, options, wheel_options
from nox_native.wheels import editable, job


def main(arguments: list[str]) -> int:
    parser = options.selecting_parser("develop", __doc__)
    parser.add_argument(
        "-E", "--extras", action="append", default=[], metavar="LIST", help="install these too"
    )
    parser.add_argument("-r", "--release", action="store_true", help="build optimised")
    given, for_maturin = wheel_options.parse_for_maturin(parser, arguments)
    if given.release:
        for_maturin.insert(0, "--profile=release")
    selection = options.selection(given)
    request = job.WheelRequest(here.project(selection), selection, editable=True)
    with job.prepare(request) as wheel_job:
        python = editable.target_python(wheel_job)
        wheel = editable.build(wheel_job, str(python), for_maturin, lasts_with=python)
        editable.install(wheel_job, wheel, python, given.extras)
    return 0
