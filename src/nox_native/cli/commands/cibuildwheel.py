"""Build this system's part of the release matrix. Other options go to cibuildwheel."""

from nox_native.cli import wheel_options
from nox_native.wheels import job, matrix


def main(arguments: list[str]) -> int:
    parser = wheel_options.parser("cibuildwheel", __doc__)
    given, for_cibuildwheel = parser.parse_known_args(arguments)
    request = wheel_options.request(given)
    with job.prepare(request, matrix.tools_needed(request.project)) as wheel_job:
        matrix.build_and_publish(wheel_job, for_cibuildwheel)
    return 0
