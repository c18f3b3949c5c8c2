"""Find the files that a `watch` pattern names.

Imported on a cache hit, where glob costs too much.
"""

import os


def matching(base: str, pattern: str, avoid: "frozenset[str]" = frozenset()) -> dict[str, str]:
    """Map each matching file's relative name, which is the same in every checkout, to its path.

    A folder stands for all that is in it. Wildcards skip hidden names and the folders in `avoid`.
    `**` also skips links, and build folders, which cargo marks with CACHEDIR.TAG.
    """
    search = _Search(avoid)
    search.descend(base, "", [part for part in pattern.split("/") if part not in ("", ".")])
    return search.found


class _Search:
    def __init__(self, avoid: "frozenset[str]") -> None:
        self.found: dict[str, str] = {}
        self._avoid = avoid

    def descend(self, path: str, prefix: str, parts: list[str]) -> None:
        """Match the pattern's remaining `parts` below `path`, whose relative name is `prefix`."""
        if not parts and os.path.isfile(path):
            self.found[prefix.removesuffix("/")] = path
            return
        part, *rest = parts or ["**"]
        if part == "**":
            self._match_any_depth(path, prefix, rest)
        elif has_wildcard(part):
            self._match_one_level(path, prefix, part, rest)
        else:
            self.descend(os.path.join(path, part), f"{prefix}{part}/", rest)

    def _match_any_depth(self, path: str, prefix: str, rest: list[str]) -> None:
        entries = _list(path)
        if not entries or (prefix and "CACHEDIR.TAG" in entries):
            return
        for name, entry in entries.items():
            if name.startswith(".") or entry.path in self._avoid:
                continue
            if entry.is_dir(follow_symlinks=False):
                self._match_any_depth(entry.path, f"{prefix}{name}/", rest)
            elif not rest and entry.is_file():
                self.found[prefix + name] = entry.path
        if rest:  # `**` can also stand for no folder at all
            self.descend(path, prefix, rest)

    def _match_one_level(self, path: str, prefix: str, part: str, rest: list[str]) -> None:
        entries = _list(path)
        for name in _filter(list(entries), part):
            entry = entries[name]
            if not rest and entry.is_file():
                self.found[prefix + name] = entry.path
            elif entry.is_dir() and entry.path not in self._avoid:
                self.descend(entry.path, f"{prefix}{name}/", rest)


def _list(path: str) -> "dict[str, os.DirEntry[str]]":
    try:
        with os.scandir(path) as listing:
            return {entry.name: entry for entry in listing}
    except (FileNotFoundError, NotADirectoryError):
        return {}


def has_wildcard(text: str) -> bool:
    return any(wildcard in text for wildcard in "*?[")


def _filter(names: list[str], pattern: str) -> list[str]:
    if not pattern.startswith("."):
        names = [name for name in names if not name.startswith(".")]
    if pattern.startswith("*") and not has_wildcard(pattern[1:]):  # the usual case needs no `re`
        ending = os.path.normcase(pattern[1:])
        return [name for name in names if os.path.normcase(name).endswith(ending)]
    import fnmatch

    return fnmatch.filter(names, pattern)
