"""Give a child a stand-in for the user's terminal, whose output we can read. POSIX only.

The child keeps the real terminal for its input and its signals. So whatever modes it sets on the
stand-in, as curses does, are copied to the real one, and the window's size is copied back.
"""

from __future__ import annotations

import contextlib
import os
import select
import signal
import sys

if sys.platform != "win32":
    import termios

    _SECONDS_BETWEEN_LOOKS = 0.02
    _OUTPUT_FLAGS = 1
    _ADDS_CARRIAGE_RETURNS = termios.OPOST | termios.ONLCR

    class StandIn:
        def __init__(self, real: int) -> None:
            self._real = real
            self.our_end, self.child_end = os.openpty()
            self._users_modes = termios.tcgetattr(real)
            termios.tcsetattr(self.child_end, termios.TCSANOW, self._users_modes)
            termios.tcsetwinsize(self.child_end, termios.tcgetwinsize(real))
            self._first_modes = self._modes = termios.tcgetattr(self.our_end)
            self._real_is_changed = False
            self._is_finished = False

        def read(self) -> bytes:
            """Wait for the child's next output. Returns b"" once its end has closed."""
            is_ready = False
            while not is_ready:
                is_ready = bool(select.select([self.our_end], [], [], _SECONDS_BETWEEN_LOOKS)[0])
                self._keep_in_step()
            try:
                return self._as_written(os.read(self.our_end, 65536))
            except OSError:  # this is how Linux says that the child's end has closed
                return b""

        def _keep_in_step(self) -> None:
            """Copy the modes and the size. Nothing announces a change, so this runs often."""
            with contextlib.suppress(OSError, termios.error):  # either terminal may have closed
                self._modes = termios.tcgetattr(self.our_end)
                # Only a terminal's foreground job may change it.
                if not self._is_finished and os.tcgetpgrp(self._real) == os.getpgrp():
                    self._copy_modes()
                    self._copy_size()

        def _as_written(self, chunk: bytes) -> bytes:
            """Take out the carriage returns that the stand-in added. The real one adds its own."""
            if self._modes[_OUTPUT_FLAGS] & _ADDS_CARRIAGE_RETURNS == _ADDS_CARRIAGE_RETURNS:
                return chunk.replace(b"\r\n", b"\n")
            return chunk

        def finish(self) -> None:
            """Undo the modes that the child has left behind, and copy no more."""
            self._is_finished = True
            self._restore()

        def _restore(self) -> None:
            if self._real_is_changed:
                self._real_is_changed = False
                with contextlib.suppress(termios.error):
                    termios.tcsetattr(self._real, termios.TCSANOW, self._users_modes)

        def _copy_modes(self) -> None:
            if self._modes == self._first_modes:
                self._restore()
            elif self._modes != termios.tcgetattr(self._real):
                termios.tcsetattr(self._real, termios.TCSANOW, self._modes)
                self._real_is_changed = True

        def _copy_size(self) -> None:
            size = termios.tcgetwinsize(self._real)
            if size != termios.tcgetwinsize(self.our_end):
                termios.tcsetwinsize(self.our_end, size)
                os.killpg(0, signal.SIGWINCH)  # the child may have asked before the size was new
