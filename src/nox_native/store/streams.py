"""Present a series of chunks as a file that can be read once, from start to end."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator

_MOST_BYTES_IN_ONE_READ = 16 << 20  # tarfile reads a header whole, whatever size it claims


class ForwardStream:
    """Small reads and skips cost no call to the source, which would give up the GIL each time."""

    def __init__(self, next_chunk: Callable[[], bytes]) -> None:
        """`next_chunk` returns nothing at the end."""
        self._chunks = iter(next_chunk, b"")
        self._unread = memoryview(b"")
        self._position = 0

    def tell(self) -> int:
        return self._position

    def pieces(self, size: int) -> Iterator[memoryview]:
        """Take the next `size` bytes, or as many as are left, without copying them."""
        while size > 0 and (unread := self._unread or memoryview(next(self._chunks, b""))):
            piece, self._unread = unread[:size], unread[size:]
            self._position += len(piece)
            size -= len(piece)
            yield piece

    def read(self, size: int) -> bytes:
        if size > _MOST_BYTES_IN_ONE_READ:
            raise ValueError("it has a header that is too large")
        return b"".join(self.pieces(size))

    def seek(self, position: int) -> int:
        if position < self._position:
            raise io.UnsupportedOperation("it refers back to an earlier part")
        for _ in self.pieces(position - self._position):
            pass
        return self._position
