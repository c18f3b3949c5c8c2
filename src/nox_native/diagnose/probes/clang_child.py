"""Parse a few lines of C with libclang. Runs in a child process: see `isolated`."""

import ctypes
from ctypes import c_char_p, c_uint, c_ulong, c_void_p
from typing import Any

_ERROR_SEVERITY = 3
_SHOW_LOCATION = 3  # the file, line and column of a diagnostic
_MOST_ERRORS = 5


class _String(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("flags", c_uint))


class _UnsavedFile(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("contents", c_char_p), ("length", c_ulong))


def main(request: dict[str, Any]) -> dict[str, Any]:
    """Return libclang's version (empty if it did not load) and the errors that it reports."""

    def call(name: str, returns: Any, *arguments: Any) -> Any:
        function = getattr(clang, f"clang_{name}")
        function.restype = returns
        return function(*arguments)

    def text(name: str, *arguments: Any) -> str:
        return str(
            call("getCString", c_char_p, call(name, _String, *arguments)).decode(errors="replace")
        )

    try:
        clang = ctypes.CDLL(request["library"], winmode=0)
        version = text("getClangVersion")
    except (OSError, AttributeError) as error:
        number = getattr(error, "winerror", None)
        message = f"{request['library']}: (os error {number})" if number else str(error)
        return {"version": "", "errors": [message]}
    source = request["source"].encode()
    file = _UnsavedFile(b"probe.h", source, len(source))
    encoded_flags = [flag.encode() for flag in request["flags"]]
    flags = (c_char_p * len(encoded_flags))(*encoded_flags)
    index = c_void_p(call("createIndex", c_void_p, 0, 0))
    unit = c_void_p(
        call(
            "parseTranslationUnit",
            c_void_p,
            index,
            file.name,
            flags,
            len(flags),
            ctypes.byref(file),
            1,
            0,
        )
    )
    if not unit:
        return {
            "version": version,
            "errors": [f"it does not accept the arguments {request['flags']}"],
        }
    errors = []
    for position in range(call("getNumDiagnostics", c_uint, unit)):
        diagnostic = c_void_p(call("getDiagnostic", c_void_p, unit, position))
        if call("getDiagnosticSeverity", c_uint, diagnostic) >= _ERROR_SEVERITY:
            errors.append(text("formatDiagnostic", diagnostic, _SHOW_LOCATION))
    return {"version": version, "errors": errors[:_MOST_ERRORS]}
