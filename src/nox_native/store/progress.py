"""Show progress bars for downloads. rich is slow to import, so only a terminal pays for it."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress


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
            return lambda _: None
        task = bars.add_task(label, total=total or None)
        return lambda count: bars.advance(task, count)
