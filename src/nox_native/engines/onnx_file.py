"""Find the weight files that an ONNX model refers to.

TensorRT-RTX does not say which files it read, and builds from a truncated one without complaint.
The onnx package could tell us, but it would bring numpy and protobuf, and load every weight.
"""

from __future__ import annotations

import mmap
from collections.abc import Iterator
from pathlib import Path

from nox_native.base.errors import NoxNativeError

# The ways from a model to a tensor: for each message of onnx.proto, which message a field holds.
_FIELDS = {
    "model": {7: "graph", 25: "function"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
}
_GRAPH_FIELD = 7
_EXTERNAL_DATA_FIELD = 13
_STORED_EXTERNALLY = (14, 1)  # data_location = EXTERNAL

# Protobuf's wire types, and the size of those whose size is fixed.
_VARINT = 0
_LENGTH_PREFIXED = 2
_FIXED_SIZES = {1: 8, 5: 4}

_Data = bytes | mmap.mmap


def weight_files(model: Path) -> list[str]:
    """List a model's weight files, relative to its folder, and check that each is whole."""
    fix = "export it again; if it is kept in Git LFS, run `git lfs pull`"
    if model.stat().st_size == 0:
        raise NoxNativeError(f"{model} is empty", fix)
    try:
        with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            least_sizes = external_data(data)
    except ValueError as error:
        raise NoxNativeError(f"{model} is not an ONNX model, or is corrupt: {error}", fix) from None
    for name, least in least_sizes.items():
        path = model.parent / name
        if not path.is_file():
            raise NoxNativeError(
                f"{model} keeps weights in {path}, which is missing", "copy it along with the model"
            )
        if path.stat().st_size < least:
            raise NoxNativeError(
                f"{model} needs {least} bytes of weights from {path}, which has {path.stat().st_size}",
                fix,
            )
    return sorted(least_sizes)


def external_data(data: _Data) -> dict[str, int]:
    """Map each external file to the size that it must have. Raises ValueError for a non-model."""
    whole = range(len(data))
    if not any(number == _GRAPH_FIELD for number, _ in _nested_fields(data, whole)):
        raise ValueError("it has no graph")
    sizes: dict[str, int] = {}
    for tensor in _tensors(data, whole):
        if _STORED_EXTERNALLY not in list(_fields(data, tensor)):
            continue
        entries = dict(
            _key_and_value(data, span)
            for number, span in _nested_fields(data, tensor)
            if number == _EXTERNAL_DATA_FIELD
        )
        name = entries.get("location", "")
        if not name or "\0" in name:
            raise ValueError("an external tensor names no file")
        end = int(entries.get("offset", 0)) + int(entries.get("length", 1))
        sizes[name] = max(sizes.get(name, 0), end)
    return sizes


def _tensors(data: _Data, model: range) -> Iterator[range]:
    pending = [("model", model)]
    while pending:
        message, span = pending.pop()
        if message == "tensor":
            yield span
            continue
        for number, inner in _nested_fields(data, span):
            if number in _FIELDS[message]:
                pending.append((_FIELDS[message][number], inner))


def _key_and_value(data: _Data, entry: range) -> tuple[str, str]:
    texts = {number: data[span.start : span.stop] for number, span in _nested_fields(data, entry)}
    return texts.get(1, b"").decode(), texts.get(2, b"").decode()


def _nested_fields(data: _Data, span: range) -> list[tuple[int, range]]:
    """List the fields that hold a message or a string."""
    return [(number, value) for number, value in _fields(data, span) if isinstance(value, range)]


def _fields(data: _Data, span: range) -> Iterator[tuple[int, int | range]]:
    """Yield each field's number, with its value or where its bytes are. Skips fixed-size fields."""
    position = span.start
    while position < span.stop:
        tag, position = _varint(data, position, span.stop)
        number, wire_type = tag >> 3, tag & 7
        if number == 0 or wire_type not in (_VARINT, _LENGTH_PREFIXED, *_FIXED_SIZES):
            raise ValueError(f"byte {position - 1} starts no field")
        if wire_type == _VARINT:
            value, position = _varint(data, position, span.stop)
            yield number, value
            continue
        if wire_type == _LENGTH_PREFIXED:
            size, position = _varint(data, position, span.stop)
        else:
            size = _FIXED_SIZES[wire_type]
        if position + size > span.stop:
            raise ValueError("it is cut short")
        if wire_type == _LENGTH_PREFIXED:
            yield number, range(position, position + size)
        position += size


def _varint(data: _Data, start: int, stop: int) -> tuple[int, int]:
    """Read a number of up to ten bytes. Returns it, and the position after it."""
    value = 0
    for index, byte in enumerate(data[start : min(stop, start + 10)]):
        value |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return value, start + index + 1
    raise ValueError("it is cut short")
