"""Apply edits to an inherited environment. Twice gives the same as once. On the warm path: no imports."""

Edit = tuple[str, str, list[str]]
"""An action, a variable, and values.

set      the one value, whatever was inherited
unset
path     folders that go first in a search path
clang    our quoted arguments, which are added to the inherited ones; then what cargo's own [env] gives the variable.
         Where only [env] sets it, it is left to that, as under plain cargo: another value here would rebuild bindgen
         at each switch. CLANG_PATH then supplies the headers.
"""


def apply(
    edits: list[Edit], inherited: dict[str, str], store: str, *, windows: bool
) -> "dict[str, str | None]":
    """The final value of every managed variable; None for one that must go."""
    if windows:
        inherited = {name.upper(): value for name, value in inherited.items()}
    changes: dict[str, str | None] = {}
    for action, name, values in edits:
        before = inherited.get(name)
        if action == "path":
            changes[name] = _search_path(values, before or "", store, windows)
        elif action == "clang":
            if before is not None or not values[1]:
                changes[name] = _clang_arguments(values[0], before or "", store)
            for (
                other,
                value,
            ) in inherited.items():  # bindgen prefers a variable that names the target
                if other.startswith(name + "_"):
                    changes[other] = _clang_arguments(values[0], value, store)
        elif action == "set":
            changes[name] = values[0]
        elif before is not None:
            changes[name] = None
    return changes


def quote_for_clang(argument: str) -> str:
    """bindgen splits its variable by a POSIX shell's rules on every system."""
    for special in '\\"$`':
        argument = argument.replace(special, "\\" + special)
    return f'"{argument}"'


def _search_path(ours: list[str], before: str, store: str, windows: bool) -> str:
    separator = ";" if windows else ":"

    def plain(folder: str) -> str:
        return (
            folder.strip('"').replace("\\", "/").lower().rstrip("/")
            if windows
            else folder.rstrip("/")
        )

    taken, inside_store = {plain(folder) for folder in ours}, plain(store) + "/"
    kept = [
        each
        for each in before.split(separator)
        if plain(each) not in taken and not plain(each).startswith(inside_store)
    ]
    return separator.join([*ours, *(kept if before else ())])


def _clang_arguments(ours: str, before: str, store: str) -> str:
    """The user's arguments, less any that an earlier activation added, and then ours, since the last one wins."""
    inside_store = quote_for_clang("-resource-dir=" + store.replace("\\", "/") + "/")[:-1]
    while (start := before.find(inside_store)) >= 0 and (
        end := before.find('"', start + len(inside_store))
    ) >= 0:
        before = before[:start].removesuffix(" ") + before[end + 1 :]
    return f"{before} {ours}".lstrip()
