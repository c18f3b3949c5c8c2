"""Show how downloads are getting on: as bars on a terminal, and as a line now and then in a log.

rich is slow to import, so only a terminal pays for it.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from nox_native.base import report

if TYPE_CHECKING:
    from rich.progress import Progress

_SECONDS_BETWEEN_LINES = 10


class ProgressBars:
    def __init__(self) -> None:
        self._progress: Progress | None = None

    def __enter__(self) -> ProgressBars:
        if sys.stderr.isatty():
            from rich import console, progress

            self._progress = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.DownloadColumn(),
                progress.TransferSpeedColumn(),
                console=console.Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._progress:
            self._progress.stop()

    def add(self, label: str, total: int) -> Callable[[int], None]:
        """Add a bar, and return the function that advances it by a number of bytes."""
        bars = self._progress
        if bars is None:
            return _LogLines(label, total).advance
        task = bars.add_task(label, total=total or None)
        return lambda count: bars.advance(task, count)


class _LogLines:
    def __init__(self, label: str, total: int) -> None:
        self._label = label
        self._of_total = f" of {report.size(total)}" if total else ""
        self._size = 0
        self._last_line = time.monotonic()

    def advance(self, count: int) -> None:
        self._size += count
        if time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            report.say(f"downloading {self._label}: {report.size(self._size)}{self._of_total}")
