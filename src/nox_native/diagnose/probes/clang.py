"""Prove that libclang can parse what bindgen will give it."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from nox_native.diagnose.codes import finding
from nox_native.diagnose.probes import failures
from nox_native.diagnose.probes.commands import Workbench
from nox_native.host import platforms
from nox_native.host.isolated import run_isolated
from nox_native.model.findings import Check

_SUBJECT = "libclang"
_FLAGS_VARIABLE = "BINDGEN_EXTRA_CLANG_ARGS"
_FILE_NAMES = {"linux": "libclang.so", "windows": "libclang.dll", "macos": "libclang.dylib"}
# libclang's own headers, and then the host's C library.
_C_HEADERS = ("stddef.h", "stdarg.h", "stdlib.h")
# This is where Microsoft's headers refuse an old Clang.
_CXX_HEADERS = (*_C_HEADERS, "cstdint")


def find_libclang(path: Path) -> Path:
    """Find the library that LIBCLANG_PATH means. It may name the file or its folder."""
    if path.is_file():
        return path
    usual = path / _FILE_NAMES[platforms.host().system]
    if usual.exists():
        return usual
    return max(path.glob("libclang[.-]*so*"), default=usual)


def probe_as_bindgen(library: Path, bench: Workbench, *, cxx: bool) -> Check:
    """Probe libclang with the flags that bindgen would give it in this environment."""
    try:
        flags = shlex.split(bench.env.get(_FLAGS_VARIABLE, ""))
    except ValueError:
        message = f"{_FLAGS_VARIABLE} has an open quote, so bindgen takes all of it as one argument"
        open_quote = finding("libclang-headers-missing", message, "close the quote")
        return Check(_SUBJECT, "not tried", (open_quote,))
    if sys.platform == "linux":
        flags += _flags_for_include_folders(bench, flags, cxx=cxx)
    elif sys.platform == "darwin":  # bindgen learns the SDK's path from Apple's clang
        sdk = bench.run(["xcrun", "--show-sdk-path"])
        if sdk.ok:
            flags = ["-isysroot", sdk.first_line, *flags]
    return probe_libclang(library, flags, cxx=cxx, env=bench.env, timeout=bench.timeout)


def _flags_for_include_folders(bench: Workbench, flags: list[str], *, cxx: bool) -> list[str]:
    """Ask the program in CLANG_PATH for its include folders, as bindgen does."""
    if "CLANG_PATH" not in bench.env:
        return []
    question = ["-E", "-x", "c++" if cxx else "c", "-", "-v", *flags]
    answer = bench.run([bench.env["CLANG_PATH"], *question]).output
    listed = answer.partition("#include <...> search starts here:")[2].partition("End of search")[0]
    return [f"-isystem{line.strip()}" for line in listed.splitlines() if line.strip()]


def probe_libclang(
    library: Path,
    flags: Sequence[str] = (),
    *,
    cxx: bool = False,
    env: Mapping[str, str] | None = None,
    timeout: float = failures.DEFAULT_TIMEOUT,
) -> Check:
    """Parse a header that includes the standard ones."""
    language = ["-xc++", "-std=c++17"] if cxx else ["-xc"]
    includes = "".join(f"#include <{name}>\n" for name in (_CXX_HEADERS if cxx else _C_HEADERS))
    request = {
        "library": str(library),
        "flags": [*language, *flags],
        "source": f"{includes}size_t probe(va_list);\n",
    }
    script = Path(__file__).with_name("clang_child.py")
    outcome = run_isolated(script, request, timeout=timeout, env=env)
    if outcome.failure:
        findings = failures.explain_crash(outcome, f"using {library}", "probe-failed")
        return Check(_SUBJECT, outcome.failure, findings)

    version = outcome.value["version"].partition(" (")[0]
    errors = outcome.value["errors"]
    if not version:
        return Check(_SUBJECT, "did not load", failures.explain_load_error(library, errors[0]))
    if not errors:
        return Check(_SUBJECT, f"{version} parsed a header")
    problem = f"{version} cannot parse the standard headers"
    findings = failures.explain_or_quote("\n".join(errors), "libclang-incompatible", problem)
    return Check(_SUBJECT, f"{version} could not parse a header", findings)
