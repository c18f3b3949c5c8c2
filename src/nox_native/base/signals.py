"""Treat a child as a shell treats a job: it gets our signals, and decides what they mean."""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any

if sys.platform == "win32":
    _FROM_KEYBOARD = [signal.SIGINT, signal.SIGBREAK]
    _TO_END: list[int] = []
else:
    _FROM_KEYBOARD = [signal.SIGINT, signal.SIGQUIT]
    _TO_END = [signal.SIGTERM, signal.SIGHUP]

# What a program that Ctrl-C has ended exits with: by the signal, in a shell's words, on Windows.
_INTERRUPTED_CODES = (-signal.SIGINT, 128 + signal.SIGINT, 0xC000013A)
_SECONDS_BEFORE_REPEATING = 2


class SignalForwarder:
    """Catches signals for the length of a `with` block."""

    def __init__(self) -> None:
        self._received: list[int] = []
        self._earlier_handlers: dict[int, Any] = {}
        self._send: Callable[[int], None] | None = None

    def __enter__(self) -> SignalForwarder:
        if threading.current_thread() is threading.main_thread():
            for number in (*_FROM_KEYBOARD, *_TO_END):
                if signal.getsignal(number) not in (signal.SIG_IGN, None):  # as under nohup
                    self._earlier_handlers[number] = signal.signal(number, self._handle)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._earlier_handlers.items():
            signal.signal(number, handler)

    def forward_to(self, send: Callable[[int], None]) -> None:
        """Start forwarding, with the signals that came while the child was being started."""
        self._send = send
        if sys.platform != "win32":
            for number in list(self._received):
                send(number)

    @property
    def requests_to_end(self) -> list[int]:
        return [number for number in self._received if number in _TO_END]

    def was_interrupted(self, exit_code: int) -> bool:
        """Tell whether the child has ended because of Ctrl-C, rather than carried on."""
        return signal.SIGINT in self._received and exit_code in _INTERRUPTED_CODES

    def _handle(self, number: int, _frame: object) -> None:
        self._received.append(number)
        if self._send is None:
            return
        if number in _TO_END:
            self._send(number)
        elif not _terminal_signals_us():
            # Some program sent it, to us alone or to the child too. In the second case, repeating
            # it at once would break into the child's tidying up.
            timer = threading.Timer(_SECONDS_BEFORE_REPEATING, self._send, [number])
            timer.daemon = True
            timer.start()


def _terminal_signals_us() -> bool:
    """Tell whether we are a terminal's foreground job, all of whose processes get Ctrl-C."""
    if sys.platform == "win32":
        return True
    try:
        with open(os.ctermid(), "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
