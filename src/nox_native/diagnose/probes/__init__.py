"""Really load and use a library, in a child process with a time limit."""

from nox_native.diagnose.probes.clang import probe_libclang
from nox_native.diagnose.probes.load import probe_load
from nox_native.diagnose.probes.ort import probe_ort

__all__ = ["probe_libclang", "probe_load", "probe_ort"]
