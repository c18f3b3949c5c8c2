"""Copy a child's output to our own streams as it is written, and remember the end of it."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections import deque
from typing import TextIO

if sys.platform != "win32":
    from nox_native.base.terminal import StandIn

_MOST_BYTES_KEPT = 4 << 20
_SECONDS_OF_SILENCE = 0.3
_SECONDS_BETWEEN_LOOKS = 0.02


def start_relays(*, interactive: bool) -> tuple[Relay | None, Relay]:
    """Start the relays for standard output and for standard error.

    Where both streams end in one place they share one relay, which keeps their order.
    """
    errors = Relay(sys.stderr)
    output: Relay | None
    if sys.platform != "win32":
        output = errors if os.path.sameopenfile(1, 2) else Relay(sys.stdout)
    elif interactive and sys.stdout.isatty():
        output = None  # Windows has no stand-in for a console, and a pipe cannot be drawn on
    else:
        output = errors if sys.stdout.isatty() and sys.stderr.isatty() else Relay(sys.stdout)
    return output, errors


class Relay:
    """Copies what a child writes to `child_end` into `stream`."""

    def __init__(self, stream: TextIO) -> None:
        self.failure: OSError | None = None
        """Why some output could not be written."""
        self._target = getattr(stream.buffer, "raw", stream.buffer)
        self._chunks: deque[bytes] = deque()
        self._waiting_since: float | None = None
        if sys.platform != "win32":
            self._terminal = StandIn(stream.fileno()) if stream.isatty() else None
        if sys.platform != "win32" and self._terminal:
            self._our_end, self.child_end = self._terminal.our_end, self._terminal.child_end
        else:
            self._our_end, self.child_end = os.pipe()
        self._thread = threading.Thread(target=self._copy, daemon=True)
        self._thread.start()

    def drain(self, *, hurry: bool) -> bytes:
        """Wait until the stream ends or falls silent, and return what was remembered.

        Silence counts because a daemon that the child started may hold the stream open.
        With `hurry`, not even output is waited for any longer than that.
        """
        child_ended = time.monotonic()
        while self._thread.is_alive():
            since = child_ended if hurry else self._waiting_since
            if since and time.monotonic() - max(since, child_ended) > _SECONDS_OF_SILENCE:
                break
            self._thread.join(_SECONDS_BETWEEN_LOOKS)
        if sys.platform != "win32" and self._terminal:
            self._terminal.finish()
        return b"".join(self._chunks.copy())

    def _copy(self) -> None:
        bytes_kept = 0
        try:
            while chunk := self._read():
                self._chunks.append(chunk)
                bytes_kept += len(chunk)
                while bytes_kept > _MOST_BYTES_KEPT:
                    bytes_kept -= len(self._chunks.popleft())
                self._write(chunk)
        except OSError as error:
            self.failure = error
        os.close(self._our_end)  # after a failure, the child's next write fails too

    def _read(self) -> bytes:
        self._waiting_since = time.monotonic()
        if sys.platform != "win32" and self._terminal:
            chunk = self._terminal.read()
        else:
            chunk = os.read(self._our_end, 65536)
        self._waiting_since = None
        return chunk

    def _write(self, chunk: bytes) -> None:
        while chunk:
            count = self._target.write(chunk)
            if count is None:  # the stream is non-blocking, and full for now
                time.sleep(0.001)
            chunk = chunk[count or 0 :]
