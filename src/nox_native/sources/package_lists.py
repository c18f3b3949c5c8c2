"""Fetch a conda channel's package lists, and keep them: they are tens of megabytes each."""

from __future__ import annotations

import atexit
import contextlib
import functools
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from http import HTTPStatus
from pathlib import Path

import rattler
import zstandard
from rattler import SparseRepoData, exceptions

from nox_native.base import files, limits, report
from nox_native.base.errors import NoxNativeError
from nox_native.host.platforms import Platform
from nox_native.sources.errors import DeniedError, NotFoundError, most_telling
from nox_native.sources.network import Network, without_secrets

_CHUNK_SIZE = 1 << 20
_CHANNEL = "conda-forge"
# The compressed list is best, but some mirrors have only the plain one.
_FILE_NAMES = ("repodata.json.zst", "repodata.json")
_CONDITION_FOR_EACH_VALIDATOR = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


def addresses(file: str) -> list[str]:
    """List where a file of the channel may be. A mirror may name the channel or its parent."""
    mirror = os.environ.get("NOX_NATIVE_CONDA_MIRROR", "").rstrip("/")
    if mirror:
        return [f"{mirror}/{file}", f"{mirror}/{_CHANNEL}/{file}"]
    return [f"{rattler.Channel(_CHANNEL).base_url.rstrip('/')}/{file}"]


def for_platform(platform: Platform, network: Network, cache: Path) -> list[SparseRepoData]:
    """Return the lists that serve a platform. The server is asked once in a process."""
    return [*_of_subdir(platform.conda_subdir, network, cache), *for_every_platform(network, cache)]


def for_every_platform(network: Network, cache: Path) -> list[SparseRepoData]:
    return _of_subdir("noarch", network, cache)


def _of_subdir(subdir: str, network: Network, cache: Path) -> list[SparseRepoData]:
    outcome = _load_once(subdir, network, cache)
    if isinstance(outcome, NoxNativeError):
        raise outcome
    return [outcome] if outcome else []


@functools.cache
def _load_once(
    subdir: str, network: Network, cache: Path
) -> SparseRepoData | NoxNativeError | None:
    """Return a failure too, so that a dead network is waited for only once."""
    try:
        return _load(subdir, network, cache)
    except NoxNativeError as error:
        return error


def _load(subdir: str, network: Network, cache: Path) -> SparseRepoData | None:
    scratch = Path(tempfile.mkdtemp(prefix="nox-native-"))
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    misses: list[NoxNativeError] = []
    for name in _FILE_NAMES:
        for url in addresses(f"{subdir}/{name}"):
            try:
                with contextlib.suppress(zstandard.ZstdError):
                    return _CachedList(url, subdir, cache, scratch).load(network)
            except (NotFoundError, DeniedError) as error:
                misses.append(error)
    miss = most_telling(misses)
    if isinstance(miss, DeniedError):
        raise miss
    if subdir == "noarch":  # which every channel has
        problem = f"there is no conda channel at {without_secrets(addresses('')[0])}"
        raise NoxNativeError(problem, "check NOX_NATIVE_CONDA_MIRROR")
    return None


class _CachedList:
    """One address's list, with the HTTP conditions that ask whether it has changed."""

    def __init__(self, url: str, subdir: str, cache: Path, scratch: Path) -> None:
        name = hashlib.sha256(without_secrets(url).encode()).hexdigest()[:16]
        self._url = url
        self._subdir = subdir
        self._kept = cache / f"{subdir}-{name}"
        self._record = cache / f"{subdir}-{name}.json"
        self._download = scratch / "download"
        self._unpacked = scratch / "repodata.json"

    def load(self, network: Network) -> SparseRepoData:
        conditions = self._conditions_for_kept_copy()
        new_conditions = network.retry(self._url, lambda: self._fetch(network, conditions))
        if new_conditions is None:
            with contextlib.suppress(OSError):  # `prune` goes by this time
                os.utime(self._kept)
                os.utime(self._record)
            return self._open(self._kept)
        package_list = self._open(self._download)
        self._keep(new_conditions)
        return package_list

    def _conditions_for_kept_copy(self) -> dict[str, str]:
        """Return the headers that ask whether our copy is current, if we have a whole one."""
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            record = limits.read_json(self._record)
            if record["version"] == 1 and record["sha256"] == files.sha256_of(self._kept):
                return dict(record["conditions"])
        return {}

    def _fetch(self, network: Network, conditions: dict[str, str]) -> dict[str, str] | None:
        """Download the list and return the next `conditions`, or None if ours is current."""
        with network.request(self._url, conditions) as response:
            if response.status_code == HTTPStatus.NOT_MODIFIED:
                return None
            with self._download.open("wb") as file:
                file.writelines(self._limited(response.iter_content(_CHUNK_SIZE)))
            return {
                condition: response.headers[validator]
                for validator, condition in _CONDITION_FOR_EACH_VALIDATOR.items()
                if validator in response.headers
            }

    def _limited(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        return limits.within(limits.PACKAGE_LIST_BYTES, chunks, without_secrets(self._url))

    def _open(self, path: Path) -> SparseRepoData:
        # rattler maps its file, so it gets a copy that no other process will replace.
        with path.open("rb") as source, self._unpacked.open("wb") as target:
            if self._url.endswith(".zst"):
                chunks = zstandard.ZstdDecompressor().read_to_iter(source, write_size=_CHUNK_SIZE)
                target.writelines(self._limited(chunks))
            else:
                shutil.copyfileobj(source, target)
        try:
            return SparseRepoData(rattler.Channel(_CHANNEL), self._subdir, self._unpacked)
        except (OSError, exceptions.IoError):
            raise NoxNativeError(
                f"the conda channel's {self._subdir}/repodata.json is not a package list",
                "check NOX_NATIVE_CONDA_MIRROR, and any proxy or login page in the way",
            ) from None

    def _keep(self, conditions: dict[str, str]) -> None:
        if not conditions:
            return  # the server could never tell us that a copy is current
        record = {"version": 1, "sha256": files.sha256_of(self._download), "conditions": conditions}
        try:
            files.write_atomically(self._kept, self._download.read_bytes())
            files.write_atomically(self._record, json.dumps(record))
        except OSError as error:  # only speed is lost
            report.detail(f"the package list cannot be kept: {error}")
