"""Copy a child's output to our own streams as it is written, and remember the end of it."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import time
from collections import deque
from typing import TextIO

if sys.platform != "win32":
    import termios
    import tty

_MOST_BYTES_KEPT = 4 << 20
_SECONDS_OF_SILENCE = 0.3


def start_relays() -> list[Relay]:
    """Start a relay for standard output and one for standard error, in that order.

    Where both streams end in one place they share one relay, which keeps their order.
    """
    if sys.platform == "win32":
        together = sys.stdout.isatty() and sys.stderr.isatty()
    else:
        together = os.path.sameopenfile(1, 2)
    relays = [Relay(sys.stderr)] if together else [Relay(sys.stdout), Relay(sys.stderr)]
    for relay in relays:
        relay.start()
    return relays


class Relay(threading.Thread):
    """Copies what a child writes to `child_end` into `stream`."""

    def __init__(self, stream: TextIO) -> None:
        super().__init__(daemon=True)
        self._stream = stream
        self._chunks: deque[bytes] = deque()
        self._waiting_since: float | None = None
        if sys.platform != "win32" and stream.isatty():
            # Give the child a terminal too, so that it keeps its colours.
            self._our_end, self.child_end = os.openpty()
            tty.setraw(self.child_end)
            termios.tcsetwinsize(self.child_end, termios.tcgetwinsize(stream.fileno()))
        else:
            self._our_end, self.child_end = os.pipe()

    def run(self) -> None:
        bytes_kept = 0
        # Reading a closed terminal fails with EIO, and our own reader may have gone.
        with contextlib.suppress(OSError):
            while chunk := self._read():
                self._chunks.append(chunk)
                bytes_kept += len(chunk)
                while bytes_kept > _MOST_BYTES_KEPT:
                    bytes_kept -= len(self._chunks.popleft())
                self._stream.buffer.write(chunk)
                self._stream.flush()
        os.close(self._our_end)

    def _read(self) -> bytes:
        self._waiting_since = time.monotonic()
        chunk = os.read(self._our_end, 65536)
        self._waiting_since = None
        return chunk

    def drain(self) -> bytes:
        """Wait until the stream ends or falls silent, and return what was remembered.

        Silence counts because a daemon that the child started may hold the stream open.
        """
        child_ended = time.monotonic()
        while self.is_alive():
            since = self._waiting_since
            if since and time.monotonic() - max(since, child_ended) > _SECONDS_OF_SILENCE:
                break
            self.join(0.02)
        return b"".join(self._chunks.copy())
