"""Where glibc's loader looks for a shared object."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from nox_native.binaries.binary import Binary
from nox_native.diagnose import knowledge
from nox_native.diagnose.scan.loaders.loader import Chain, Loader, Place
from nox_native.host.linux_libraries import system_paths


class LinuxLoader(Loader):
    system = "linux"
    variable = "LD_LIBRARY_PATH"

    def folders(self, chain: Chain) -> list[Place]:
        importer = chain[-1]
        places = []
        # A file's RPATH also serves the libraries that it loads. A RUNPATH turns RPATH off.
        if not importer.runpath:
            for binary in reversed(chain):
                if not binary.runpath:
                    places += [Place(path, "RPATH") for path in self._expand(binary, binary.rpath)]
        places += self.users_folders()
        places += [Place(path, "RUNPATH") for path in self._expand(importer, importer.runpath)]
        return places

    def places_for(self, name: str, chain: Chain) -> list[Place]:
        if os.path.isabs(name) or "/" in name:
            return [Place(path, "RPATH") for path in self._expand(chain[-1], [name])]
        places = [Place(folder.path / name, folder.origin) for folder in self.folders(chain)]
        in_system = system_paths(name, chain[0].arch, self.root) if self.root else []
        return places + [Place(path, "system") for path in in_system]

    def is_system_library(self, name: str) -> bool:
        return bool(re.fullmatch(knowledge.load("systems")["linux"]["supplied"], name))

    def beside(self, name: str) -> str:
        return f"$ORIGIN/{name}"

    def _expand(self, binary: Binary, entries: Sequence[str]) -> Iterator[Path]:
        """Fill in $ORIGIN, $LIB and $PLATFORM in the entries of a search path."""
        # A program's $ORIGIN is where its file really is. A library's is where it was found.
        origin = (binary.path.resolve() if binary.program else binary.path).parent
        lib_folders = (f"lib/{binary.arch}-linux-gnu", "lib64", "lib")
        for entry in entries:
            template = re.sub(r"\$(PLATFORM\b|\{PLATFORM\})", binary.arch, entry)
            spellings = [re.sub(r"\$(LIB\b|\{LIB\})", lib, template) for lib in lib_folders]
            for path in dict.fromkeys(spellings):
                if relative := re.match(r"\$(ORIGIN\b|\{ORIGIN\})", path):
                    yield Path(str(origin) + path[relative.end() :])
                else:
                    yield from self.on_the_machine(path)
