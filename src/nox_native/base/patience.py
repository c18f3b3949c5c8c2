"""Say what is going on, once it has taken a second."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator

from nox_native.base import report

_SECONDS = 1
_larger_works: list[str] = []


@contextlib.contextmanager
def announce_if_slow(doing: str, *, is_detail: bool = False) -> Iterator[None]:
    """Print `doing` if the block is still running after a second. No text is printed twice.

    A detail is left out while some larger work is under way, which speaks for it.
    """

    def announce() -> None:
        if not (is_detail and _larger_works):
            report.say_once(doing)

    timer = threading.Timer(_SECONDS, announce)
    timer.daemon = True
    timer.start()
    if not is_detail:
        _larger_works.append(doing)
    try:
        yield
    finally:
        timer.cancel()
        if not is_detail:
            _larger_works.remove(doing)
