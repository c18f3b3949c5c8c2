"""Changes to environment variables. Imported on a cache hit, so these are plain classes.

Applying edits twice gives the same result as applying them once, and undoes another project's.
"""

from nox_native.base import report
from nox_native.host import activation
from nox_native.host.activation import Step, comparable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from typing import Any

Changes = dict[str, str | None]
"""The final value of each variable that edits touch. None means that it must be unset."""


class SetVariable:
    """Give a variable this value, whatever was inherited."""

    def __init__(self, name: str, value: str) -> None:
        self.name = name
        self.value = value

    def changes(self, inherited: dict[str, str], tools_folder: str, windows: bool) -> Changes:
        return {self.name: self.value}


class DefaultVariable:
    """Give a variable this value, unless it has one."""

    def __init__(self, name: str, value: str) -> None:
        self.name = name
        self.value = value

    def changes(self, inherited: dict[str, str], tools_folder: str, windows: bool) -> Changes:
        return {} if self.name in inherited else {self.name: self.value}


class UnsetVariable:
    def __init__(self, name: str) -> None:
        self.name = name

    def changes(self, inherited: dict[str, str], tools_folder: str, windows: bool) -> Changes:
        return {self.name: None} if self.name in inherited else {}


class RestoreVariable:
    """Give a variable back to the user, even if this project set it for other features."""

    def __init__(self, name: str) -> None:
        self.name = name

    def changes(self, inherited: dict[str, str], tools_folder: str, windows: bool) -> Changes:
        return {}


class PrependPath:
    """Put folders at the front of a search path."""

    def __init__(self, name: str, folders: list[str]) -> None:
        self.name = name
        self.folders = folders

    def changes(self, inherited: dict[str, str], tools_folder: str, windows: bool) -> Changes:
        separator = ";" if windows else ":"
        ours = {comparable(folder, windows) for folder in self.folders}
        before = inherited[self.name].split(separator) if inherited.get(self.name) else []
        theirs = [folder for folder in before if comparable(folder, windows) not in ours]
        return {self.name: separator.join([*self.folders, *theirs])}


class AppendFlags:
    """Add compiler flags after the user's own, since the last flag wins.

    Variants that name a target, as in NAME_x86_64_unknown_linux_gnu, get the flags too,
    because build scripts prefer them.
    """

    def __init__(self, name: str, flags: list[str], cargo_value: str = "") -> None:
        self.name = name
        self.flags = flags
        self.cargo_value = cargo_value
        """What the `[env]` table of the user's cargo config gives this variable."""

    @property
    def quoted(self) -> str:
        return " ".join(quote_flag(flag) for flag in self.flags)

    def changes(self, inherited: dict[str, str], tools_folder: str, windows: bool) -> Changes:
        names = [name for name in inherited if name.startswith(self.name + "_")]
        # Where only cargo's config sets the variable, leave it to cargo. Any other value here
        # would rerun build scripts at each switch between nox and plain cargo.
        if self.name in inherited or not self.cargo_value:
            names.insert(0, self.name)
        changes: Changes = {}
        for name in names:
            users_flags = self._without_earlier_flags(inherited.get(name, ""), tools_folder)
            changes[name] = f"{users_flags} {self.quoted}".lstrip()
        return changes

    def _without_earlier_flags(self, text: str, tools_folder: str) -> str:
        """Remove what an earlier activation added: our flags, for any version of the tool."""
        folder = tools_folder.replace("\\", "/") + "/"
        for flag in self.flags:
            if folder not in flag:
                text = f" {text}".replace(f" {quote_flag(flag)}", "").removeprefix(" ")
                continue
            opening = quote_flag(flag[: flag.index(folder)] + folder).removesuffix('"')
            while (start := text.find(opening)) >= 0:
                closing_quote = text.find('"', start + len(opening))
                if closing_quote < 0:
                    break
                text = text[:start].removesuffix(" ") + text[closing_quote + 1 :]
        return text


class Withhold:
    """Keep variables of the user's from a build, and from the other edits.

    A name also stands for the spellings that build scripts take, as in HOST_NAME and NAME_wasm32.
    """

    name = ""  # it is about no one variable

    def __init__(self, names: list[str], flag_names: list[str], project: str) -> None:
        self.names = names
        self.flag_names = flag_names
        """These variables stay, with the flags that reach nothing outside the `project`."""
        self.project = project

    def changes(self, inherited: dict[str, str], tools_folder: str, windows: bool) -> Changes:
        changes: Changes = {}
        for name, value in inherited.items():
            allowed = self.allowed(name, value)
            if allowed != value:
                changes[name] = allowed
            if allowed not in (value, None):
                report.warn_once(
                    f"this build is hermetic, so {name} loses the flags that may reach outside the "
                    f"project; to keep them, set it under [env]"
                )
        return changes

    def allowed(self, name: str, value: str) -> "str | None":
        """Return what the build may see of one variable."""
        if plain_spelling(name) in self.names:
            return None
        if not self.holds_flags(name):
            return value
        from nox_native.env import hermetic_flags  # few shells set flags

        return hermetic_flags.allowed_in_variable(name, value, self.project)

    def holds_flags(self, name: str) -> bool:
        is_cargos = name.startswith("CARGO_") and name.rpartition("_")[2] in self.flag_names
        return is_cargos or plain_spelling(name) in self.flag_names


