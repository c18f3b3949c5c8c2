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
_WARNINGS, _FLOAT = 2, 1


class _Refused(Exception):
    pass


def main(request: dict[str, Any]) -> dict[str, Any]:
    answer: dict[str, Any] = {"version": "", "error": "", "output": []}
    try:
        _stage(answer, "load")
        library = ctypes.CDLL(
            request["library"], winmode=8
        )  # its own folder, then the standard order
        library.OrtGetApiBase.restype = ctypes.POINTER(c_void_p)
        base = library.OrtGetApiBase()
        answer["version"] = ctypes.CFUNCTYPE(c_char_p)(base[1])().decode()
        api = ctypes.CFUNCTYPE(ctypes.POINTER(c_void_p), c_int)(base[0])(_API_VERSION)
        if api:
            answer["output"] = _run(library, api, request, answer)
    except (OSError, AttributeError, _Refused) as error:
        answer["error"] = str(error)
    return answer


def _stage(answer: dict[str, Any], name: str) -> None:
    answer["stage"] = name
    os.write(1, f"\nprobe stage: {name}\n".encode())  # all that is left of us after a crash


def _run(
    library: ctypes.CDLL, api: Any, request: dict[str, Any], answer: dict[str, Any]
) -> list[float]:
    def check(status: int | None) -> None:
        if status:
            text = ctypes.CFUNCTYPE(c_char_p, c_void_p)(api[_SLOTS["GetErrorMessage"]])(status)
            raise _Refused(text.decode(errors="replace"))

    def call(name: str, *arguments: Any) -> None:
        check(ctypes.CFUNCTYPE(c_void_p)(api[_SLOTS[name]])(*arguments))

    def create(name: str, *arguments: Any) -> c_void_p:
        made = c_void_p()
        call(name, *arguments, byref(made))
        return made

    _stage(answer, "start")
    env = create("CreateEnv", _WARNINGS, b"nox-native")
    call("DisableTelemetryEvents", env)
    options = create("CreateSessionOptions")
    call("SetIntraOpNumThreads", options, 1)
    call("DisableMemPattern", options)  # DirectML insists
    if provider := request["provider"]:
        _stage(answer, "provider")
        call("AddSessionConfigEntry", options, b"session.disable_cpu_ep_fallback", b"1")
        if append := getattr(library, f"OrtSessionOptionsAppendExecutionProvider_{provider}", None):
            append.restype = c_void_p
            check(append(options, 0))
        elif request["own_function"]:
            raise _Refused("this build of ONNX Runtime does not have that provider")
        else:
            call(
                "SessionOptionsAppendExecutionProvider",
                options,
                provider.encode(),
                None,
                None,
                c_size_t(0),
            )

    _stage(answer, "session")
    model = bytes.fromhex(request["model"])
    session = create("CreateSessionFromArray", env, model, c_size_t(len(model)), options)

    _stage(answer, "run")
    data = (c_float * len(request["input"]))(*request["input"])
    shape = (c_int64 * len(request["shape"]))(*request["shape"])
    memory = create("CreateCpuMemoryInfo", 0, 0)
    sizes = (c_size_t(ctypes.sizeof(data)), shape, c_size_t(len(shape)))
    tensor = create("CreateTensorWithDataAsOrtValue", memory, data, *sizes, _FLOAT)
    one = c_size_t(1)
    result = create(
        "Run", session, None, byref(c_char_p(b"x")), byref(tensor), one, byref(c_char_p(b"y")), one
    )
    values = ctypes.cast(create("GetTensorMutableData", result), ctypes.POINTER(c_float))
    return [values[index] for index in range(request["outputs"])]
