"""Find the weight files that an ONNX model refers to.

TensorRT-RTX does not say which files it read, and builds from a truncated one without complaint. The onnx package
would bring numpy and protobuf, and load every inline weight, to answer this one question.
"""

from __future__ import annotations

import mmap
from collections.abc import Iterator
from pathlib import Path

from nox_native.base.errors import NoxNativeError

# The ways from a model to a tensor: for each message of onnx.proto, the message that a field number holds.
_FIELDS = {
    "model": {7: "graph", 25: "function"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
}
_GRAPH, _EXTERNAL_DATA, _DATA_LOCATION = 7, 13, 14
_Data = bytes | mmap.mmap


def weight_files(model: Path) -> list[str]:
    """The names, relative to the model's folder, of its external weight files. Each is there, and long enough."""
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
    """The least size of each external file. Raises ValueError for what is no model."""
    whole = range(len(data))
    if not any(
        number == _GRAPH and isinstance(value, range)
        for number, value in list(_fields(data, whole))
    ):
        raise ValueError("it has no graph")
    sizes: dict[str, int] = {}
    pending = [("model", whole)]
    while pending:
        kind, span = pending.pop()
        fields = list(_fields(data, span))
        nested = [(number, value) for number, value in fields if isinstance(value, range)]
        if kind != "tensor":
            pending += [
                (_FIELDS[kind][number], value)
                for number, value in nested
                if number in _FIELDS[kind]
            ]
        elif (_DATA_LOCATION, 1) in fields:
            about = dict(_pair(data, value) for number, value in nested if number == _EXTERNAL_DATA)
            name = about.get("location", "")
            if not name or "\0" in name:
                raise ValueError("an external tensor names no file")
            sizes[name] = max(
                sizes.get(name, 0), int(about.get("offset", 0)) + int(about.get("length", 1))
            )
    return sizes


def _pair(data: _Data, span: range) -> tuple[str, str]:
    texts = {
        number: data[each.start : each.stop]
        for number, each in _fields(data, span)
        if isinstance(each, range)
    }
    return texts.get(1, b"").decode(), texts.get(2, b"").decode()


def _fields(data: _Data, span: range) -> Iterator[tuple[int, int | range]]:
    """Each field's number, and its value or where its bytes are. Fixed-width fields are passed over."""
    at = span.start
    while at < span.stop:
        tag, at = _varint(data, at, span.stop)
        number, kind = tag >> 3, tag & 7
        if number == 0 or kind not in (0, 1, 2, 5):
            raise ValueError(f"byte {at - 1} starts no field")
        value, at = _varint(data, at, span.stop) if kind in (0, 2) else (8 if kind == 1 else 4, at)
        if kind == 0:
            yield number, value
            continue
        if at + value > span.stop:
            raise ValueError("it is cut short")
        if kind == 2:
            yield number, range(at, at + value)
        at += value


def _varint(data: _Data, start: int, stop: int) -> tuple[int, int]:
    value = 0
    for at in range(start, min(stop, start + 10)):
        value |= (data[at] & 0x7F) << 7 * (at - start)
        if data[at] < 0x80:
            return value, at + 1
    raise ValueError("it is cut short")
