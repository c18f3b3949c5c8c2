"""Build this system's part of the release matrix. Options that are not listed here go to cibuildwheel."""

import sys

from packaging import tags
from packaging.utils import parse_wheel_filename

from nox_native.wheels import job, matrix
from nox_native.wheels.publish import publish
from nox_native.wheels.verify import verify


def main(arguments: list[str]) -> int:
    given, more = job.parser("cibuildwheel", __doc__).parse_known_args(arguments)
    with job.prepared(given, ("cibuildwheel", *matrix.rust_for_containers())) as work:
        wheels = matrix.build(work, more)
        for wheel in wheels:
            installable = not parse_wheel_filename(wheel.name)[3].isdisjoint(tags.sys_tags())
            verify(work, wheel, sys.executable if installable else None)
        publish(wheels, work.dist)
    return 0
