"""Run rustc for a bundle, with further linker flags for the programs and libraries that it ships.

nox-native stores a copy of this file, with a call of `main` at its end. That copy runs without
nox-native, so it uses only the standard library.
"""

import os
import struct
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MANIFEST_RESOURCE = 24
_FOR_A_DLLS_IMPORTS = 2
_MANIFEST = """\
<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
<assembly xmlns="urn:schemas-microsoft-com:asm.v1" manifestVersion="1.0">
<assemblyIdentity type="win32" name="bundle" version="1.0.0.0"/>
{}</assembly>
"""


def main(settings: "dict[str, Any]") -> None:
    """`bundle.linking` describes the settings."""
    command = [*settings["next"], *sys.argv[1:]]
    words = _with_argument_files(sys.argv[1:])
    is_library = "cdylib" in _values(words, "--crate-type")
    is_for_target = bool(_values(words, "--target")) == settings["names-target"]
    is_selected = "CARGO_PRIMARY_PACKAGE" in os.environ and is_for_target
    if is_selected and (is_library or "CARGO_BIN_NAME" in os.environ):
        flags = list(settings["flags"])
        if is_library:
            flags += _flags_for_library(words, settings)
        command += [f"-Clink-arg={flag}" for flag in flags]
        os.environ["NOX_NATIVE_SHIPPED"] = "1"

    if sys.platform != "win32":
        os.execvp(command[0], command)
    import subprocess  # slow to import, and only Windows lacks exec

    sys.exit(1 if subprocess.call(command) else 0)


def _with_argument_files(words: list[str]) -> list[str]:
    whole = []
    for word in words:
        if word.startswith("@") and os.path.isfile(word[1:]):
            with open(word[1:], encoding="utf-8") as file:
                whole += file.read().splitlines()
        else:
            whole.append(word)
    return whole


def _values(words: list[str], option: str) -> list[str]:
    return [words[index + 1] for index, word in enumerate(words[:-1]) if word == option]


def _flags_for_library(words: list[str], settings: "dict[str, Any]") -> list[str]:
    name = _values(words, "--crate-name")[0]
    flags = [flag.replace("{name}", name) for flag in settings["library-flags"]]
    if settings["dlls"] is None:
        return flags

    dlls = {dll.lower() for dll in settings["dlls"]}
    for value in _values(words, "-L"):
        folder = value.removeprefix("native=").removeprefix("all=")
        if os.path.isdir(folder) and not folder.startswith(settings["our-folders"]):
            dlls.update(one.lower() for one in os.listdir(folder) if one.lower().endswith(".dll"))
    if not dlls:
        return flags
    resource = os.path.join(_values(words, "--out-dir")[0], f"{name}.manifest.res")
    with open(resource, "wb") as file:
        file.write(manifest_resource(sorted(dlls)))
    return [*flags, resource]


def manifest_resource(dlls: list[str]) -> bytes:
    """Make the .res file that has Windows take a DLL's imports from that DLL's own folder."""
    from html import escape

    manifest = _MANIFEST.format("".join(f'<file name="{escape(dll)}"/>\n' for dll in dlls)).encode()

    def entry(kind: int, number: int, data: bytes) -> bytes:
        header = struct.pack("<IIHHHH16x", len(data), 32, 0xFFFF, kind, 0xFFFF, number)
        return header + data + b"\0" * (-len(data) % 4)

    return entry(0, 0, b"") + entry(_MANIFEST_RESOURCE, _FOR_A_DLLS_IMPORTS, manifest)
