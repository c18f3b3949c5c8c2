"""The shape of what a cached environment holds about engine caches. All of it is plain values."""

from __future__ import annotations

from typing import TypedDict

from nox_native.engine_cache.fingerprint import Fingerprint

Watch = tuple[str, str, str]
"""A crate's name (empty for a configured pattern), the folder to start in, and a pattern."""


class CacheSpec(TypedDict):
    path: str
    built_in: bool
    watch: list[Watch]
    parts: Fingerprint
    """The versions of the library and the crates."""


class CacheInputs(TypedDict):
    protected: dict[str, str]
    """The folders that no cache may be or contain."""
    machine: Fingerprint | None
    """The driver and GPUs. None if they must be asked for again at each run."""
    caches: list[CacheSpec]
