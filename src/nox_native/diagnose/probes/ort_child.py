"""Run one small model through ONNX Runtime's C API. Runs in a child process: see `isolated`."""

import ctypes
import os
import sys
from ctypes import POINTER, byref, c_char_p, c_float, c_int, c_int64, c_size_t, c_void_p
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
    "GetAvailableProviders": 125,
    "AddSessionConfigEntry": 130,
    "SessionOptionsAppendExecutionProvider": 216,
    "RegisterExecutionProviderLibrary": 301,
    "GetEpDevices": 303,
    "SessionOptionsAppendExecutionProvider_V2": 304,
    "EpDevice_EpName": 312,
}
_API_VERSION = 12
_API_VERSION_WITH_PLUGINS = 22
_LOG_WARNINGS = 2
_FLOAT_TYPE = 1
_OWN_FOLDER_FIRST = 8  # on Windows; the standard order follows
_NO_OPTIONS = (None, None, c_size_t(0))
_NAME_ENDING = "ExecutionProvider"


class _ApiError(Exception):
    """ONNX Runtime refused a call."""


class _Api:
    """The table of functions that ONNX Runtime hands out."""

    def __init__(self, library: ctypes.CDLL, table: Any) -> None:
        self.library = library
        self.table = table

    def text(self, name: str, of: int) -> str:
        answer: bytes = ctypes.CFUNCTYPE(c_char_p, c_void_p)(self.table[_SLOTS[name]])(of)
        return answer.decode(errors="replace")

    def check(self, status: int | None) -> None:
        if status:
            raise _ApiError(self.text("GetErrorMessage", status))

    def call(self, name: str, *arguments: Any) -> None:
        self.check(ctypes.CFUNCTYPE(c_void_p)(self.table[_SLOTS[name]])(*arguments))

    def create(self, name: str, *arguments: Any) -> c_void_p:
        made = c_void_p()
        self.call(name, *arguments, byref(made))
        return made


def main(request: dict[str, Any]) -> dict[str, Any]:
    answer: dict[str, Any] = {"version": "", "error": "", "output": [], "providers": []}
    answer |= {"registered": False, "lacks_provider": False}
    try:
        _enter_stage("load")
        library = ctypes.CDLL(request["library"], winmode=_OWN_FOLDER_FIRST)
        library.OrtGetApiBase.restype = POINTER(c_void_p)
        base = library.OrtGetApiBase()
        get_api = ctypes.CFUNCTYPE(POINTER(c_void_p), c_int)(base[0])
        get_version = ctypes.CFUNCTYPE(c_char_p)(base[1])
        answer["version"] = get_version().decode()
        if table := get_api(_API_VERSION_WITH_PLUGINS if request["plugin"] else _API_VERSION):
            _try_out(_Api(library, table), request, answer)
    except (OSError, AttributeError, _ApiError) as error:
        answer["error"] = str(error)
    return answer


def _enter_stage(name: str) -> None:
    """Print how far we have come. After a crash, that is all that the parent gets."""
    os.write(1, f"\nprobe stage: {name}\n".encode())


def _try_out(api: _Api, request: dict[str, Any], answer: dict[str, Any]) -> None:
    """Go as far as ONNX Runtime allows, and note each result in `answer`."""
    _enter_stage("start")
    env = api.create("CreateEnv", _LOG_WARNINGS, b"nox-native")
    answer["providers"] = _built_in_providers(api)
    api.call("DisableTelemetryEvents", env)
    options = api.create("CreateSessionOptions")
    api.call("SetIntraOpNumThreads", options, 1)
    api.call("DisableMemPattern", options)  # DirectML insists

    if provider := request["provider"]:
        _enter_stage("provider")
        api.call("AddSessionConfigEntry", options, b"session.disable_cpu_ep_fallback", b"1")
        if request["plugin"]:
            name = provider["listed"] + _NAME_ENDING
            path = request["plugin"] if sys.platform == "win32" else os.fsencode(request["plugin"])
            api.call("RegisterExecutionProviderLibrary", env, name.encode(), path)
            answer["registered"] = True
            _use_plugin(api, env, options, name)
        else:
            listed = [name.lower() for name in answer["providers"]]
            answer["lacks_provider"] = provider["listed"].lower() not in listed
            _use_built_in(api, options, provider)

    _enter_stage("session")
    model = bytes.fromhex(request["model"])
    session = api.create("CreateSessionFromArray", env, model, c_size_t(len(model)), options)
    _enter_stage("run")
    answer["output"] = _run(api, session, request)


def _built_in_providers(api: _Api) -> list[str]:
    names, count = POINTER(c_char_p)(), c_int()
    api.call("GetAvailableProviders", byref(names), byref(count))
    return [name.decode().removesuffix(_NAME_ENDING) for name in names[: count.value]]


def _use_built_in(api: _Api, options: c_void_p, provider: dict[str, str]) -> None:
    function = f"OrtSessionOptionsAppendExecutionProvider_{provider['function']}"
    if append := getattr(api.library, function, None):
        append.restype = c_void_p
        api.check(append(options, 0))
    elif name := provider["name"]:
        api.call("SessionOptionsAppendExecutionProvider", options, name.encode(), *_NO_OPTIONS)
    else:
        raise _ApiError("this build of ONNX Runtime does not have that provider")


def _use_plugin(api: _Api, env: c_void_p, options: c_void_p, name: str) -> None:
    devices, count = POINTER(c_void_p)(), c_size_t()
    api.call("GetEpDevices", env, byref(devices), byref(count))
    for device in devices[: count.value]:
        if api.text("EpDevice_EpName", device) == name:
            chosen = (byref(c_void_p(device)), c_size_t(1))
            append = "SessionOptionsAppendExecutionProvider_V2"
            api.call(append, options, env, *chosen, *_NO_OPTIONS)
            return
    raise _ApiError("the plugin loads, but finds no device that it can use")


def _run(api: _Api, session: c_void_p, request: dict[str, Any]) -> list[float]:
    data = (c_float * len(request["input"]))(*request["input"])
    shape = (c_int64 * len(request["shape"]))(*request["shape"])
    memory = api.create("CreateCpuMemoryInfo", 0, 0)
    sizes = (c_size_t(ctypes.sizeof(data)), shape, c_size_t(len(shape)))
    tensor = api.create("CreateTensorWithDataAsOrtValue", memory, data, *sizes, _FLOAT_TYPE)
    one = c_size_t(1)
    inputs = (byref(c_char_p(b"x")), byref(tensor), one)
    outputs = (byref(c_char_p(b"y")), one)
    result = api.create("Run", session, None, *inputs, *outputs)
    values = ctypes.cast(api.create("GetTensorMutableData", result), POINTER(c_float))
    return [values[index] for index in range(request["outputs"])]