class KeepSecret:
    """Keep the values of some variables, old and new, out of the record of the changes."""

    name = ""

    def __init__(self, names: list[str]) -> None:
        self.names = names

    def changes(self, inherited: dict[str, str], tools_folder: str, windows: bool) -> Changes:
        return {}


def plain_spelling(name: str) -> str:
    """Drop the parts of a variable's name that limit it to the host or a target."""
    words = name.removeprefix("HOST_").removeprefix("TARGET_").split("_")
    for position, word in enumerate(words):
        if word[:1].islower():
            return "_".join(words[:position])
    return "_".join(words)


Edit = (
    SetVariable
    | DefaultVariable
    | UnsetVariable
    | RestoreVariable
    | PrependPath
    | AppendFlags
    | Withhold
    | KeepSecret
)
_KINDS = {kind.__name__: kind for kind in Edit.__args__}


def apply(
    edits: list[Edit],
    inherited: dict[str, str],
    tools_folder: str,
    project: str,
    *,
    windows: bool,
    in_use: "Collection[str]" = (),
) -> Changes:
    """Work out the final value of every variable that must change for a project's `edits`.

    `in_use` names the folders of the tools that they are for.
    """
    if windows:
        inherited = {name.upper(): value for name, value in inherited.items()}
    active_project, earlier_steps = activation.decode(inherited)
    users = activation.undo(earlier_steps, inherited, windows=windows)

    changes: Changes = {}
    steps: list[Step] = []
    last_steps: list[Step] = []  # what was withheld comes back once the rest is undone
    for edit in edits:
        if isinstance(edit, Withhold):
            changes = edit.changes(users, tools_folder, windows)
            last_steps = _steps_of(edit, changes, users, windows)
    visible = merge(users, changes)
    for edit in edits:
        if isinstance(edit, PrependPath) and edit.name in visible:
            visible[edit.name] = _without_others(visible[edit.name], tools_folder, in_use, windows)
        edits_changes = edit.changes(visible, tools_folder, windows)
        changes |= edits_changes
        steps += _steps_of(edit, edits_changes, visible, windows)
    steps = _without_secrets([*steps, *last_steps], edits, changes)

    # The same project may have been activated with more features. What only those set stays.
    edited = {*changes, *(edit.name for edit in edits)}
    for step in earlier_steps:
        kind, name, *_ = step
        if active_project == project and name not in edited and kind != "secret":
            steps.append(step)
        elif users.get(name) != inherited.get(name):
            changes.setdefault(name, users.get(name))

    if steps:
        changes[activation.VARIABLE] = activation.encode(project, steps)
    elif activation.VARIABLE in inherited:
        changes[activation.VARIABLE] = None
    return changes


def _without_others(path: str, tools_folder: str, in_use: "Collection[str]", windows: bool) -> str:
    """Drop from a search path the folders of installed tools that are not in use."""
    separator = ";" if windows else ":"
    start = comparable(tools_folder, windows) + "/"
    ours = [comparable(name, windows) for name in in_use]
    kept = []
    for folder in path.split(separator):
        spelling = comparable(folder, windows)
        if not spelling.startswith(start) or spelling.removeprefix(start).split("/")[0] in ours:
            kept.append(folder)
    return separator.join(kept)


def secret_names(edits: list[Edit]) -> list[str]:
    return [name for edit in edits if isinstance(edit, KeepSecret) for name in edit.names]


def _without_secrets(steps: list[Step], edits: list[Edit], changes: Changes) -> list[Step]:
    unset = [edit.name for edit in edits if isinstance(edit, UnsetVariable)]
    secrets = [name for name in secret_names(edits) if name in changes or name in unset]
    told = [step for step in steps if step[1] not in secrets]
    return [*told, *(["secret", name, activation.check_of(changes.get(name))] for name in secrets)]


def _steps_of(edit: Edit, changes: Changes, users: dict[str, str], windows: bool) -> list[Step]:
    """Describe an edit's changes, for a later run to undo."""
    if isinstance(edit, PrependPath):
        before = users.get(edit.name, "").split(";" if windows else ":")
        theirs = {comparable(folder, windows) for folder in before if folder}
        added = [folder for folder in edit.folders if comparable(folder, windows) not in theirs]
        return [["path", edit.name, folder] for folder in added]
    steps = []
    for name, value in changes.items():
        earlier = [users[name]] if name in users else []
        steps.append(["unset", name, *earlier] if value is None else ["set", name, value, *earlier])
    return steps


def merge(inherited: dict[str, str], changes: Changes) -> dict[str, str]:
    """Return the whole environment that results from `changes`."""
    return {name: value for name, value in {**inherited, **changes}.items() if value is not None}


def to_record(edit: Edit) -> "tuple[str, dict[str, Any]]":
    """Turn an edit into plain values, which marshal and JSON can store."""
    return type(edit).__name__, vars(edit)


def from_record(kind: str, fields: "dict[str, Any]") -> Edit:
    edit: Edit = _KINDS[kind](**fields)
    return edit


def quote_flag(flag: str) -> str:
    """Quote by a POSIX shell's rules, which build scripts use on every system."""
    for special in '\\"$`':
        flag = flag.replace(special, "\\" + special)
    return f'"{flag}"'
