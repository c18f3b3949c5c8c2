"""Open the first GPU as a program would, and see whether NVML notices.

Runs in a child process: see `isolated`.
"""

import ctypes
import runpy
import sys
from typing import Any


def main(request: dict[str, str]) -> dict[str, Any]:
    look = runpy.run_path(request["observer"])["look"]
    before, used_before = look()
    try:
        cuda = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError as error:
        return {"error": f"the driver's CUDA library does not load: {error}"}
    device, context = ctypes.c_int(), ctypes.c_void_p()
    for name, arguments in (
        ("cuInit", (0,)),
        ("cuDeviceGet", (ctypes.byref(device), 0)),
        ("cuDevicePrimaryCtxRetain", (ctypes.byref(context), device)),
    ):
        if code := getattr(cuda, name)(*arguments):
            text = ctypes.c_char_p()
            cuda.cuGetErrorName(code, ctypes.byref(text))
            error_name = text.value.decode() if text.value else "an unknown error"
            return {"error": f"{name} fails with {error_name} ({code})"}
    after, used_after = look()
    return {"error": "", "listed": bool(after - before), "memory": used_after - used_before}
