"""Write an environment as a script for each shell.

Every value stays text, and running a script twice has the same effect as running it once.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping

from nox_native.base.errors import UsageError
from nox_native.env.edits import (
    Changes,
    Edit,
    PrependPath,
    UnsetVariable,
    Withhold,
    merge,
    plain_spelling,
    secret_names,
)
from nox_native.host import activation

SHELLS = ("bash", "zsh", "sh", "fish", "powershell", "pwsh", "cmd", "git-bash")
_SAVED = "_nox_native_saved_"
_LONGEST_CMD_LINE = 8191


def script(
    shell: str, edits: list[Edit], changes: Changes, inherited: Mapping[str, str], *, windows: bool
) -> str:
    """Write the script that applies `edits`, whose results on `inherited` are `changes`.

    Search paths extend what the shell has when it runs the script, so a saved script stays valid.
    One that must lose another toolchain's folders is replaced instead.
    """
    syntax = _syntax_of(shell, windows)
    search_paths = {edit.name: edit.folders for edit in edits if isinstance(edit, PrependPath)}
    to_unset = [edit.name for edit in edits if isinstance(edit, UnsetVariable)]
    # What `[env]` displaces may be a secret, so only the shell keeps it, in no exported variable.
    displaced_before = activation.secrets_in(dict(inherited))
    displaced = activation.secrets_in(merge(dict(inherited), changes))
    lines = [syntax.save(name) for name in _valid(displaced) if name not in displaced_before]
    for name, value in {**dict.fromkeys(to_unset), **changes}.items():
        if not _valid([name]):
            continue
        if value is None:
            lines.append(syntax.unset(name))
        elif name not in search_paths or not syntax.can_extend(name):
            lines.append(syntax.set(name, value))
        elif _loses_folders(inherited.get(name, ""), value, windows):
            lines.append(syntax.set_search_path(name, value))
        elif search_paths[name]:
            lines.append(syntax.prepend(name, search_paths[name]))
    lines += [syntax.restore(name) for name in _valid(displaced_before) if name not in displaced]
    return "".join(line + syntax.line_end for line in lines if line)


def evaluating(shell: str, command: list[str]) -> str:
    """Write the line that runs a command, and then the script that it prints."""
    return _syntax_of(shell, windows=False).evaluate(command)


def _valid(names: list[str]) -> list[str]:
    return [name for name in names if re.fullmatch(r"\w+", name, re.ASCII)]


def _loses_folders(before: str, after: str, windows: bool) -> bool:
    separator = ";" if windows else ":"
    return bool(before) and not set(before.split(separator)) <= set(after.split(separator))


class _Syntax:
    """How a POSIX shell changes variables. Other shells override this."""

    line_end = "\n"

    def __init__(self, windows: bool) -> None:
        self.windows = windows

    def set(self, name: str, value: str) -> str:
        return f"export {name}={shlex.quote(value)}"

    def unset(self, name: str) -> str:
        return f"unset {name}"

    def save(self, name: str) -> str:
        """Copy a variable to one that no program inherits, unless that has been done."""
        is_due = f'[ "${{{name}+x}}${{{_SAVED}{name}+y}}" = x ]'
        return f'if {is_due}; then {_SAVED}{name}="${name}"; fi'

    def restore(self, name: str) -> str:
        """Give a variable its saved value, unless it has got another."""
        is_due = f'[ "${{{name}+x}}${{{_SAVED}{name}+y}}" = y ]'
        return f'if {is_due}; then export {name}="${_SAVED}{name}"; fi; unset {_SAVED}{name}'

    def evaluate(self, command: list[str]) -> str:
        return f'eval "$({shlex.join(command)})"'

    def can_extend(self, name: str) -> bool:
        """Tell whether the shell holds a search path as a list that `prepend` can add to."""
        return name == "PATH" or not self.windows

    def set_search_path(self, name: str, value: str) -> str:
        if self.windows:
            value = ":".join(self._posix_paths(value.split(";")))
        return self.set(name, value)

    def prepend(self, name: str, folders: list[str]) -> str:
        """Put `folders` first, unless they are."""
        # Always quoted, since it also serves as a pattern.
        ours = "'" + ":".join(self._posix_paths(folders)).replace("'", "'\\''") + "'"
        rest = f'"${{{name}:+:${name}}}"'
        return f'case "${{{name}-}}:" in {ours}:*) ;; *) export {name}={ours}{rest} ;; esac'

    def _posix_paths(self, folders: list[str]) -> list[str]:
        """Spell `C:\\x` as `/c/x`. Git Bash converts PATH back, but no other variable."""
        if not self.windows:
            return folders
        converted = []
        for folder in folders:
            rooted = re.sub(r"^([A-Za-z]):", lambda drive: "/" + drive[1].lower(), folder)
            converted.append(rooted.replace("\\", "/"))
        return converted


class _Fish(_Syntax):
    def set(self, name: str, value: str) -> str:
        return f"set -gx {name} {self._quote(value)};"

    def unset(self, name: str) -> str:
        return f"if set -q {name}; set -e {name}; end;"

    def save(self, name: str) -> str:
        saved = _SAVED + name
        return f"if set -q {name}; and not set -q {saved}; set -g {saved} ${name}; end;"

    def restore(self, name: str) -> str:
        saved = _SAVED + name
        restoring = f"if set -q {saved}; and not set -q {name}; set -gx {name} ${saved}; end;"
        return f"{restoring} {self.unset(saved)}"

    def evaluate(self, command: list[str]) -> str:
        return f"{' '.join(map(self._quote, command))} | source"

    def can_extend(self, name: str) -> bool:
        return name.endswith("PATH") and super().can_extend(name)  # others would join with spaces

    def prepend(self, name: str, folders: list[str]) -> str:
        folders = self._posix_paths(folders)
        not_first = f'test "${name}[1..{len(folders)}]" != {self._quote(":".join(folders))}'
        ours = " ".join(self._quote(folder) for folder in folders)
        return f"if {not_first}; set -gx {name} {ours} ${name}; end;"

    def _quote(self, text: str) -> str:
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


class _PowerShell(_Syntax):
    def set(self, name: str, value: str) -> str:
        return f"$env:{name} = {self._quote(value)}"

    def unset(self, name: str) -> str:
        return f"$env:{name} = $null"

    def save(self, name: str) -> str:
        saved = _SAVED + name
        return f"if (-not (Test-Path variable:global:{saved})) {{ $global:{saved} = $env:{name} }}"

    def restore(self, name: str) -> str:
        saved = _SAVED + name
        restoring = f"if (-not $env:{name}) {{ $env:{name} = $global:{saved} }}"
        forgetting = f"Remove-Variable {saved} -Scope Global"
        return f"if (Test-Path variable:global:{saved}) {{ {restoring}; {forgetting} }}"

    def evaluate(self, command: list[str]) -> str:
        return f"& {' '.join(map(self._quote, command))} | Invoke-Expression"

    def can_extend(self, name: str) -> bool:
        return True

    def set_search_path(self, name: str, value: str) -> str:
        return self.set(name, value)

    def prepend(self, name: str, folders: list[str]) -> str:
        separator = ";" if self.windows else ":"
        ours = f"{self._quote(separator.join(folders))} + '{separator}'"
        is_first = f"($env:{name} + '{separator}').StartsWith({ours}, [StringComparison]::Ordinal)"
        assignment = f"$env:{name} = ({ours} + $env:{name}).TrimEnd('{separator}')"
        return f"if (-not {is_first}) {{ {assignment} }}"

    def _quote(self, text: str) -> str:
        """Quote as printable ASCII on one line, which no code page or pipe can alter."""
        pieces = []
        for index, run in enumerate(re.split(r"([^ -~]+)", text)):
            is_printable = index % 2 == 0
            if is_printable:
                pieces.append("'" + run.replace("'", "''") + "'")
            else:
                code_units = run.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
                pieces += [f"[char]0x{unit}" for unit in code_units]
        return pieces[0] if len(pieces) == 1 else f"({' + '.join(pieces)})"


class _Cmd(_Syntax):
    line_end = "\r\n"

    def set(self, name: str, value: str) -> str:
        escaped = re.sub(r'([\^&|<>()"])', r"^\1", value).replace("%", "%%")
        line = f"@set {name}={escaped}"
        if re.search(r"[\r\n\x1a]", value) or len(line) > _LONGEST_CMD_LINE:
            problem = f"cmd cannot set {name}: it has a line break or is too long"
            raise UsageError(problem, "use PowerShell")
        return line

    def unset(self, name: str) -> str:
        return f'@set "{name}="'

    def save(self, name: str) -> str:
        return ""  # programs inherit all of cmd's variables

    def restore(self, name: str) -> str:
        return ""

    def can_extend(self, name: str) -> bool:
        return False


def _syntax_of(shell: str, windows: bool) -> _Syntax:
    if shell == "cmd":
        return _Cmd(windows)
    if shell in ("powershell", "pwsh"):
        return _PowerShell(windows)
    if shell == "fish":
        return _Fish(windows)
    return _Syntax(windows or shell == "git-bash")


def batch_file(text: str, code_page: int) -> bytes:
    """Encode a script for cmd, which reads it in the console's code page.

    For text that the code page cannot hold, the script switches to UTF-8 and back.
    """
    try:
        return text.encode(f"cp{code_page}")
    except (UnicodeEncodeError, LookupError):
        return f"@chcp 65001 >nul\r\n{text}@chcp {code_page} >nul\r\n".encode(errors="replace")


def github(edits: list[Edit], changes: Changes) -> tuple[str, str]:
    """Return what to append to $GITHUB_ENV and to $GITHUB_PATH."""
    assignments = ""
    left_as_they_are = ["PATH", *cannot_unset_in_github(edits, changes)]
    for name, value in changes.items():
        if name not in left_as_they_are:
            assignments += _github_assignment(name, value or "")
    folders = []
    for edit in edits:
        if isinstance(edit, PrependPath) and edit.name == "PATH":
            folders += edit.folders
    # The runner prepends each line, so the last one comes first.
    return assignments, "".join(f"{folder}\n" for folder in reversed(folders))


def cannot_unset_in_github(edits: list[Edit], changes: Changes) -> list[str]:
    """List the variables that should be unset. GitHub can only empty one, which crates misread.

    One that `[env]` unsets is emptied all the same, since it may be a secret.
    """
    secrets = secret_names(edits)
    unset = [edit.name for edit in edits if isinstance(edit, UnsetVariable)]
    withheld = [name for edit in edits if isinstance(edit, Withhold) for name in edit.names]
    names = [name for name, value in changes.items() if value is None and name not in secrets]
    return [name for name in names if name in unset or plain_spelling(name) in withheld]


def _github_assignment(name: str, value: str) -> str:
    if not re.search(r"[\r\n]|<<", value):
        return f"{name}={value}\n"
    delimiter = "NOX_NATIVE_END"
    while delimiter in value:
        delimiter += "_"
    return f"{name}<<{delimiter}\n{value}\n{delimiter}\n"
