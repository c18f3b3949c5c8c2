"""Make a source distribution that holds the lock, and verify it by building a wheel from it.

The options are for that wheel, as in the wheel session.
"""

import tempfile
from pathlib import Path

from nox_native.base import report
from nox_native.base.errors import NoxNativeError, UsageError
from nox_native.base.records import replace
from nox_native.cli import wheel_options
from nox_native.project.guesses import OUR_BACKEND
from nox_native.wheels import build, job, sdist
from nox_native.wheels.publish import publish


def main(arguments: list[str]) -> int:
    parser = wheel_options.parser("sdist", __doc__)
    wheel_options.add_interpreter(parser)
    given, for_maturin = wheel_options.parse_for_maturin(parser, arguments)
    python = wheel_options.interpreter(given)
    request = wheel_options.request(given)
    dist = request.dist
    planned = job.plan_wheel(request)
    if backend := planned.subject.own_backend:
        problem = f"`sdist` is for maturin's projects, and this one's build-backend is {backend}"
        raise UsageError(problem, "run `python -m build --sdist`")
    if planned.subject.pyproject is None:
        raise UsageError(
            f"a source distribution needs a pyproject.toml beside {planned.subject.manifest}",
            f'write one, with build-backend = "{OUR_BACKEND}" under [build-system]',
        )
    with tempfile.TemporaryDirectory(prefix="nn-", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder).resolve()
        archive = sdist.make(planned, scratch)
        _verify(planned, archive, python, for_maturin)
        publish([archive], dist)
    if not planned.subject.has_our_backend:
        report.warn(
            "pip builds this with no toolchain and no loader, "
            f'unless pyproject.toml has build-backend = "{OUR_BACKEND}"'
        )
    return 0


def _verify(planned: job.WheelPlan, archive: Path, python: str, for_maturin: list[str]) -> None:
    report.say(f"building a wheel from {archive.name}")
    top = sdist.unpack(archive, archive.parent / "unpacked")
    assert planned.plan.target_folder
    target = Path(planned.plan.target_folder.path, "sdist")  # so that dependencies compile once
    request = replace(
        planned.request,
        project=sdist.project_of(top),
        selection=planned.request.selection.without("--package", "--manifest-path"),
        out=top / "dist",
        pyproject=top / "pyproject.toml",
    )
    try:
        with job.prepare(request) as wheel_job:
            build.build_and_verify(wheel_job, python, [f"--target-dir={target}", *for_maturin])
    except NoxNativeError as error:
        raise NoxNativeError(
            f"{archive.name} failed verification: {error.message}",
            f"{error.fix}; if a file is missing, add it to `include` under [tool.maturin]",
        ) from None
