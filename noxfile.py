"""nox-native's own sessions, which build examples/inference, and those for contributors."""

import sys

import nox

import nox_native

nox_native.register()

PYPROJECT = nox.project.load_toml("pyproject.toml")


def install(session: nox.Session, group: str) -> None:
    """Install this checkout, and one of its dependency groups."""
    session.install("-e", ".", *nox.project.dependency_groups(PYPROJECT, group))


@nox.session(reuse_venv=True)
def lint(session: nox.Session) -> None:
    """Check style, types and the layers."""
    install(session, "lint")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy", "--platform=linux")  # the benchmarks in ci/ are for Linux
    session.run("mypy", "--platform=win32", "src")
    session.run("lint-imports")


@nox.session(reuse_venv=True)
def tests(session: nox.Session) -> None:
    """Run the default lane of tests, on every core. Arguments go to pytest."""
    install(session, "test")
    # The tests start Python a thousand times, and each start would compile nox-native again.
    env = {"PYTHONDONTWRITEBYTECODE": None}
    session.run("pytest", "--numprocesses=auto", "--dist=worksteal", *session.posargs, env=env)


@nox.session(reuse_venv=True, default=False)
def docs(session: nox.Session) -> None:
    """Build the manual into site/. Any warning fails it."""
    session.install(*nox.project.dependency_groups(PYPROJECT, "docs"))
    session.run("mkdocs", "build", "--strict")


@nox.session(reuse_venv=True, default=False)
def dist(session: nox.Session) -> None:
    """Build nox-native's own source distribution and wheel into dist/."""
    session.install(*nox.project.dependency_groups(PYPROJECT, "release"))
    session.run("python", "-m", "build")


@nox.session(python=False, default=False)
def pins(session: nox.Session) -> None:
    """Resolve the tested versions of the named recipes again, or of all."""
    session.run(sys.executable, "ci/refresh_pins.py", *session.posargs)


@nox.session(python=False, default=False)
def schema(session: nox.Session) -> None:
    """Write docs/config.schema.json."""
    session.run(sys.executable, "ci/config_schema.py")


@nox.session(python=False, default=False)
def codes(session: nox.Session) -> None:
    """Write docs/findings.md."""
    session.run(sys.executable, "ci/findings_page.py")


@nox.session(python=False, default=False)
def crates(session: nox.Session) -> None:
    """Write docs/crates.md."""
    session.run(sys.executable, "ci/crates_page.py")
