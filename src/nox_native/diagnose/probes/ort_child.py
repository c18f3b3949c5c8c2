"""Run one small model through ONNX Runtime's C API. Runs in a child process: see `isolated`."""

import ctypes
import os
from ctypes import byref, c_char_p, c_float, c_int, c_int64, c_size_t, c_void_p
from typing import Any

# Positions in `struct OrtApi`, which only ever grows at its end.
_SLOTS = {
    "GetErrorMessage": 2,
    "CreateEnv": 3,
    "DisableTelemetryEvents": 6,
    "CreateSessionFromArray": 8,
    "Run": 9,
    "CreateSessionOptions": 10,
    "DisableMemPattern": 17,
    "SetIntraOpNumThreads": 24,
    "CreateTensorWithDataAsOrtValue": 49,
    "GetTensorMutableData": 51,
    "CreateCpuMemoryInfo": 69,
    "AddSessionConfigEntry": 130,
    "SessionOptionsAppendExecutionProvider": 216,
}
_API_VERSION = 12  # the first that has them all
_LOG_WARNINGS = 2
_FLOAT_TYPE = 1


class _ApiError(Exception):
    """ONNX Runtime refused a call."""


def main(request: dict[str, Any]) -> dict[str, Any]:
    answer: dict[str, Any] = {"version": "", "error": "", "output": []}
    try:
        _enter_stage("load")
        library = ctypes.CDLL(
            request["library"], winmode=8
        )  # its own folder, then the standard order
        library.OrtGetApiBase.restype = ctypes.POINTER(c_void_p)
        base = library.OrtGetApiBase()
        get_api = ctypes.CFUNCTYPE(ctypes.POINTER(c_void_p), c_int)(base[0])
        get_version = ctypes.CFUNCTYPE(c_char_p)(base[1])
        answer["version"] = get_version().decode()
        if api := get_api(_API_VERSION):
            answer["output"] = _run(library, api, request)
    except (OSError, AttributeError, _ApiError) as error:
        answer["error"] = str(error)
    return answer


def _enter_stage(name: str) -> None:
    """Print how far we have come. After a crash, that is all that the parent gets."""
    os.write(1, f"\nprobe stage: {name}\n".encode())


def _run(library: ctypes.CDLL, api: Any, request: dict[str, Any]) -> list[float]:
    def check(status: int | None) -> None:
        if status:
            text = ctypes.CFUNCTYPE(c_char_p, c_void_p)(api[_SLOTS["GetErrorMessage"]])(status)
            raise _ApiError(text.decode(errors="replace"))

    def call(name: str, *arguments: Any) -> None:
        check(ctypes.CFUNCTYPE(c_void_p)(api[_SLOTS[name]])(*arguments))

    def create(name: str, *arguments: Any) -> c_void_p:
        made = c_void_p()
        call(name, *arguments, byref(made))
        return made

    _enter_stage("start")
    env = create("CreateEnv", _LOG_WARNINGS, b"nox-native")
    call("DisableTelemetryEvents", env)
    options = create("CreateSessionOptions")
    call("SetIntraOpNumThreads", options, 1)
    call("DisableMemPattern", options)  # DirectML insists
    if provider := request["provider"]:
        _enter_stage("provider")
        call("AddSessionConfigEntry", options, b"session.disable_cpu_ep_fallback", b"1")
        if append := getattr(library, f"OrtSessionOptionsAppendExecutionProvider_{provider}", None):
            append.restype = c_void_p
            check(append(options, 0))
        elif request["own_function"]:
            raise _ApiError("this build of ONNX Runtime does not have that provider")
        else:
            call(
                "SessionOptionsAppendExecutionProvider",
                options,
                provider.encode(),
                None,
                None,
                c_size_t(0),
            )

    _enter_stage("session")
    model = bytes.fromhex(request["model"])
    session = create("CreateSessionFromArray", env, model, c_size_t(len(model)), options)

    _enter_stage("run")
    data = (c_float * len(request["input"]))(*request["input"])
    shape = (c_int64 * len(request["shape"]))(*request["shape"])
    memory = create("CreateCpuMemoryInfo", 0, 0)
    sizes = (c_size_t(ctypes.sizeof(data)), shape, c_size_t(len(shape)))
    tensor = create("CreateTensorWithDataAsOrtValue", memory, data, *sizes, _FLOAT_TYPE)
    one = c_size_t(1)
    inputs = (byref(c_char_p(b"x")), byref(tensor), one)
    outputs = (byref(c_char_p(b"y")), one)
    result = create("Run", session, None, *inputs, *outputs)
    values = ctypes.cast(create("GetTensorMutableData", result), ctypes.POINTER(c_float))
    return [values[index] for index in range(request["outputs"])]
