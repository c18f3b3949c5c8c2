"""A hermetic toolchain for Rust and native projects, as nox sessions.

The names in `__all__` are the whole Python API. Every submodule is private.
"""

from __future__ import annotations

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
        """The absolute path of a program. `session.run` needs it, since it does not search the PATH in `env`."""
        from nox_native.host.programs import require

        return require(name, self.env["PATH"] or "")


def register(*, only: Iterable[str] | None = None, prefix: str = "") -> None:
    """Add the sessions to the calling noxfile: all, or `only` those named, each as `prefix` + its name."""
    from nox_native.cli import sessions

    sessions.register(only, prefix)


def toolchain(features: Iterable[str] | None = None) -> Toolchain:
    """Install what the project in the current folder needs for these cargo features."""
    from nox_native.project import selection
    from nox_native.run import launch
    from nox_native.run import saved_result as warm

    names = [features] if isinstance(features, str) else features or ()
    ready = warm.prepare(selection.Selection([f"--features={name}" for name in names]))
    launch.stage(ready)
    return Toolchain(ready.changes())
