"""A hermetic toolchain for Rust and native projects, as nox sessions.

The names in `__all__` and the hooks of `backend` are the whole Python API. The rest is private.
"""

from nox_native.base.errors import NoxNativeError

TYPE_CHECKING = False  # importing `typing` would cost a cache hit a fifth of its time
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    from nox_native.project.selection import Selection

__all__ = ["NoxNativeError", "Toolchain", "register", "session", "toolchain"]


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


def session(
    function: "Callable[..., object] | None" = None,
    /,
    *,
    features: "Iterable[str] | None" = None,
    **options: "Any",
) -> "Any":
    """Like `nox.session`, but `session.run` has the toolchain for these cargo features.

    There is no virtual environment unless an option, such as `python`, asks for one.
    """
    from nox_native.cli import tasks

    def decorate(function: "Callable[..., object]") -> "Any":
        return tasks.register(function, _selection_of(features), options)

    return decorate(function) if function else decorate


def toolchain(features: "Iterable[str] | None" = None) -> Toolchain:
    """Install what the project in the current folder needs for these cargo features."""
    import os

    from nox_native.run import cache, launch

    environment = cache.prepare(os.getcwd(), _selection_of(features))
    for held in launch.get_ready(environment, []):
        held.release()  # we cannot know when the caller's commands end
    return Toolchain(environment.changes())


def _selection_of(features: "Iterable[str] | None") -> "Selection":
    from nox_native.project.selection import Selection

    if isinstance(features, str):
        features = [features]
    return Selection([f"--features={name}" for name in features or ()])
