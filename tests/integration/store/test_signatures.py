"""conda-forge's real OpenSSL for macOS, whose libcrypto holds the path of its folder."""

import hashlib

from macholib import mach_o
from macholib.MachO import MachO
from support.planning import configured

from nox_native.binaries import signatures
from nox_native.host.platforms import PLATFORMS
from nox_native.plan.resolve import builds_to_lock
from nox_native.project.discovery import Project
from nox_native.run import provisioning
from nox_native.store import locations


def unsigned_pages(path):
    """Count the pages whose hash is nowhere in the signature, for the smaller page size that is in use."""
    data = path.read_bytes()
    commands = MachO(str(path)).headers[0].commands
    (start,) = [one.dataoff for load, one, _ in commands if load.cmd == mach_o.LC_CODE_SIGNATURE]
    code, signature = data[:start], data[start:]
    return min(
        sum(hashlib.sha256(code[at : at + size]).digest() not in signature for at in range(0, start, size))
        for size in (4096, 16384)
    )  # fmt: skip


def test_a_patched_library_has_a_valid_signature(tmp_path):
    settings = configured()
    (build,) = builds_to_lock(settings.need("openssl", "", PLATFORMS["macos-arm64"]), settings)
    tool = locations.locate(build, build.tested_pin())
    provisioning.install_missing([tool], Project(tmp_path, tmp_path, None, settings, settings))
    library = tool.root / "lib/libcrypto.3.dylib"
    assert bytes(tool.root) in library.read_bytes()
    assert unsigned_pages(library) == 0

    library.write_bytes(library.read_bytes().replace(b"OPENSSLDIR", b"opensslDIR"))
    assert unsigned_pages(library) > 0
    signatures.renew(library)
    assert unsigned_pages(library) == 0


def test_a_java_class_is_left_alone(tmp_path):
    path = tmp_path / "A.class"
    content = b"\xca\xfe\xba\xbe\0\0\0\x41" + bytes(range(99))
    path.write_bytes(content)
    signatures.renew(path)
    assert path.read_bytes() == content
