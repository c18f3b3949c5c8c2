"""Run jobs in threads, so that the first failure or a Ctrl-C stops them all."""

from __future__ import annotations

import bisect
import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from nox_native.base import file_locks, report
from nox_native.base.file_locks import FileLock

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
        threads = [threading.Thread(target=self.work, args=(task,), daemon=True) for task in tasks]
        for thread in threads:
            thread.start()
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

    def wait_for(self, lock: Path, label: str) -> FileLock:
        """Take the lock under which something is installed, unless the jobs are stopped first."""
        while not (held := file_locks.try_acquire(lock)):
            report.say_once(f"waiting for another process to install {label}")
            self.stop.wait(0.05)
            self.give_up_if_stopped()
        return held

    def give_up_if_stopped(self) -> None:
        if self.stop.is_set():
            raise KeyboardInterrupt

    def work(self, task: Task) -> None:
        """Run one task in this thread. If it fails, all the others are stopped."""
        try:
            task()
        except BaseException as error:
            self.errors.append(error)
            self.stop.set()


class Lane:
    """A few threads that take the largest waiting task first.

    A thread for each task would cost memory: the allocator keeps what each one has freed.
    """

    def __init__(self, workers: Workers, width: int) -> None:
        self._workers = workers
        self._idle_places = width
        self._waiting: list[tuple[int, Task, threading.Event]] = []
        self._guard = threading.Lock()

    def submit(self, size: int, task: Task) -> threading.Event:
        """Queue a task. The event is set when it has ended, however it ends."""
        ended = threading.Event()
        with self._guard:
            bisect.insort_left(self._waiting, (size, task, ended), key=lambda entry: entry[0])
            if self._idle_places:
                self._idle_places -= 1
                threading.Thread(target=self._serve, daemon=True).start()
        return ended

    def _serve(self) -> None:
        while True:
            with self._guard:
                if not self._waiting:
                    self._idle_places += 1
                    return
                _, task, ended = self._waiting.pop()
            self._workers.work(task)
            ended.set()
