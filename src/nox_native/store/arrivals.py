"""Unpack a download in a second thread, as its bytes arrive."""

from __future__ import annotations

import io
import queue
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

_T = TypeVar("_T")
_CHUNKS_WAITING = 4  # beyond that, the download waits for the unpacking


class EarlyReader(Generic[_T]):
    """Calls `read` with a stream of what is given to `feed`. Leave the block when that ends."""

    def __init__(self, read: Callable[[io.BufferedReader], _T]) -> None:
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
        stream = _ForwardStream(self._chunks.get)
        try:
            self.result = self._read(io.BufferedReader(stream))
        except BaseException:  # reading the whole file later gives the error, if it is a real one
            self.result = None
        finally:
            stream.skip_the_rest()


class _ForwardStream(io.RawIOBase):
    """A series of chunks, ending with an empty one, as a file that can seek only forward."""

    def __init__(self, next_chunk: Callable[[], bytes]) -> None:
        self._chunks = iter(next_chunk, b"")
        self._unread = memoryview(b"")
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        piece = self._take(len(buffer))
        buffer[: len(piece)] = piece
        return len(piece)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence != io.SEEK_SET or offset < self._position:
            raise io.UnsupportedOperation("a download cannot be read again")
        while self._position < offset and self._take(offset - self._position):
            pass
        return self._position

    def skip_the_rest(self) -> None:
        for _ in self._chunks:
            pass

    def _take(self, most: int) -> memoryview:
        if not self._unread:
            self._unread = memoryview(next(self._chunks, b""))
        piece, self._unread = self._unread[:most], self._unread[most:]
        self._position += len(piece)
        return piece
