"""The errors of indexes and downloads. Importing them does not import an HTTP client."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from nox_native.base.errors import NoxNativeError
from nox_native.model import versions
from nox_native.model.needs import Build
from nox_native.model.provisions import NotOfferedError

_VERSIONS_SHOWN = 6


class NotFoundError(NoxNativeError):
    """The server does not have the file."""


class DeniedError(NoxNativeError):
    """The server will not serve the file. Object stores say that of one that they do not have."""

    def __init__(self, message: str, fix: str, status: int) -> None:
        super().__init__(message, fix)
        self.status = status


def most_telling(misses: Sequence[NoxNativeError]) -> NoxNativeError:
    """Choose among the answers of several addresses. A refusal may be why a file was not found."""
    return next((miss for miss in misses if isinstance(miss, DeniedError)), misses[0])


class TransientError(Exception):
    """A failure that another attempt may not meet."""

    def __init__(self, reason: str, retry_after: float = 0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class NotPublishedError(NotOfferedError):
    """The index has no release that satisfies a build."""

    def __init__(self, build: Build, available: Iterable[str] = (), detail: str = "") -> None:
        parts = [f"there is no release of {build}"]
        parts += [str(reason) for reason in build.reasons if reason.versions]
        newest = sorted(set(available), key=versions.parse)[-_VERSIONS_SHOWN:]
        if detail:
            parts.append(detail)
        elif newest:
            parts.append(f"the newest there are {', '.join(newest)}")

        fix = f"choose a version that exists, or check the index or mirror; or, {build.ways_out}"
        if build.package.own_sdk:
            entry = f'[tools] {build.name} = {{ path = "..." }}'
            fix = f"name your own copy in nox-native.local.toml: {entry}"
        super().__init__("; ".join(parts), fix)

    def saying(self, message: str, fix: str) -> NotPublishedError:
        """Word it anew, where more than one source was asked."""
        self.message, self.fix = message, fix
        return self


class ClashError(NoxNativeError):
    """Each package exists, but the solver finds no versions that go together."""
