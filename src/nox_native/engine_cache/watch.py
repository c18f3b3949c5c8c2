"""Find the files that a `watch` pattern names. On the warm path, where glob and pathlib cost too much."""

import os

Found = dict[str, str]
"""Each file's path, by its name relative to the base, which is the same in every checkout."""


def matching(base: str, pattern: str, avoid: "frozenset[str]" = frozenset()) -> Found:
    """A folder stands for all that is in it. Wildcards pass over hidden names and the folders in `avoid`.

    `**` also stays out of links and of build folders, which cargo marks with CACHEDIR.TAG.
    """
    found: Found = {}
    _descend(base, "", [part for part in pattern.split("/") if part not in ("", ".")], avoid, found)
    return found


def _descend(path: str, name: str, parts: list[str], avoid: "frozenset[str]", found: Found) -> None:
    if not parts and os.path.isfile(path):
        found[name[:-1]] = path
        return
    part, *rest = parts or ["**"]
    if not any(wildcard in part for wildcard in "*?["):
        _descend(os.path.join(path, part), f"{name}{part}/", rest, avoid, found)
        return
    try:
        with os.scandir(path) as listing:
            entries = {entry.name: entry for entry in listing}
    except (FileNotFoundError, NotADirectoryError):
        return
    if part == "**":
        if name and "CACHEDIR.TAG" in entries:
            return
        for each, entry in entries.items():
            if each[0] == "." or entry.path in avoid:
                continue
            if entry.is_dir(follow_symlinks=False):
                _descend(entry.path, f"{name}{each}/", parts, avoid, found)
            elif not rest and entry.is_file():
                found[name + each] = entry.path
        if rest:
            _descend(path, name, rest, avoid, found)
        return
    for each in _names(list(entries), part):
        entry = entries[each]
        if not rest and entry.is_file():
            found[name + each] = entry.path
        elif entry.is_dir() and entry.path not in avoid:
            _descend(entry.path, f"{name}{each}/", rest, avoid, found)


def _names(names: list[str], pattern: str) -> list[str]:
    if pattern[0] != ".":
        names = [name for name in names if name[0] != "."]
    if pattern[0] == "*" and not any(
        wildcard in pattern[1:] for wildcard in "*?["
    ):  # spares importing `re`
        ending = os.path.normcase(pattern[1:])
        return [name for name in names if os.path.normcase(name).endswith(ending)]
    import fnmatch

    return fnmatch.filter(names, pattern)
