"""A hermetic toolchain for Rust and native projects, as nox sessions.

The names in `__all__` are the whole Python API. Every submodule is private.
"""

from nox_native.base.errors import NoxNativeError

TYPE_CHECKING = False  # importing `typing` would cost the warm path a fifth of its time
if TYPE_CHECKING:
    from collections.abc import Iterable

__all__ = ["NoxNativeError", "Toolchain", "register", "toolchain"]


class Toolchain:
    """An installed toolchain. `prune` leaves its tools alone for as long as this process lives."""

    def __init__(self, env: dict[str, str | None]) -> None:
        self.env = env
        """The variables to change, ready for `session.run(env=...)`. None means unset."""

    def which(self, name: str) -> str:
        """Return a program's absolute path. `session.run` does not search the PATH in `env`."""
        from nox_native.host import programs

        return programs.require(name, self.env["PATH"] or "")


def register(*, only: "Iterable[str] | None" = None, prefix: str = "") -> None:
    """Add our sessions, or `only` those named, to the noxfile. Each is called `prefix` + name."""
    from nox_native.cli import sessions

    sessions.register(only, prefix)


def toolchain(features: "Iterable[str] | None" = None) -> Toolchain:
    """Install what the project in the current folder needs for these cargo features."""
    import os

    from nox_native.project.selection import Selection
    from nox_native.run import launch, saved_result

    if isinstance(features, str):
        features = [features]
    selection = Selection([f"--features={name}" for name in features or ()])
    environment = saved_result.prepare(os.getcwd(), selection)
    launch.place_dlls(environment)
    return Toolchain(environment.changes())
