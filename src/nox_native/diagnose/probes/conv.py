"""The model that probes run: one convolution, because that needs cuDNN as well as CUDA.

It is encoded here, so that probing needs no onnx package. Field numbers are onnx.proto's.
"""

from __future__ import annotations

import struct

SHAPE = (1, 1, 4, 4)
INPUT = [float(number) for number in range(16)]
EXPECTED = [303.0, 348.0, 483.0, 528.0]
_WEIGHTS = [float(number) for number in range(1, 10)]
_FLOAT_TYPE = 1
_IR_VERSION = 7
_OPERATOR_SET = 13


def model() -> bytes:
    """Encode `y = Conv(x, w)`, where `w` is a constant 3 by 3 kernel."""
    node = _field(1, b"x") + _field(1, b"w") + _field(2, b"y") + _field(4, b"Conv")
    weights = b"".join(_field(1, size) for size in (1, 1, 3, 3))
    weights += _field(2, _FLOAT_TYPE) + _field(8, b"w") + _field(9, struct.pack("<9f", *_WEIGHTS))
    graph = _field(1, node) + _field(2, b"probe") + _field(5, weights)
    graph += _field(11, _value_info(b"x", SHAPE)) + _field(12, _value_info(b"y", (1, 1, 2, 2)))
    return _field(1, _IR_VERSION) + _field(7, graph) + _field(8, _field(2, _OPERATOR_SET))


def _value_info(name: bytes, shape: tuple[int, ...]) -> bytes:
    dimensions = b"".join(_field(1, _field(1, size)) for size in shape)
    tensor_type = _field(1, _FLOAT_TYPE) + _field(2, dimensions)
    return _field(1, name) + _field(2, _field(1, tensor_type))


def _field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    return _varint(number << 3 | 2) + _varint(len(value)) + value


def _varint(value: int) -> bytes:
    if value < 0x80:
        return bytes([value])
    return bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
