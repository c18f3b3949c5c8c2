"""Run jobs in threads, so that the first failure or a Ctrl-C stops them all."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterable

_SECONDS_TO_TIDY_UP = 3

Task = Callable[[], None]


class Workers:
    def __init__(self, stop: threading.Event) -> None:
        self.stop = stop
        """Set on a failure. Jobs must check it often."""
        self.errors: list[BaseException] = []

    def run(self, tasks: Iterable[Task]) -> None:
        """Run tasks side by side, and raise the first error. Call this from the main thread."""
        self.stop.clear()
        threads = self._start(tasks)
        try:
            for thread in threads:
                while thread.is_alive() and not self.errors:
                    thread.join(0.2)  # on Windows, an endless wait ignores Ctrl-C
        finally:
            # The threads get a moment to tidy up. One that is stuck on a dead connection is left.
            self.stop.set()
            deadline = time.monotonic() + _SECONDS_TO_TIDY_UP
            for thread in threads:
                thread.join(max(0, deadline - time.monotonic()))
        if self.errors:
            raise self.errors[0]
        self.stop.clear()

    def run_subtasks(self, tasks: Iterable[Task]) -> None:
        """Run further tasks side by side, from inside a task."""
        for thread in self._start(tasks):
            thread.join()
        self.give_up_if_stopped()

    def give_up_if_stopped(self) -> None:
        if self.stop.is_set():
            raise KeyboardInterrupt

    def _start(self, tasks: Iterable[Task]) -> list[threading.Thread]:
        threads = [threading.Thread(target=self._work, args=(task,), daemon=True) for task in tasks]
        for thread in threads:
            thread.start()
        return threads

    def _work(self, task: Task) -> None:
        try:
            task()
        except BaseException as error:
            self.errors.append(error)
            self.stop.set()
