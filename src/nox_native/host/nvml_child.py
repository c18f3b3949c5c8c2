"""Ask NVML for the driver and GPUs. Runs in a child process: see `isolated`."""

from typing import Any

import pynvml


def main(_request: None) -> dict[str, Any] | None:
    try:
        pynvml.nvmlInit()
        gpus = []
        for index in range(pynvml.nvmlDeviceGetCount()):
            device = pynvml.nvmlDeviceGetHandleByIndex(index)
            major, minor = pynvml.nvmlDeviceGetCudaComputeCapability(device)
            gpus.append((pynvml.nvmlDeviceGetName(device), major * 10 + minor))
        cuda = pynvml.nvmlSystemGetCudaDriverVersion() // 1000
        return {"version": pynvml.nvmlSystemGetDriverVersion(), "cuda": cuda, "gpus": gpus}
    except pynvml.NVMLError:
        return None
