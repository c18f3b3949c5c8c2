"""Run a child whose output appears as it is written, with its colours, while the end of it is remembered."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import threading
import time
from collections import deque
from typing import NamedTuple, TextIO

_KEPT = 4 << 20
_SILENCE = 0.3


class Result(NamedTuple):
    code: int
    output: str


class _Relay(threading.Thread):
    """Copies one of the child's streams to ours. A terminal is relayed through a terminal, where there are any."""

    def __init__(self, stream: TextIO) -> None:
        super().__init__(daemon=True)
        self.stream = stream
        self.chunks: deque[bytes] = deque()
        self.reading_since: float | None = None
        if sys.platform != "win32" and stream.isatty():
            import termios
            import tty

            self.ours, self.childs = os.openpty()
            tty.setraw(self.childs)
            termios.tcsetwinsize(self.childs, termios.tcgetwinsize(stream.fileno()))
        else:
            self.ours, self.childs = os.pipe()

    def run(self) -> None:
        kept = 0
        with contextlib.suppress(
            OSError
        ):  # a terminal ends with EIO; and our own reader may have gone
            while True:
                self.reading_since = time.monotonic()
                chunk = os.read(self.ours, 65536)
                self.reading_since = None
                if not chunk:
                    break
                self.chunks.append(chunk)
                kept += len(chunk)
                while kept > _KEPT:
                    kept -= len(self.chunks.popleft())
                self.stream.buffer.write(chunk)
                self.stream.flush()
        os.close(self.ours)

    def drain(self) -> bytes:
        """Wait for the end of the stream, or for silence: a daemon that the child started may hold it open."""
        ended = time.monotonic()
        while self.is_alive():
            since = self.reading_since
            if since and time.monotonic() - max(since, ended) > _SILENCE:
                break
            self.join(0.02)
        return b"".join(self.chunks.copy())


def run(
    command: list[str], env: dict[str, str], *, capture: bool, cwd: str | None = None
) -> Result:
    line: list[str] | str = command
    if sys.platform == "win32":
        from nox_native.windows import console

        line = console.command_line(command)
        if capture:
            env = {**console.cargo_display(), **env}
    sys.stdout.flush()
    relays = []
    if capture:  # streams that end in one place share a relay, which keeps their order
        together = (
            os.path.sameopenfile(1, 2)
            if sys.platform != "win32"
            else sys.stdout.isatty() and sys.stderr.isatty()
        )
        relays = [_Relay(sys.stderr)] if together else [_Relay(sys.stdout), _Relay(sys.stderr)]
    stdout, stderr = (relays[0].childs, relays[-1].childs) if relays else (None, None)
    try:
        child = subprocess.Popen(
            line, env=env, cwd=cwd, stdout=stdout, stderr=stderr, close_fds=sys.platform == "win32"
        )
    finally:
        for relay in relays:
            os.close(relay.childs)
            relay.start()
    try:
        code = child.wait()
    except KeyboardInterrupt:  # the terminal has told the child too; give it time to tidy up
        with contextlib.suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            child.wait(5)
        child.kill()
        raise
    finally:
        output = b"\n".join([relay.drain() for relay in relays])
    return Result(
        code if code >= 0 else 128 - code, output.decode(errors="replace") if code else ""
    )
