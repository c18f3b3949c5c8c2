"""Prove that protoc can compile a file that imports a well-known type."""

from __future__ import annotations

import tempfile
from pathlib import Path

from nox_native.diagnose.probes.commands import Workbench
from nox_native.diagnose.probes.failures import explain_or_quote
from nox_native.model.findings import Check

_SOURCE = """\
syntax = "proto3";
import "google/protobuf/any.proto";
message A { google.protobuf.Any a = 1; }
"""


def probe_protoc(program: Path, bench: Workbench) -> Check:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "a.proto").write_text(_SOURCE)
        command = [str(program), f"-I{scratch}"]
        if well_known_types := bench.env.get("PROTOC_INCLUDE"):
            command.append(f"-I{well_known_types}")
        compiled = bench.run([*command, "-o", str(Path(scratch, "a.bin")), "a.proto"])
    if compiled.ok:
        return Check("protoc", "compiled a file that imports a well-known type")
    findings = explain_or_quote(compiled.output, "protoc-missing", f"{program} fails")
    return Check("protoc", "could not compile a file", findings)
