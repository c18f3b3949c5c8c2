"""Prove that libclang can parse what bindgen will give it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from nox_native.diagnose.probes.failures import TIMEOUT, died, explained, not_loaded
from nox_native.diagnose.render import Check
from nox_native.host.isolated import run_isolated

# libclang's own headers, then the host's C and C++ libraries (which is where MSVC's refuse an old Clang).
_SOURCE = (
    "#include <stddef.h>\n#include <stdarg.h>\n#include <stdlib.h>\n{more}size_t probe(va_list);\n"
)


def probe_libclang(
    library: Path,
    flags: Sequence[str] = (),
    *,
    cxx: bool = False,
    env: Mapping[str, str] | None = None,
    timeout: float = TIMEOUT,
) -> Check:
    request = {
        "library": str(library),
        "flags": [*(("-xc++", "-std=c++17") if cxx else ("-xc",)), *flags],
        "source": _SOURCE.format(more="#include <cstdint>\n" if cxx else ""),
    }
    outcome = run_isolated(
        Path(__file__).with_name("clang_child.py"), request, timeout=timeout, env=env
    )
    if outcome.failure:
        return Check(
            "libclang", outcome.failure, tuple(died(outcome, f"using {library}", "probe-failed"))
        )
    version, errors = outcome.value["version"].split(" (")[0], outcome.value["errors"]
    if not version:
        return Check("libclang", "did not load", not_loaded(library, errors[0]))
    if not errors:
        return Check("libclang", f"{version} parsed a header")
    findings = explained(
        "\n".join(errors), "libclang-incompatible", f"{version} cannot parse the standard headers"
    )
    return Check("libclang", f"{version} could not parse a header", findings)
