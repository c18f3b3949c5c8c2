"""Unpack a download in a second thread, as its bytes arrive."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from nox_native.store.streams import ForwardStream

_T = TypeVar("_T")
_CHUNKS_WAITING = 4  # beyond that, the download waits for the unpacking


class EarlyReader(Generic[_T]):
    """Calls `read` with a stream of what is given to `feed`. Leave the block when that ends."""

    def __init__(self, read: Callable[[ForwardStream], _T]) -> None:
        self.result: _T | None = None
        """None if `read` failed. Its error is dropped, since the bytes may be the wrong ones."""
        self.saw_other_bytes = False
        """The download started again, so `read` was given something that no hash covers."""
        self._read = read
        self._chunks: queue.Queue[bytes] = queue.Queue(_CHUNKS_WAITING)
        self._has_been_fed = False
        self._thread = threading.Thread(target=self._work, daemon=True)

    def __enter__(self) -> EarlyReader[_T]:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._chunks.put(b"")
        self._thread.join()

    def feed(self, chunk: bytes) -> None:
        if chunk and not self.saw_other_bytes:
            self._has_been_fed = True
            self._chunks.put(chunk)

    def start_again(self) -> None:
        self.saw_other_bytes = self._has_been_fed

    def _work(self) -> None:
        stream = ForwardStream(self._chunks.get)
        try:
            self.result = self._read(stream)
        except BaseException:  # reading the whole file later gives the error, if it is a real one
            self.result = None
        finally:
            stream.skip_the_rest()
