"""Where dyld looks for a library."""

from __future__ import annotations

import posixpath
import re
from pathlib import Path

from nox_native.binaries.binary import Binary
from nox_native.diagnose import knowledge
from nox_native.diagnose.scan.loaders.loader import Chain, Loader, Place

RPATH = "@rpath/"
_FALLBACK_VARIABLE = "DYLD_FALLBACK_LIBRARY_PATH"  # `cargo run` and `cargo test` set it


class MacLoader(Loader):
    system = "macos"
    variable = "DYLD_LIBRARY_PATH"

    def folders(self, chain: Chain) -> list[Place]:
        return self.users_folders() + self.run_paths(chain)

    def run_paths(self, chain: Chain) -> list[Place]:
        """List what @rpath stands for: the importer's folders, then those of what loaded it."""
        places = []
        for binary in reversed(chain):
            for entry in binary.rpath:
                places += [Place(path, "RPATH") for path in self._expand(entry, binary, chain[0])]
        return places

    def places_for(self, name: str, chain: Chain) -> list[Place]:
        # The variables go by the file's name alone, whatever path the import has.
        leaf = posixpath.basename(name)
        places = [Place(folder.path / leaf, folder.origin) for folder in self.users_folders()]
        if name.startswith(RPATH):
            for folder in self.run_paths(chain):
                places.append(Place(folder.path / name.removeprefix(RPATH), "RPATH"))
        else:
            places += [Place(path, "RPATH") for path in self._expand(name, chain[-1], chain[0])]
        for entry in filter(None, self.env.get(_FALLBACK_VARIABLE, "").split(":")):
            places.append(Place(Path(entry, leaf), "variable"))
        return places

    def is_system_library(self, name: str) -> bool:
        return bool(re.fullmatch(knowledge.load("systems")["macos"]["shared-cache"], name))

    def needs_no_file(self, name: str, chain: Chain) -> bool:
        """Since macOS 11, the system's libraries exist only inside dyld's shared cache."""
        if not name.startswith(RPATH):
            return self.is_system_library(name)
        entries = [entry for binary in chain for entry in binary.rpath]
        paths = [posixpath.join(entry, name.removeprefix(RPATH)) for entry in entries]
        pattern = knowledge.load("systems")["macos"]["shared-cache-by-rpath"]
        return any(re.fullmatch(pattern, path) for path in paths)

    def remembered_as(self, name: str, importer: Binary) -> str:
        return name.replace("@loader_path", str(importer.path.parent))

    def beside(self, name: str) -> str:
        return f"@loader_path/{name}"

    def _expand(self, entry: str, owner: Binary, root: Binary) -> list[Path]:
        """Fill in @loader_path and @executable_path."""
        first, _, rest = entry.partition("/")
        if first == "@loader_path":
            return [owner.path.resolve().parent / rest]
        if first == "@executable_path":
            # Without its program, a library's own folder is the best guess.
            return [root.path.resolve().parent / rest]
        return self.on_the_machine(entry)
