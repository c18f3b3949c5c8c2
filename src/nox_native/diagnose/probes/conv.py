"""The model that probes run: one convolution, because that needs cuDNN as well as CUDA. Encoded here, so that probing
needs no onnx package."""

from __future__ import annotations

import struct

SHAPE = (1, 1, 4, 4)
INPUT = [float(each) for each in range(16)]
_WEIGHTS = [float(each) for each in range(1, 10)]
EXPECTED = [
    sum(INPUT[(row + i) * 4 + column + j] * _WEIGHTS[i * 3 + j] for i in range(3) for j in range(3))
    for row in range(2)
    for column in range(2)
]
_FLOAT = 1


def model() -> bytes:
    """Field numbers are those of onnx.proto."""
    node = _message((1, b"x"), (1, b"w"), (2, b"y"), (4, b"Conv"))
    weights = _message(
        *((1, size) for size in (1, 1, 3, 3)),
        (2, _FLOAT),
        (8, b"w"),
        (9, struct.pack("<9f", *_WEIGHTS)),
    )
    graph = _message(
        (1, node),
        (2, b"probe"),
        (5, weights),
        (11, _value(b"x", SHAPE)),
        (12, _value(b"y", (1, 1, 2, 2))),
    )
    return _message((1, 7), (7, graph), (8, _message((2, 13))))  # IR version 7, operator set 13


def _value(name: bytes, shape: tuple[int, ...]) -> bytes:
    dimensions = _message(*((1, _message((1, size))) for size in shape))
    return _message((1, name), (2, _message((1, _message((1, _FLOAT), (2, dimensions))))))


def _message(*fields: tuple[int, int | bytes]) -> bytes:
    return b"".join(
        _varint(number << 3) + _varint(value)
        if isinstance(value, int)
        else _varint(number << 3 | 2) + _varint(len(value)) + value
        for number, value in fields
    )


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
